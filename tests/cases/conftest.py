import io
from zipfile import ZipFile

import pytest


@pytest.fixture
def export():
    """`export(client, case)` returns the zip's files by name."""

    def read(client, case):
        with ZipFile(io.BytesIO(client.export_case(case.id))) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    return read
