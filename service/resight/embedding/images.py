"""Decoding the pictures that people and pipelines send."""

import io

from PIL import Image, ImageFile, ImageOps

from resight.domain.errors import InvalidInput

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF")
MAX_PIXELS = 64_000_000
_BAND_PIXELS = 250_000


def open_image(data: bytes, *, max_pixels: int = MAX_PIXELS) -> ImageFile.ImageFile:
    """Read the header only, or raise InvalidInput."""
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise InvalidInput(f"The image is larger than the limit of {max_pixels} pixels.") from error
    except Exception as error:  # Pillow's parsers raise many kinds of error on damaged files.
        kind = "HEIC and AVIF are not supported" if data[4:8] == b"ftyp" else "This is not a readable image"
        raise InvalidInput(f"{kind}. Send JPEG, PNG, WebP, BMP or TIFF.") from error
    if image.width * image.height > max_pixels:
        raise InvalidInput(f"The image is {image.width}x{image.height}; the limit is {max_pixels} pixels.")
    return image


def to_rgb(image: Image.Image) -> Image.Image:
    """Decode an opened image to upright 8-bit RGB, or raise InvalidInput. Use only the result afterwards."""
    if image.mode in ("I", "F"):
        raise InvalidInput("The image has 32-bit pixels, whose range is unknown. Save it with 8 or 16 bits.")
    try:
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "RGB" and not image.has_transparency_data:
            return image
        # Each step of a conversion makes a copy, so a band at a time goes through them.
        rgb, rows = Image.new("RGB", image.size, None), _BAND_PIXELS // image.width + 1
        for top in range(0, image.height, rows):
            band = _convert(image.crop((0, top, image.width, min(top + rows, image.height))))
            rgb.paste(band, (0, top))
            rgb.info = band.info
        image.close()
        return rgb
    except Exception as error:
        raise InvalidInput(f"The image is damaged or cut short ({error}). Send the whole file.") from error


def _convert(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):
        # convert() clips at 255 instead of scaling, which turns the crop white.
        image = image.convert("I").point(lambda value: value / 257 + 0.5)
    if image.has_transparency_data:
        # Dropping alpha would show the network colours that no viewer shows.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def decode(data: bytes, *, max_pixels: int = MAX_PIXELS) -> Image.Image:
    return to_rgb(open_image(data, max_pixels=max_pixels))
