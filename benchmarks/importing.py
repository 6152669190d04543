"""Score two imported networks beside their makers' files run directly. It needs `openvino`.

ONNX Runtime gives NaN for Intel's file as it stands, so OpenVINO runs both originals.
"""

import argparse
from pathlib import Path

import numpy as np
import openvino

from benchmarks.sites.networks import BLIND_FILE, INTEL_FILE, imported
from resight.embedding.network import Network
from resight.evaluation.layouts import load_dataset
from resight.evaluation.protocols import make_trial
from resight.ranking.arrays import unit
from resight_training.measuring import score


def directly(file: Path):
    """Both makers take RGB from 0 to 1, with ImageNet's mean and deviation."""
    queue = openvino.AsyncInferQueue(
        openvino.compile_model(
            file, "CPU", {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "THROUGHPUT"}
        )
    )

    def embed(pixels: np.ndarray) -> np.ndarray:
        rows = {}
        queue.set_callback(
            lambda request, row: rows.update({row: request.get_output_tensor().data[0].copy()})
        )
        for row, picture in enumerate(pixels):
            prepared = (picture / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
            queue.start_async(prepared.transpose(2, 0, 1)[None].astype(np.float32, order="C"), row)
        queue.wait_all()
        return unit(np.array([rows[row] for row in range(len(pixels))]))

    return embed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help=f"The folder that the suite of sites reads, with {INTEL_FILE}"
    )
    parser.add_argument("site", choices=("Market-1501", "CUHK03"))
    arguments = parser.parse_args()
    trial = make_trial(load_dataset(arguments.data / arguments.site))
    for name, maker in ((BLIND_FILE, "torchreid"), (INTEL_FILE, "intel")):
        bundle = imported(file := arguments.data / name, maker, maker)
        stream = bundle.manifest.streams["appearance"]
        ours = score(Network(stream, bundle.graphs["appearance"]).embed_all, trial, stream)
        print(f"{name}: imported {ours}, directly {score(directly(file), trial, stream)}", flush=True)


if __name__ == "__main__":
    main()
