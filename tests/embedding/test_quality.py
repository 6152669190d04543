import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

from resight.demo.figures import figure
from resight.domain.flaws import Flaws
from resight.embedding.quality import find_flaws

PERSON = figure(1).convert("RGB")
PICTURES = {
    "as it is": (PERSON, Flaws.NONE),
    "dim": (Image.fromarray(np.asarray(PERSON) // 3), Flaws.NONE),
    "tiny": (PERSON.resize((20, 52)), Flaws.INDISTINCT),
    "enlarged from tiny": (
        PERSON.resize((12, 30)).resize((128, 256), Image.Resampling.BILINEAR),
        Flaws.INDISTINCT,
    ),
    "blurred": (PERSON.filter(ImageFilter.GaussianBlur(PERSON.height / 50)), Flaws.INDISTINCT),
    "grey": (PERSON.convert("L").convert("RGB"), Flaws.COLOURLESS),
    "infrared purple": (ImageOps.colorize(PERSON.convert("L"), "#100018", "#f0d0ff"), Flaws.COLOURLESS),
    "blank": (Image.new("RGB", (64, 128), "red"), Flaws.INDISTINCT | Flaws.COLOURLESS),
}


@pytest.mark.parametrize(("picture", "flaws"), PICTURES.values(), ids=PICTURES)
def test_flaws_are_found_in_the_pixels(picture, flaws):
    assert find_flaws(picture) == flaws
