"""The benchmarks keep up with the API. No timing is judged here."""

import subprocess
import sys

import numpy as np
import pytest
from benchmarks import sample
from benchmarks.filler import Site
from tests.support.models import tiny_bundle


@pytest.fixture
def small_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "PEOPLE", 60)
    return sample.load_sample(tiny_bundle(), None, tmp_path)


def test_an_unseen_crop_is_of_a_visit_in_the_gallery_and_looks_like_it(small_sample):
    site = Site(small_sample, 2000)
    [block], unseen = site.blocks(), site.unseen(50, seed=0)
    cosines = unseen.embeddings["appearance"].astype(np.float32) @ block.embeddings["appearance"].T
    same_visit = unseen.visits[:, None] == block.visits

    assert same_visit.sum(axis=1).tolist() == [5] * 50
    assert cosines[same_visit].mean() > np.quantile(cosines[~same_visit], 0.9)


def test_the_command_reaches_every_query_mode_and_route(small_sample, tiny_model, tmp_path, pytestconfig):
    options = [
        "--folder",
        tmp_path,
        "--model",
        tiny_model,
        "--sizes",
        "2000",
        "--only",
        "fit",
        "query",
        "routes",
    ]
    command = [sys.executable, "-m", "benchmarks", *options]

    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stderr
    assert "embedding probe, joint, re-ranked" in done.stdout
    assert "POST /gallery/erase, the oldest 2%" in done.stdout
