"""Timings, as ratios to what an engineer would assemble instead. Run `python -m benchmarks --help`."""
