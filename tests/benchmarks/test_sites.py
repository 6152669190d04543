"""The suite of sites keeps up with the service, on drawn people."""

from dataclasses import replace

import numpy as np
import pytest
from benchmarks.sites.calibrating import calibrate
from benchmarks.sites.embeddings import Embeddings
from benchmarks.sites.examples import examples_of
from benchmarks.sites.fitting import fit_score
from benchmarks.sites.measuring import (
    is_present,
    measure_confidence,
    measure_filters,
    measure_ranks,
    score_cosine,
    serving,
)
from benchmarks.sites.recordings import Recording, Shots
from benchmarks.sites.scenarios import VARIANTS, Scenario
from PIL import Image
from tests.support.crops import drawing
from tests.support.models import tiny_bundle

from resight.ranking.weights import SCHEMA, WEIGHTS


@pytest.fixture(scope="module")
def embeddings(tmp_path_factory):
    return Embeddings(tiny_bundle(), tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    folder, random, rows = tmp_path_factory.mktemp("people"), np.random.default_rng(0), []
    for person, camera, shot in np.ndindex(80, 2, 3):
        noise = np.asarray(drawing(10_000 + len(rows))) * 0.4
        Image.fromarray((np.asarray(drawing(person)) * 0.6 + noise).astype(np.uint8)).save(
            path := folder / f"{len(rows)}.png"
        )
        rows.append((path, person + 1, camera + 1, shot))
    shots = Shots.of(rows)
    recording = Recording(shots[shots.seconds == 0], shots[shots.seconds > 0])
    for variant in (variants := ("walks", "returns")):
        recording = VARIANTS[variant](recording, random)
    return Scenario("drawn", "tiny", variants, recording)


def test_the_report_measures_a_real_server(scenario, embeddings):
    probes = scenario.recording.probes
    present = probes[is_present(probes, scenario.recording.gallery)]

    with serving(scenario.recording.gallery, embeddings) as gallery:
        served = measure_ranks(gallery, present, 50, metric="visual", rerank=False)
        direct = score_cosine(gallery, present, embeddings, 50, elsewhere=False)
        default = measure_ranks(gallery, present, 50)
        confidence, moves = measure_confidence(gallery, probes), measure_filters(gallery, probes[:5])

    assert served.mean_ap == pytest.approx(direct.mean_ap, abs=0.1)
    assert default.mean_ap > served.mean_ap
    assert confidence.answered > 50 > 10 > max(confidence.wrong_for_present, confidence.wrong_for_absent)
    assert max(moves) < 5


def test_the_fit_gives_exactly_the_weights_that_the_service_reads(scenario, embeddings):
    night = replace(scenario, recording=VARIANTS["night"](scenario.recording, np.random.default_rng(0)))
    examples = list(examples_of(night, embeddings))

    fitted = calibrate(examples, replace(WEIGHTS, score=fit_score(examples, WEIGHTS.graph)[0]))

    for group in ("score", "probability", "presence", "returning"):
        assert getattr(fitted, group).keys() == getattr(WEIGHTS, group).keys()
    assert fitted.score["cosine"] + fitted.score["expanded_cosine"] > 0
    assert SCHEMA.validate_json(SCHEMA.dump_json(fitted)) == fitted
