"""A crop as it might also have been taken: at night, from far away, off a monitor, or missing the person."""

import io
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from resight.embedding.images import decode

Alteration = Callable[[Image.Image, np.random.Generator], Image.Image]


def _night(image: Image.Image, random: np.random.Generator) -> Image.Image:
    grey = np.asarray(image.convert("L")) * random.uniform(0.8, 1)
    return Image.fromarray(random.normal(grey, 2).clip(0, 255).astype(np.uint8)).convert("RGB")


def _tiny(image: Image.Image, random: np.random.Generator) -> Image.Image:
    return image.resize((20, 52), Image.Resampling.BILINEAR).filter(
        ImageFilter.GaussianBlur(random.uniform(0.5, 1.5))
    )


def _monitor(image: Image.Image, random: np.random.Generator) -> Image.Image:
    blurred = image.filter(ImageFilter.GaussianBlur(random.uniform(1, 2) * image.height / 128))
    return Image.fromarray((np.asarray(blurred) * (0.75, 0.87, 1.03) + 20).clip(0, 255).astype(np.uint8))


def _junk(image: Image.Image, random: np.random.Generator) -> Image.Image:
    """A limb, a bag or a patch of ground."""
    width, height = image.width * random.uniform(0.3, 0.6), image.height * random.uniform(0.2, 0.45)
    left, top = random.uniform(0, image.width - width), random.uniform(0, image.height - height)
    return image.resize((64, 128), Image.Resampling.BICUBIC, box=(left, top, left + width, top + height))


def _part(image: Image.Image, random: np.random.Generator) -> Image.Image:
    """Under half of the person, as a detector's second box has it."""
    size = np.multiply(image.size, random.uniform(0.45, 0.7))
    corner = random.uniform(0, image.size - size)
    return image.resize((64, 128), Image.Resampling.BICUBIC, box=(*corner, *(corner + size)))


def _loose(image: Image.Image, random: np.random.Generator) -> Image.Image:
    """Framed and lit a little otherwise, so that a network that was trained on the crop does not know it."""
    left, top, right, bottom = random.exponential(0.07, 4).clip(0, 0.3) * (image.size * 2)
    cut = image.resize(image.size, box=(left, top, image.width - right, image.height - bottom))
    light = random.lognormal(0, 0.2) * random.lognormal(0, 0.05, 3)
    return Image.fromarray((np.asarray(cut) * light).clip(0, 255).astype(np.uint8))


ALTERATIONS: dict[str, Alteration] = {
    "night": _night,
    "tiny": _tiny,
    "monitor": _monitor,
    "junk": _junk,
    "part": _part,
    "loose": _loose,
}
PLAIN = "plain"


def picture(path: Path, alteration: str) -> bytes:
    """The same file and alteration always give the same bytes."""
    data = path.read_bytes()
    if alteration == PLAIN:
        return data
    altered = ALTERATIONS[alteration](decode(data), np.random.default_rng(zlib.crc32(data)))
    altered.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()
