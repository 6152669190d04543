from functools import partial

import numpy as np
import pytest
import torch
from tests.training.figures import START, TINY

from resight.client import NewCrop, Probe
from resight.embedding.bundle import Bundle
from resight.evaluation.protocols import make_trial
from resight_training import measuring, runs
from resight_training.crops import read_pixels
from resight_training.export import export_runs
from resight_training.recipes.building import build_network
from resight_training.recipes.presets import PRESETS

STUDENTS = ("appearance", "head", "body")


def test_every_preset_has_a_tiny_version():
    assert TINY.keys() == PRESETS.keys()


@pytest.mark.parametrize("name", TINY)
def test_a_recipe_beats_its_untrained_self_on_unseen_people_and_is_served(
    name, trained, dataset, start, tmp_path
):
    recipe, network = runs.load_network(trained(name))
    trial = make_trial(dataset)
    torch.manual_seed(recipe.seed)
    before, after = (
        measuring.score(partial(measuring.embed, each), trial, recipe).mean_ap
        for each in (build_network(recipe), network)
    )

    assert after > before + 5

    # The students are served together below, and every teacher exports by the same code.
    if name not in STUDENTS and not name.endswith("-teacher"):
        export_runs({"appearance": trained(name)}, name).write(tmp_path / name)
        assert_served_like_torch(start(model=str(tmp_path / name)), trained(name), dataset)


def test_the_students_are_served_together(student_bundle, trained, dataset, start):
    client = start(model=str(student_bundle), long_term=True)

    assert_served_like_torch(client, trained("appearance"), dataset)
    assert list(Bundle.read(student_bundle).graphs) == list(STUDENTS)
    probe = Probe(image=dataset.gallery[0].path.read_bytes())
    scores = client.query(probe, mode="long_term").matches[0].stream_scores
    assert (scores.head, scores.body) == pytest.approx((1, 1), abs=0.001)


def assert_served_like_torch(client, folder, dataset):
    recipe, network = runs.load_network(folder)
    paths = [sample.path for sample in dataset.gallery[:40:5]]
    expected = measuring.embed(network, read_pixels(paths, recipe))
    crops = [NewCrop(image=path.read_bytes(), camera_id="door", timestamp=START) for path in paths]
    ids = [added.id for added in client.add(crops)]

    probe = Probe(embedding=expected[0].tolist())
    matches = client.query(probe, model=client.health().model.id, metric="visual", rerank=False).matches

    served = {match.crop_id: match.visual_score for match in matches}
    assert served[ids[0]] > 0.999
    np.testing.assert_allclose([served[each] for each in ids], expected @ expected[0], atol=0.01)
