import pytest
import torch

from resight.domain.errors import SetupError
from resight_training.networks.osnet import osnet
from resight_training.networks.visual_stream import decoder
from resight_training.networks.weights import load_published
from resight_training.recipes.building import build_network
from resight_training.recipes.presets import PRESETS


@pytest.mark.parametrize(
    ("name", "dimension"),
    [("visual-stream", 1024), ("osnet-pcb", 1536), ("facenet", 128), ("appearance", 256), ("teacher", 3072)],
)
def test_a_full_size_network_gives_its_stated_dimension(name, dimension):
    recipe = PRESETS[name]
    with torch.device("meta"):
        embeddings = build_network(recipe).eval()(torch.zeros(2, 3, recipe.height, recipe.width))

    assert embeddings.shape == (2, dimension)


def test_the_decoder_has_the_sizes_of_the_papers_table():
    maps, sizes = torch.zeros(1, 2048, 8, 4), []
    for layer in decoder(2048):
        maps = layer(maps)
        if isinstance(layer, torch.nn.ConvTranspose2d):
            sizes.append(tuple(maps.shape[1:]))

    assert sizes == [(512, 16, 8), (128, 32, 16), (64, 64, 32), (32, 128, 64), (3, 256, 128)]


def test_osnet_has_its_published_number_of_parameters():
    assert sum(weight.numel() for weight in osnet().parameters()) == 2_169_508


def test_a_published_file_loads_into_every_layer_and_its_classifier_is_dropped(tmp_path):
    source, target = (build_network(PRESETS["osnet-pcb"]).trunk for _ in range(2))
    weights = source.state_dict() | {"classifier.weight": torch.zeros(1000, 512)}
    torch.save(
        {"state_dict": {f"module.{name}": value for name, value in weights.items()}}, tmp_path / "a.pth"
    )

    load_published(target, tmp_path / "a.pth")

    torch.testing.assert_close(target.state_dict(), source.state_dict())


@pytest.mark.parametrize(
    "spoil",
    [
        lambda weights: {name: value for name, value in weights.items() if name != "conv5.conv.weight"},
        lambda weights: weights | {"conv1.conv.weight": torch.zeros(48, 3, 7, 7)},
        lambda weights: weights | {"conv2.0.IN.weight": torch.zeros(256)},
        lambda weights: list(weights),
    ],
    ids=["a layer missing", "another width", "an extra layer", "not weights"],
)
def test_a_file_that_does_not_match_is_an_error(spoil, tmp_path):
    trunk = build_network(PRESETS["osnet-pcb"]).trunk
    torch.save(spoil(trunk.state_dict()), tmp_path / "other.pth")

    with pytest.raises(SetupError, match=r"other\.pth"):
        load_published(trunk, tmp_path / "other.pth")
