import numpy as np
import pytest
from PIL import Image
from tests.support.crops import encode

from resight.embedding import images

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 32, 4), dtype=np.uint8))
FILES = {
    "alpha": encode(NOISE),
    "grey with alpha": encode(NOISE.convert("LA")),
    "palette with alpha": encode(NOISE.quantize(16)),
    "one transparent colour": encode(NOISE.convert("RGB"), transparency=NOISE.getpixel((0, 63))[:3]),
    "cmyk": encode(NOISE.convert("CMYK"), "TIFF"),
    "one bit": encode(NOISE.convert("1")),
}


@pytest.mark.parametrize("kind", FILES)
def test_converting_in_bands_gives_the_picture_on_white(monkeypatch, kind):
    monkeypatch.setattr(images, "_BAND_PIXELS", 150)
    whole = images.open_image(FILES[kind]).convert("RGBA")
    expected = Image.alpha_composite(Image.new("RGBA", whole.size, "white"), whole).convert("RGB")

    np.testing.assert_array_equal(images.decode(FILES[kind]), expected)
