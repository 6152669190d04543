import numpy as np
import pytest
import timm
import torch
from torch import nn

from resight.demo.figures import figure
from resight.domain.errors import SetupError
from resight.embedding.bundle import find_bundle
from resight.embedding.sessions import open_session
from resight_training.adapt.tunable import Tunable
from resight_training.graph import to_onnx
from resight_training.measuring import embed

PIXELS = np.stack([np.asarray(figure(person, camera=person, height=256)) for person in range(6)])


def run(graph):
    session = open_session(graph)
    return session.run(None, {session.get_inputs()[0].name: PIXELS})[0]


GRAPHS = {
    "default": lambda: find_bundle("default").graphs["appearance"],
    "starter": lambda: find_bundle("starter").graphs["appearance"],
    "resnet": lambda: to_onnx(timm.create_model("test_resnet", num_classes=16), 256, 128),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_starts_unchanged_and_takes_back_what_it_learns(name):
    graph = GRAPHS[name]()
    network = Tunable(graph, PIXELS, frozen=0.5)
    assert np.vecdot(run(network.to_graph()), run(graph)).min() > 0.9999

    optimiser = torch.optim.AdamW(network.parameters(), 0.003)
    for _ in range(2):
        network.train()(torch.from_numpy(PIXELS).permute(0, 3, 1, 2) / 255)[:, 0].sum().backward()
        optimiser.step()

    learnt = run(network.to_graph())
    assert np.vecdot(learnt, embed(network, PIXELS)).min() > 0.9999
    assert np.vecdot(learnt, run(graph)).max() < 0.999


def test_the_first_layers_can_be_frozen():
    def learning(frozen):
        return [name for name, _ in Tunable(GRAPHS["default"](), PIXELS[:2], frozen).named_parameters()]

    everything, later = learning(0), learning(0.5)

    assert 0 < len(later) < len(everything)
    assert later == everything[-len(later) :]


def test_a_graph_with_an_unknown_node_is_refused_by_its_name():
    graph = to_onnx(nn.Sequential(nn.Conv2d(3, 4, 16, 16), nn.Softplus(), nn.Flatten()), 256, 128)

    with pytest.raises(SetupError, match=r"uses .*Softplus"):
        Tunable(graph, PIXELS, 0)
