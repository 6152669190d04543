"""Looking for what an erasure should have removed."""

import io
import subprocess

import numpy as np
from PIL import Image

PIECE = 24


def noise(number, side=24):
    """A picture that shares no run of bytes with any other, past its header."""
    pixels = np.random.default_rng(number).integers(0, 256, (side, side, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "BMP")
    return file.getvalue()


def folder_bytes(folder):
    # Another process reads, because closing a file here would drop the locks that SQLite holds on it.
    return subprocess.run(["cat", *folder.iterdir()], capture_output=True, check=True).stdout


def holds_any_of(content, data):
    """Look for pieces, because SQLite splits values across pages."""
    start = 54 if data.startswith(b"BM") else 0
    return any(data[place : place + PIECE] in content for place in range(start, len(data) - PIECE, PIECE))
