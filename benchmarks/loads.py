"""Requests that cost a server far more than they cost to send. `benchmarks.load` and the tests send them."""

import base64
import io
import json
import socket
import struct
import zlib
from typing import Any

from PIL import Image, PngImagePlugin

MEBIBYTE = 2**20
POSTER = (8000, 8000)


def header(path: str, key: str, length: int, more: str = "") -> bytes:
    return (
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {length}\r\n{more}\r\n"
    ).encode()


def connect(url: str) -> socket.socket:
    return socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), timeout=120)


def begin_upload(url: str, key: str, path: str, length: int, sent: int = 0) -> socket.socket:
    """A connection whose request the server has admitted, and that has sent `sent` spaces of its body."""
    connection = connect(url)
    connection.sendall(header(path, key, length, "Expect: 100-continue\r\n"))
    if b" 100 " not in (answer := connection.recv(25)):
        raise RuntimeError(f"The upload was answered with {answer!r}")
    connection.sendall(b" " * sent)
    return connection


def repeated(field: str, item: bytes, size: int) -> bytes:
    return b'{"%s":[%s0]}' % (field.encode(), item * ((size - 100) // len(item)))


def unknown_fields(count: int) -> bytes:
    return json.dumps(dict.fromkeys(range(count), 0)).encode()


def with_picture(path: str, picture: bytes, camera: str = "lobby") -> bytes:
    item = {"image": base64.b64encode(picture).decode(), "camera_id": camera, "timestamp": 1_780_000_000}
    return json.dumps({"crops" if path == "/gallery" else "probes": [item]}).encode()


def blank(mode: str, size: tuple[int, int], kind: str = "PNG", **options: Any) -> bytes:
    Image.new(mode, size).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def sideways() -> Image.Exif:
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif


def wordy_png() -> bytes:
    """60 kB that hold 60 MB of text."""
    texts = PngImagePlugin.PngInfo()
    for number in range(60):
        texts.add_text(f"note {number}", "a" * 1_000_000, zip=True)
    return blank("RGB", (32, 64), pnginfo=texts)


def tiff_in_one_tile(side: int) -> bytes:
    """A grey picture of 32x64, in the corner of a tile of this side."""
    packer = zlib.compressobj(1)
    tile = b"".join(packer.compress(bytes(side)) for _ in range(side)) + packer.flush()
    tags = {256: 32, 257: 64, 258: 8, 259: 8, 262: 1, 322: side, 323: side, 324: 122, 325: len(tile)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4) + tile
