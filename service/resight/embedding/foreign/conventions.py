"""How a network wants its pictures."""

from dataclasses import dataclass
from typing import Literal

Maker = Literal["torchreid", "fastreid", "intel", "tao"]
Layout = Literal["nchw", "nhwc"]
Channels = Literal["rgb", "bgr"]
Triple = tuple[float, float, float]


@dataclass(frozen=True, slots=True)
class Convention:
    """The network takes (pixel - mean) / deviation, for pixels from 0 to 255, in its own order of channels."""

    channels: Channels
    mean: Triple
    deviation: Triple


_IMAGENET_MEAN = (123.675, 116.28, 103.53)
_IMAGENET_DEVIATION = (58.395, 57.12, 57.375)

CONVENTIONS: dict[Maker, Convention] = {
    # torchreid/utils/feature_extractor.py
    "torchreid": Convention("rgb", _IMAGENET_MEAN, _IMAGENET_DEVIATION),
    # tools/deploy/onnx_inference.py: the exported graph normalises by itself.
    "fastreid": Convention("rgb", (0, 0, 0), (1, 1, 1)),
    # The converter's arguments, which the OpenVINO files record. Only those files take plain BGR.
    "intel": Convention("rgb", _IMAGENET_MEAN, _IMAGENET_DEVIATION),
    # re_identification/experiment_specs/experiment_market1501_resnet.yaml: 0.226 for every channel.
    "tao": Convention("rgb", _IMAGENET_MEAN, (57.63, 57.63, 57.63)),
}
