"""The memory that a picture takes to decode and resize, judged from its header."""

from PIL import Image, JpegImagePlugin, TiffImagePlugin, WebPImagePlugin
from PIL.TiffImagePlugin import BITSPERSAMPLE, ROWSPERSTRIP, SAMPLESPERPIXEL, TILELENGTH, TILEWIDTH

_PIXEL_BYTES = 4
# A resize may widen every row before it drops any, and keeps weights for every column.
_ROW_BYTES, _COLUMN_BYTES = 1024, 64


def footprint(image: Image.Image) -> int:
    """The most bytes at any moment, for an image that is opened and not yet loaded."""
    one_copy = _PIXEL_BYTES * image.width * image.height
    # The second copy is the upright one, the RGB one or the box.
    peak = one_copy + max(one_copy, _decoder_bytes(image))
    # EXIF may turn columns into rows.
    return peak + (_ROW_BYTES + _COLUMN_BYTES) * max(image.size)


def _decoder_bytes(image: Image.Image) -> int:
    pixels = image.width * image.height
    match image:
        case WebPImagePlugin.WebPImageFile():
            # Two canvases in libwebp, and the frame that it hands over.
            return 3 * _PIXEL_BYTES * pixels
        case JpegImagePlugin.JpegImageFile() if image.info.get("progressive"):
            # Every coefficient is kept until the last scan.
            samples = [across * down for _, across, down, _ in image.layer]
            return 2 * pixels * sum(samples) // max(*samples, 1)
        case TiffImagePlugin.TiffImageFile() if image.use_load_libtiff:
            # A whole strip or tile is unpacked at once, and a tile may be far larger than the picture.
            tags = image.tag_v2
            side = max(image.size)
            strip = min(pixels, side * int(tags.get(ROWSPERSTRIP, side)))
            tile = int(tags.get(TILEWIDTH, 0)) * int(tags.get(TILELENGTH, 0))
            bits = int(max(tags.get(BITSPERSAMPLE, (1,)))) * int(tags.get(SAMPLESPERPIXEL, 1))
            return max(strip, tile) * max(bits // 8, _PIXEL_BYTES)
    return 0
