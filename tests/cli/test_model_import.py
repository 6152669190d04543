import subprocess
import sys

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_node
from tests.support.crops import add
from tests.support.foreign import HEIGHT, WEIGHTS, WIDTH, save_graph

from resight.embedding.bundle import Bundle
from resight.embedding.network import Network
from resight.ranking.arrays import unit

PIXELS = np.random.default_rng(1).integers(0, 256, (7, HEIGHT, WIDTH, 3), dtype=np.uint8)
IMAGENET = (PIXELS / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)


@pytest.fixture
def imported(run, tmp_path):
    """Import a graph, and return its embeddings of PIXELS with what the command printed."""

    def embed(*flags, **graph):
        status, printed = run(
            "model", "import", save_graph(tmp_path / "net.onnx", **graph), "--out", tmp_path / "out", *flags
        )
        assert status == 0, printed
        bundle = Bundle.read(tmp_path / "out")
        return Network(bundle.manifest.streams["appearance"], bundle.graphs["appearance"]).embed(
            PIXELS
        ), printed

    return embed


def products(prepared, layout="nchw"):
    return (prepared.transpose(0, 3, 1, 2) if layout == "nchw" else prepared).reshape(
        len(prepared), -1
    ) @ WEIGHTS


@pytest.mark.parametrize(
    ("flags", "prepared"),
    [
        (["--like", "torchreid"], IMAGENET),
        (["--like", "intel"], IMAGENET),
        (["--like", "fastreid"], PIXELS),
        (["--like", "tao"], (PIXELS / 255 - (0.485, 0.456, 0.406)) / 0.226),
        (["--like", "tao", "--mean", "127.5", "--deviation", "127.5"], PIXELS / 127.5 - 1),
        (
            ["--channels", "bgr", "--mean", "10,20,90", "--deviation", "1,2,4"],
            (PIXELS[..., ::-1] - (10, 20, 90)) / (1, 2, 4),
        ),
    ],
)
def test_pixels_reach_the_network_as_its_maker_prepares_them(imported, flags, prepared):
    np.testing.assert_allclose(imported(*flags)[0], unit(products(prepared)), atol=1e-4)


@pytest.mark.parametrize(
    "graph",
    [
        {"batch": 4},
        {"batch": "n"},
        {"layout": "nhwc"},
        {"opset": 9},
        {"opset": 21},
        {"kind": TensorProto.FLOAT16},
    ],
    ids=str,
)
def test_it_takes_any_batch_layout_age_and_precision(imported, graph):
    vectors, printed = imported("--like", "torchreid", **graph)

    np.testing.assert_allclose(vectors, unit(products(IMAGENET, graph.get("layout", "nchw"))), atol=2e-3)
    assert "loop" not in printed


@pytest.mark.parametrize(("batch", "opset"), [(1, 9), (4, 18)])
def test_a_graph_whose_batch_is_built_in_runs_in_a_loop(imported, batch, opset):
    tail = [make_node("Concat", ["product", "rows"], ["y"], axis=1)]

    vectors, printed = imported("--like", "torchreid", batch=batch, opset=opset, tail=tail)

    np.testing.assert_allclose(vectors[:, :-1], unit(products(IMAGENET)), atol=1e-4)
    assert "loop" in printed


@pytest.mark.parametrize("opset", [9, 18])
def test_normalising_a_single_value_gives_zero_as_the_standard_says(imported, opset):
    tail = [
        make_node("Reshape", ["product", "groups"], ["grouped"]),
        make_node("MeanVarianceNormalization", ["grouped"], ["normal"], axes=[3]),
        make_node("Add", ["grouped", "normal"], ["y"]),
    ]

    vectors, _ = imported("--like", "intel", opset=opset, tail=tail)

    np.testing.assert_allclose(vectors, unit(products(IMAGENET)), atol=1e-4)


def test_flags_say_what_the_graph_does_not(imported):
    flags = ["--like", "fastreid", "--height", HEIGHT, "--width", WIDTH, "--output", "product"]

    vectors, _ = imported(
        *flags, sized=False, outputs=("y", "product"), tail=[make_node("Relu", ["product"], ["y"])]
    )

    np.testing.assert_allclose(vectors, unit(products(PIXELS)), atol=1e-4)


@pytest.mark.parametrize(
    ("flags", "graph", "message"),
    [
        ([], {}, "Give --like"),
        (["--mean", "0.485,0.456,0.406", "--deviation", "0.229,0.224,0.225"], {}, "Multiply"),
        (["--like", "tao", "--mean", "1,2"], {}, "three with commas"),
        (["--like", "tao", "--deviation", "nan"], {}, "three with commas"),
        (["--like", "tao", "--height", "99"], {}, "99 high"),
        (["--like", "tao"], {"sized": False}, "does not run on pictures 256 high"),
        (["--like", "tao"], {"outputs": ("y", "product")}, "--output"),
        (["--like", "tao"], {"tail": [make_node("Log", ["product"], ["y"])]}, "no numbers"),
    ],
)
def test_what_cannot_be_imported_gets_a_reason_and_leaves_no_folder(run, tmp_path, flags, graph, message):
    status, printed = run(
        "model", "import", save_graph(tmp_path / "net.onnx", **graph), "--out", tmp_path / "out", *flags
    )

    assert (status, (tmp_path / "out").exists()) == (1, False)
    assert message in printed


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 a torch file", b"<?xml version='1.0'?><net/>"])
def test_a_file_that_is_not_onnx_is_named(run, tmp_path, content):
    (file := tmp_path / "net.json").write_bytes(content)

    status, printed = run("model", "import", file, "--like", "intel", "--out", tmp_path / "out")

    assert status == 1
    assert str(file) in printed


def test_a_graph_is_not_imported_twice(imported, run, tmp_path):
    imported("--like", "tao")

    assert (
        "imported already"
        in run(
            "model", "import", tmp_path / "out/appearance.onnx", "--like", "tao", "--out", tmp_path / "again"
        )[1]
    )


def test_an_import_needs_no_torch_and_is_served(start, tmp_path):
    without_torch = "import sys; sys.modules['torch'] = None; from resight.cli import main; main()"
    arguments = [
        "model",
        "import",
        save_graph(tmp_path / "net.onnx"),
        "--like",
        "tao",
        "--out",
        tmp_path / "theirs",
    ]

    subprocess.run([sys.executable, "-c", without_torch, *arguments], check=True)

    client = start(model=str(tmp_path / "theirs"))
    assert len(add(client, range(5))) == 5
    assert client.health().model.id.startswith("theirs-")
