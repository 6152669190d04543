import pytest
from PIL import Image

from resight.domain.errors import SetupError
from resight.domain.resources import shipped
from resight.embedding.faces import FaceDetector
from resight.embedding.regions import Box, head_quality, region_box


@pytest.fixture(scope="module")
def detector(detector_folder):
    return FaceDetector.load(str(detector_folder))


def crop(*patches, size=(64, 128), colour="red"):
    image = Image.new("RGB", size)
    for patch in patches:
        image.paste(colour, patch)
    return image


def test_the_face_is_extended_to_the_top_down_by_its_height_and_sideways_by_70_percent_of_it():
    face = Box(40, 10, 56, 30)

    assert region_box("head", (100, 200), face) == (26, 0, 70, 50)
    assert region_box("body", (100, 200), face) == (0, 50, 100, 200)


def test_with_no_face_the_head_region_is_two_of_eight_heads():
    assert region_box("head", (60, 160)) == (0, 0, 60, 40)
    assert region_box("body", (60, 160)) == (0, 40, 60, 160)


def test_a_small_or_turned_away_head_is_trusted_less():
    facing = head_quality((64, 128), Box(24, 4, 40, 20), looked=True)

    assert facing == head_quality((64, 128), None, looked=False) == 1
    assert head_quality((16, 32), None, looked=False) < head_quality((64, 128), None, looked=True) < facing


def test_a_large_face_leaves_a_body():
    assert region_box("body", (100, 100), Box(10, 10, 90, 90)) == (0, 75, 100, 100)


@pytest.mark.parametrize("scale", [1, 4])
def test_a_face_is_reported_in_the_crops_own_pixels(detector, scale):
    box = tuple(scale * edge for edge in (32, 16, 48, 32))

    assert detector.find(crop(box, size=(64 * scale, 128 * scale))) == pytest.approx(box)


def test_the_detector_is_given_blue_green_red(detector):
    assert detector.find(crop((32, 16, 48, 32), colour="blue")) is None


def test_a_bystander_at_the_edge_is_passed_over(detector):
    bystander, own = (0, 0, 16, 16), (32, 16, 48, 32)

    assert detector.find(crop(bystander)) is None
    assert detector.find(crop(bystander, own)) == pytest.approx(own)


@pytest.mark.parametrize("size", [(1, 1), (2000, 3), (3, 2000)])
def test_a_crop_of_any_shape_can_be_searched(detector, size):
    assert detector.find(crop(size=size)) is None


def test_a_wrong_detector_is_refused_with_the_cause(tmp_path):
    with pytest.raises(SetupError, match="no face detector at"):
        FaceDetector.load(str(tmp_path))
    (tmp_path / "pointer.onnx").write_text("version 1 of a large-file pointer")
    with pytest.raises(SetupError, match="not an ONNX file"):
        FaceDetector.load(str(tmp_path))
    with pytest.raises(SetupError, match="not YuNet"):
        FaceDetector.load(str(shipped("models") / "starter"))
