"""Decoding the pictures of many requests within a bound on the server's memory."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext

from PIL import Image

from resight.domain.budget import Budget, Turns
from resight.domain.errors import InvalidInput
from resight.embedding.footprint import footprint
from resight.embedding.images import MAX_PIXELS, open_image, to_rgb

MAX_BYTES = 650_000_000
"""Two copies of the largest picture, or one and the coefficients of a progressive JPEG."""
_HUGE_BYTES, _LARGE_BYTES, _TINY_BYTES = 240_000_000, 40_000_000, 2_000_000
_FEW_TEXTS = 4

# Memory belongs to the process, whichever model or job a picture is for.
# Small pictures have turns of their own, so that they never wait for a poster.
_small_turns, _large_turns = Turns(3 * _LARGE_BYTES), Turns(_HUGE_BYTES)
# Each that waits holds a thread that other requests need. Posters count apart, and cannot keep out a 4K frame.
_large_queue, _huge_queue = (Budget(4 * MAX_BYTES, "bytes of large pictures to decode") for _ in range(2))


@contextmanager
def decoded(data: bytes, max_pixels: int, *, small_only: bool = False) -> Iterator[tuple[Image.Image, str]]:
    """Lend a picture as upright RGB, with its media type. Raise InvalidInput, or Unavailable under load.

    A `max_pixels` of `sys.maxsize` is for stored pictures, which no limit refuses.
    """
    max_bytes = _LARGE_BYTES if small_only else MAX_BYTES * max(max_pixels, MAX_PIXELS) // MAX_PIXELS
    stored = max_pixels == sys.maxsize
    with ExitStack() as held:
        # Merely opening a PNG unpacks its zTXt and iTXt chunks, each to as much as a megabyte.
        if wordy := data.startswith(b"\x89PNG") and data.count(b"TXt") > _FEW_TEXTS:
            held.enter_context(_turn(MAX_BYTES, stored=stored))
        opened = open_image(data, max_pixels=max_pixels)
        if (size := _footprint(opened)) > max_bytes:
            raise InvalidInput(
                f"Decoding this {opened.width}x{opened.height} {opened.format} image would take {size // 10**6} MB; "
                f"the limit is {max_bytes // 10**6} MB. Scale it down, or send a baseline JPEG."
            )
        if not wordy and size > _TINY_BYTES:
            held.enter_context(_turn(size, stored=stored))
        # Cameras and phones write JPEG files that Pillow calls MPO.
        media_type = "image/jpeg" if opened.format == "MPO" else opened.get_format_mimetype() or ""
        # The pixels must be gone before the next turn, whoever still refers to the image.
        held.enter_context(closing(opened))
        yield held.enter_context(closing(to_rgb(opened))), media_type


def _footprint(opened: Image.Image) -> int:
    try:
        return footprint(opened)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput("The image's header is damaged. Save it again.") from error


@contextmanager
def _turn(size: int, *, stored: bool) -> Iterator[None]:
    if size <= _LARGE_BYTES:
        with _small_turns.take(size):
            yield
    else:
        queue = _huge_queue if size > _HUGE_BYTES else _large_queue
        with nullcontext() if stored else queue.spend(size), _large_turns.take(size):
            yield
