"""The named recipes."""

from dataclasses import replace

from resight.domain.errors import InvalidInput
from resight_training.recipes.recipe import Recipe

_TEACHER = Recipe(
    method="identity",
    backbone="vit_base_patch14_reg4_dinov2.lvd142m",
    height=224,
    width=112,
    epochs=53,
    learning_rate=1.2e-4,
    new_layer_factor=10,
    layer_decay=0.87,
    warmup=0.08,
    checks=3,
    lighting=0.4,
    focus=0.25,
    erasing=0.5,
    channel_shuffle=0.25,
)
_STUDENT = Recipe(
    method="distillation",
    backbone="mobilenetv3_large_100.ra_in1k",
    epochs=120,
    people_per_batch=64,
    crops_per_person=2,
    optimiser="muon",
    learning_rate=3e-3,
    weight_decay=0.02,
    warmup=0.02,
    zoom=0.13,
    lighting=0.2,
    erasing=0.35,
    channel_shuffle=0.35,
)
_HEAD_TEACHER = replace(
    _TEACHER, region="head", height=70, width=140, epochs=20, narrow=0.3, erasing=0.2, other_shoulders=0.4
)
_VISUAL_STREAM = Recipe(
    method="disentangling",
    backbone="densenet121.tv_in1k",
    dimension=1024,
    epochs=90,
    people_per_batch=24,
    crops_per_person=1,
    optimiser="sgd",
    learning_rate=0.01,
    new_layer_factor=10,
    weight_decay=5e-4,
    warmup=0.01,
    schedule="steps",
    zoom=0,
    channel_shuffle=1,
    disentangle=True,
)
_OSNET_PCB = Recipe(
    method="stripes",
    region="body",
    height=192,
    dimension=1536,
    epochs=40,
    people_per_batch=64,
    crops_per_person=1,
    learning_rate=3e-4,
    weight_decay=0,
    warmup=0,
    schedule="constant",
    zoom=0,
)

PRESETS = {
    "teacher": _TEACHER,
    "head-teacher": _HEAD_TEACHER,
    "body-teacher": replace(_TEACHER, region="body", height=168, epochs=6),
    "appearance": replace(_STUDENT, learning_rate=2e-3),
    "head": replace(
        _STUDENT,
        region="head",
        height=64,
        dimension=128,
        epochs=60,
        narrow=0.3,
        erasing=0.2,
        other_shoulders=0.4,
    ),
    "body": replace(
        _STUDENT,
        region="body",
        backbone="mobilenetv3_small_100.lamb_in1k",
        height=192,
        width=96,
        dimension=128,
        epochs=40,
    ),
    "visual-stream": _VISUAL_STREAM,
    "visual-stream-augmented": replace(_VISUAL_STREAM, dimension=512, disentangle=False),
    "visual-stream-baseline": replace(_VISUAL_STREAM, dimension=512, disentangle=False, channel_shuffle=0),
    "osnet-pcb": _OSNET_PCB,
    "facenet": replace(
        _OSNET_PCB,
        method="siamese",
        region="head",
        height=160,
        width=160,
        dimension=128,
        people_per_batch=16,
        crops_per_person=4,
    ),
}


def preset(name: str) -> Recipe:
    if name not in PRESETS:
        raise InvalidInput(f"There is no recipe {name!r}. Use one of: {', '.join(PRESETS)}.")
    return PRESETS[name]
