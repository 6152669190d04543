"""Lets torchrun start the command line: `torchrun -m resight_training train ...`."""

from resight_training.cli import main

main()
