"""The GPU runner. Most tests also run with the CPU provider standing in for CUDA."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from resight.demo.figures import figure
from resight.embedding import cuda, sessions
from resight.embedding.bundle import DEFAULT_MODEL, find_model
from resight.embedding.half import to_half
from resight.embedding.network import Network
from resight.embedding.regions import region_pixels


@pytest.fixture(scope="module", params=["stand-in", pytest.param("gpu", marks=pytest.mark.gpu)])
def provider(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "stand-in":
            patch.setitem(sessions.PROVIDERS, "cuda", sessions.PROVIDERS["cpu"])
            patch.setattr(cuda, "load_cuda_libraries", lambda: None)
            patch.setattr(cuda, "BATCH_SIZES", (4, 6))
        yield


def test_a_convolution_runs(provider):
    assert cuda.check_cuda() is None


def test_float16_at_any_batch_size_gives_the_float32_embeddings(provider, caplog):
    bundle = find_model(DEFAULT_MODEL)
    stream, graph = bundle.manifest.streams["appearance"], bundle.graphs["appearance"]
    largest = cuda.BATCH_SIZES[-1]
    figures = [figure(person) for person in range(largest + 1)]
    pixels = np.stack([region_pixels(image, "full", stream.height, stream.width) for image in figures])
    expected = Network(stream, graph).embed(pixels)

    network = Network(stream, graph, device="cuda")

    assert "float32" not in caplog.text
    for count in (1, 5, largest + 1):
        assert (network.embed(pixels[:count]) * expected[:count]).sum(axis=1).min() > 0.999


def amplifier(gain):
    """Embeds one pixel as its own colour, after multiplying it by `gain` in a convolution."""
    weight = numpy_helper.from_array(gain * np.eye(3, dtype=np.float32).reshape(3, 3, 1, 1), "weight")
    nodes = [
        helper.make_node("Transpose", ["crops"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Cast", ["planes"], ["levels"], to=TensorProto.FLOAT),
        helper.make_node("Conv", ["levels", "weight"], ["map"]),
        helper.make_node("Flatten", ["map"], ["features"]),
        helper.make_node("ReduceL2", ["features"], ["norm"], axes=[1]),
        helper.make_node("Div", ["features", "norm"], ["embeddings"]),
    ]
    crops = helper.make_tensor_value_info("crops", TensorProto.UINT8, ["n", 1, 1, 3])
    embeddings = helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, ["n", 3])
    body = helper.make_graph(nodes, "amplifier", [crops], [embeddings], [weight])
    return helper.make_model(
        body, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]
    ).SerializeToString()


def colours(pixels):
    levels = pixels.reshape(-1, 3).astype(np.float32)
    return levels / np.linalg.norm(levels, axis=1, keepdims=True)


DIM_AND_BRIGHT = np.array([[1, 2, 3], [250, 200, 100]], np.uint8).reshape(2, 1, 1, 3)


def test_only_the_convolutions_and_what_feeds_them_become_float16():
    model = onnx.shape_inference.infer_shapes(onnx.load_from_string(to_half(amplifier(2))))
    types = {value.name: value.type.tensor_type.elem_type for value in model.graph.value_info}

    assert types["map.float16"] == TensorProto.FLOAT16
    assert types["norm"] == TensorProto.FLOAT


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_network_that_overflows_float16_runs_in_float32(provider, caplog):
    runner = cuda.CudaRunner(amplifier(1e6), colours, DIM_AND_BRIGHT)

    assert "runs in float32" in caplog.text
    np.testing.assert_allclose(runner(DIM_AND_BRIGHT), colours(DIM_AND_BRIGHT), atol=1e-3)


@pytest.mark.gpu  # The CPU provider computes float16 graphs in float32, so nothing overflows there.
def test_a_crop_that_overflows_float16_still_gets_its_embedding():
    runner = cuda.CudaRunner(amplifier(1000), colours, DIM_AND_BRIGHT[:1])

    assert runner.precision == "float16"
    np.testing.assert_allclose(runner(DIM_AND_BRIGHT), colours(DIM_AND_BRIGHT), atol=1e-3)
