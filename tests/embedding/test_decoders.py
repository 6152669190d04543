from contextlib import closing

import numpy as np
import psutil
import pytest
from PIL import Image
from tests.support.crops import encode, picture
from tests.support.models import tiny_bundle

from resight.domain.errors import InvalidInput
from resight.embedding import embedder as embedding

STREAMS = ["appearance", "head"]
GOOD = [(picture(number), STREAMS) for number in range(8)]


@pytest.fixture
def embedder(monkeypatch):
    monkeypatch.setattr(embedding, "MANY_CORES", 1)
    with closing(embedding.Embedder(tiny_bundle(), long_term=True)) as embedder:
        yield embedder
    assert not decoding_processes()


def decoding_processes():
    children = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in children if "resight.embedding.decoders" in child.cmdline()]


def assert_cut_as_in_this_process(embedder, pictures, cutouts):
    for (data, streams), cutout in zip(pictures, cutouts, strict=True):
        expected = embedder.cut(data, streams)
        assert (cutout.media_type, cutout.head_quality) == (expected.media_type, expected.head_quality)
        np.testing.assert_equal(cutout.pixels, expected.pixels)


def test_another_process_gives_the_same_pixels_and_the_same_refusals(embedder):
    pictures = [*GOOD, (picture(9), []), (encode(Image.new("RGB", (1500, 1500), "red")), STREAMS)]

    refused, *cutouts = embedder.cut_all([(b"not a picture", STREAMS), *pictures])

    assert len(decoding_processes()) == 1
    assert isinstance(refused, InvalidInput) and "not a readable image" in str(refused)
    assert_cut_as_in_this_process(embedder, pictures, cutouts)


def test_a_process_that_dies_loses_no_crop_and_is_replaced(embedder):
    embedder.cut_all(GOOD)
    [first] = decoding_processes()
    first.kill()

    for _ in range(2):
        assert_cut_as_in_this_process(embedder, GOOD, embedder.cut_all(GOOD))

    [second] = decoding_processes()
    assert second.pid != first.pid
