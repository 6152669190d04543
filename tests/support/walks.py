"""A drawn site with pictures and times: people walk past three cameras, each of which hides or tints a part of them."""

import csv
from functools import cache
from random import Random

import numpy as np
import onnx
from onnx import numpy_helper
from tests.support.models import HEIGHT, WIDTH, tiny_bundle

from resight.client import NewCrop
from resight.demo.figures import figure, jpeg
from resight.embedding.images import decode
from resight.embedding.network import Network
from resight.embedding.regions import region_pixels

START = 1_780_000_000
CAMERAS, SHOTS = range(3), range(2)
SECONDS_APART, WALK_SECONDS = 20, 45


@cache
def picture(person, camera, shot):
    """Passing traffic of any colour fills the edges, which a network has to learn to ignore."""
    image, random = figure(person, camera=camera, shot=shot), Random(f"{person} {camera}")
    for box in ((0, 0, 12, 128), (52, 0, 64, 128)):
        image.paste(tuple(random.randrange(60, 190) for _ in "rgb"), box)
    return jpeg(image)


def walks(people, cameras=CAMERAS):
    crops = []
    for person in people:
        random = Random(person)
        seconds = START + SECONDS_APART * (person + random.random())
        for camera in cameras:
            crops += [
                NewCrop(
                    image=picture(person, camera, shot),
                    camera_id=f"camera {camera}",
                    timestamp=round(seconds + shot, 3),
                    track_id=str(person),
                )
                for shot in SHOTS
            ]
            seconds += WALK_SECONDS * random.uniform(0.9, 1.1)
    return crops


def ingest(client, crops):
    """Store the crops, learn the travel times, and return the ids."""
    ids = [
        added.id for start in range(0, len(crops), 500) for added in client.add(crops[start : start + 500])
    ]
    client.fit_topology()
    return ids


def write_manifest(folder, crops):
    with (path := folder / "crops.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["image", "camera_id", "timestamp", "track_id"])
        for number, crop in enumerate(crops):
            (folder / f"{number}.jpg").write_bytes(crop.image)
            rows.writerow([f"{number}.jpg", crop.camera_id, crop.timestamp, crop.track_id])
    return path


def embed(bundle, pictures):
    stream = bundle.manifest.streams["appearance"]
    pixels = np.stack([region_pixels(decode(data), "full", stream.height, stream.width) for data in pictures])
    return Network(stream, bundle.graphs["appearance"]).embed_all(pixels)


def rank1(bundle, people=range(5000, 5150)):
    """By cosine, from the first camera to the last, on people whom no test trains on."""
    first, last = (embed(bundle, [picture(person, camera, 0) for person in people]) for camera in (0, 2))
    return 100 * np.mean((first @ last.T).argmax(1) == np.arange(len(people)))


def weighing_edges(name, weight):
    """The tiny bundle, with more or less of an eye for the edges, where the drawn site has only passing traffic."""
    model = onnx.load_from_string(tiny_bundle().graphs["appearance"])
    [tensor] = [each for each in model.graph.initializer if each.name == "projection"]
    projection = numpy_helper.to_array(tensor).reshape(3, HEIGHT // 4, WIDTH // 4, -1).copy()
    projection[:, :, [0, -1]] *= weight
    tensor.CopyFrom(numpy_helper.from_array(projection.reshape(tensor.dims), tensor.name))
    return tiny_bundle().with_appearance(model.SerializeToString(), name=name, training_data="None")
