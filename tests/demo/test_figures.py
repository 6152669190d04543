import numpy as np

from resight.demo.figures import figure
from resight.embedding.bundle import DEFAULT_MODEL, find_model
from resight.embedding.network import Network
from resight.embedding.regions import region_pixels


def test_a_figure_is_repeatable_and_each_shot_differs():
    assert figure(1).tobytes() == figure(1).tobytes() != figure(1, shot=1).tobytes()


def test_the_default_model_tells_figures_apart_across_cameras():
    bundle = find_model(DEFAULT_MODEL)
    stream = bundle.manifest.streams["appearance"]
    network = Network(stream, bundle.graphs["appearance"], threads=1)

    def embed(camera):
        images = [figure(person, camera=camera) for person in range(20)]
        return network.embed(
            np.stack([region_pixels(i, "full", stream.height, stream.width) for i in images])
        )

    assert ((embed(0) @ embed(1).T).argmax(axis=1) == np.arange(20)).mean() >= 0.9
