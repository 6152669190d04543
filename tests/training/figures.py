"""Generated data sets, and the presets cut down to train on them in seconds."""

import csv
from dataclasses import replace
from itertools import product

from PIL import Image

from resight.demo.figures import figure
from resight_training.recipes.presets import PRESETS

START = 1_780_000_000
CAMERAS, SHOTS = range(3), range(3)


def _tiny(name, **changes):
    small = {"pretrained": False, "held_out": 0, "checks": 1, "learning_rate": 2e-3, "new_layer_factor": 1}
    return replace(PRESETS[name], **small | {"schedule": "cosine", "warmup": 0.1} | changes)


_GENTLE = {"shift": 0.02, "zoom": 0.02, "erasing": 0.05, "people_per_batch": 8, "learning_rate": 0.01}
_TEACHER = _GENTLE | {"backbone": "test_resnet", "height": 96, "width": 16, "epochs": 5, "optimiser": "muon"}
# These start from random weights, so they need ten times the rate that suits a pretrained trunk.
_STUDENT = _GENTLE | {
    "backbone": "mobilenetv3_small_050",
    "dimension": 32,
    "epochs": 8,
    "people_per_batch": 12,
    "channel_shuffle": 0,
    "learning_rate": 0.03,
}
# Small batches make over 100 steps. In a few dozen, the scores barely leave those of chance.
_VISUAL = {
    "backbone": "test_resnet",
    "height": 64,
    "width": 32,
    "dimension": 64,
    "epochs": 3,
    "people_per_batch": 12,
    "shift": 0.02,
    "optimiser": "muon",
    "learning_rate": 0.01,
}

TINY = {
    "teacher": _tiny("teacher", **_TEACHER),
    "head-teacher": _tiny("head-teacher", **_TEACHER),
    "body-teacher": _tiny("body-teacher", **_TEACHER),
    "appearance": _tiny("appearance", **_STUDENT, height=48, width=24),
    "head": _tiny("head", **_STUDENT | {"epochs": 10}, height=32, width=32),
    "body": _tiny("body", **_STUDENT, height=32, width=24),
    # Muon would spend most of the time on the decoder's large matrices.
    "visual-stream": _tiny("visual-stream", **_VISUAL | {"optimiser": "adamw", "height": 32, "epochs": 4}),
    "visual-stream-augmented": _tiny("visual-stream-augmented", **_VISUAL),
    "visual-stream-baseline": _tiny("visual-stream-baseline", **_VISUAL),
    "osnet-pcb": _tiny("osnet-pcb", height=96, width=16, dimension=192, epochs=2, people_per_batch=24),
    "facenet": _tiny("facenet", height=75, width=75, epochs=1.3, people_per_batch=6, crops_per_person=4),
}

QUICKLY = [
    "epochs=12",
    "checks=3",
    "learning_rate=0.1",
    "people_per_batch=24",
    "shift=0.01",
    "zoom=0.01",
    "erasing=0",
    "lighting=0",
]
"""Fine-tuning for the tiny bundle, whose weights are a hundred times the size of a real network's."""


def tinted(image, camera):
    """Each camera dims another colour, so that matching across cameras has to be learnt."""
    bands = list(image.split())
    bands[camera] = bands[camera].point(lambda value: int(value * 0.75))
    return Image.merge("RGB", bands)


def sightings(people):
    """Yield (person, camera, shot, seconds, image): each person passes each camera once, and alone."""
    for person, camera, shot in product(people, CAMERAS, SHOTS):
        image = tinted(figure(person, camera=camera, shot=shot), camera)
        yield person, camera, shot, START + 300 * person + 100 * camera + shot, image


def write_manifest(folder, *, train=(), test=()):
    columns = ["image", "camera_id", "timestamp", "track_id", "person_id", "split"]
    rows = [columns]
    for person, camera, shot, seconds, image in sightings([*train, *test]):
        image.save(folder / (name := f"{person}_{camera}_{shot}.jpg"), quality=92)
        split = "train" if person in train else "gallery" if shot else "query"
        rows.append([name, camera, seconds, person, person, split])
    with (path := folder / "crops.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path
