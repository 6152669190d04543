import sys

import pytest
from tests.support.postgres import free_port

from resight.cli import main


@pytest.fixture
def run(monkeypatch, capsys):
    """Run a command and return its exit status with what it printed."""
    monkeypatch.setenv("RESIGHT_PORT", str(free_port()))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["resight", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        printed = capsys.readouterr()
        return end.value.code, printed.out if end.value.code == 0 else printed.err

    return run
