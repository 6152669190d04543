import numpy as np
import pytest
import torch

from resight.domain.errors import InvalidInput, SetupError
from resight_training.export import export_runs
from resight_training.graph import check_against_torch, to_onnx

PIXELS = np.random.default_rng(0).integers(0, 256, (32, 2, 2, 3), dtype=np.uint8)


def small_network():
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(12, 8))


class MixesItsBatch(torch.nn.Module):
    def forward(self, pixels):
        return pixels.flatten(1) - 0.9 * pixels.flatten(1).mean(0)


def test_a_graph_that_differs_from_the_network_is_refused():
    with pytest.raises(SetupError, match="differs"):
        check_against_torch(to_onnx(small_network(), 2, 2), small_network(), PIXELS)


def test_a_network_whose_embeddings_depend_on_the_batch_is_refused():
    with pytest.raises(SetupError, match="batch 1"):
        check_against_torch(to_onnx(MixesItsBatch(), 2, 2), MixesItsBatch(), PIXELS)


def test_a_graph_names_no_file_of_the_training_machine():
    assert b".py" not in to_onnx(MixesItsBatch(), 2, 2)


def test_a_run_cannot_be_exported_as_another_regions_stream(trained):
    with pytest.raises(InvalidInput, match="no head stream"):
        export_runs({"appearance": trained("teacher"), "head": trained("teacher")}, "wrong")
