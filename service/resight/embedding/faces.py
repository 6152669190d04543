"""Finding a crop's face with YuNet (Wu, Peng and Yu, 2023), to place the head region."""

import math
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from resight.domain.errors import SetupError
from resight.embedding.bundle import download
from resight.embedding.regions import Box
from resight.embedding.sessions import open_session

MINIMUM_SCORE = 0.6

# Only a crop's top half is searched. At this height a whole figure's face is about 25 pixels.
_SEARCH_HEIGHT = 128
_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{kind}_{stride}" for kind in ("cls", "obj", "bbox") for stride in _STRIDES]


class FaceDetector:
    """Safe to call from several threads. It runs on the CPU, in the thread that decoded the crop."""

    def __init__(self, graph: bytes) -> None:
        self._session = open_session(_any_size(graph), threads=1)
        self._input = self._session.get_inputs()[0].name
        try:
            self.find(Image.new("RGB", (64, 128)))
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise SetupError(f"The face detector is not YuNet of 2023 or later: {error}") from error

    @classmethod
    def load(cls, reference: str) -> Self:
        """Read `hf:owner/name`, an ONNX file, or a folder's last ONNX file by name that is not quantised."""
        path = download(reference, "*.onnx") if reference.startswith("hf:") else Path(reference)
        files = [path] if path.is_file() else sorted(f for f in path.glob("*.onnx") if "int8" not in f.name)
        if not files:
            raise SetupError(
                f"There is no face detector at {reference}. "
                "Give YuNet's ONNX file, its folder, or hf:opencv/face_detection_yunet."
            )
        return cls(files[-1].read_bytes())

    def find(self, image: Image.Image) -> Box | None:
        """Return the face of the crop's own person, in the crop's pixels, passing over bystanders'."""
        width = min(max(round(2 * _SEARCH_HEIGHT * image.width / image.height), 1), 2 * _SEARCH_HEIGHT)
        top_half = image.resize(
            (width, _SEARCH_HEIGHT), Image.Resampling.BILINEAR, box=(0, 0, image.width, image.height / 2)
        )
        # YuNet takes BGR from 0 to 255, in whole cells of its coarsest stride.
        pixels = np.zeros((1, 3, _SEARCH_HEIGHT, 32 * math.ceil(width / 32)), np.float32)
        pixels[0, ..., :width] = np.asarray(top_half).transpose(2, 0, 1)[::-1]
        outputs = self._session.run(_OUTPUTS, {self._input: pixels})
        classes, objects, shapes = (np.concatenate(outputs[at : at + 3], axis=1)[0] for at in (0, 3, 6))

        cells = _cells(*pixels.shape[2:])
        scores = np.sqrt((classes * objects)[:, 0].clip(0, 1))
        centres = (cells[:, :2] + shapes[:, :2]) * cells[:, 2:]
        sizes = np.exp(shapes[:, 2:]) * cells[:, 2:]
        off_centre = np.abs(centres[:, 0] / width - 0.5)
        own = (off_centre < 0.35) & (centres[:, 1] > 0) & (sizes[:, 1] > _SEARCH_HEIGHT / 8)
        fitting = own & (scores >= MINIMUM_SCORE)
        if not fitting.any():
            return None
        best = np.argmax(np.where(fitting, scores - off_centre / 2, -1))
        half = sizes[best] / 2
        scale = np.array([image.width / width, image.height / 2 / _SEARCH_HEIGHT])
        corners = np.concatenate([(centres[best] - half) * scale, (centres[best] + half) * scale])
        return Box(*corners.tolist())


@cache
def _cells(height: int, width: int) -> NDArray[np.float32]:
    """Each output row's column, row and stride."""
    return np.array(
        [(x, y, step) for step in _STRIDES for y in range(height // step) for x in range(width // step)],
        np.float32,
    )


def _any_size(graph: bytes) -> bytes:
    """YuNet is convolutional, but published fixed at 640 x 640: 25 times the pixels that a crop needs."""
    try:
        import onnx
    except ImportError as error:
        raise SetupError("A face detector needs the onnx package. Install resight[faces].") from error
    try:
        model = onnx.load_model_from_string(graph)
    except Exception as error:  # Protobuf's own error type.
        raise SetupError(f"The face detector is not an ONNX file: {error}") from error
    del model.graph.value_info[:]
    for value in (*model.graph.input, *model.graph.output):
        for dimension in value.type.tensor_type.shape.dim[1:]:
            dimension.Clear()
    return bytes(model.SerializeToString())
