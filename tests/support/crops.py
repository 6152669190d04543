"""Crops for tests. Each number gives its own picture and its own embedding."""

import base64
import io
import time

import numpy as np
from PIL import Image
from tests.support.models import DIMENSION

from resight.client import NewCrop

START = 1_780_000_000


def drawing(number):
    blocks = np.random.default_rng(number).integers(0, 256, (8, 4, 3), dtype=np.uint8)
    return Image.fromarray(blocks).resize((32, 64), Image.Resampling.NEAREST)


def encode(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def picture(number):
    return encode(drawing(number))


def as_base64(data):
    return base64.b64encode(data).decode()


def embedding(number, dimension=DIMENSION):
    vector = np.random.default_rng(number).normal(size=dimension)
    return (vector / np.linalg.norm(vector)).tolist()


def crop(number, camera="lobby", **fields):
    return NewCrop(**{"image": picture(number), "camera_id": camera, "timestamp": START + number, **fields})


def crop_json(number, camera="lobby", **fields):
    return {**crop(number, camera).model_dump(mode="json", exclude_none=True), **fields}


def add(client, numbers, camera="lobby"):
    """Store these crops and return their ids."""
    return [added.id for added in client.add([crop(number, camera) for number in numbers])]


def survivors(client):
    """Erase everything, and return the ids that holds keep."""
    client.erase(since=0)
    return [found.id for found in client.crops()]


def eventually(check, seconds=60):
    """Wait for a background job, and return what `check` found."""
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "It never happened"
        time.sleep(0.05)
    return found
