import re

import numpy as np
import onnx
import pytest
from benchmarks.impostors import memoriser
from onnx import helper
from tests.support import walks
from tests.support.models import tiny_bundle
from tests.support.walks import weighing_edges

from resight.embedding.provenance import NOTE, Provenance, Training

BASE = tiny_bundle()
PEOPLE = range(150)


@pytest.fixture
def compare(client, run, monkeypatch, tmp_path):
    monkeypatch.setenv("RESIGHT_URL", client.url)

    def with_gallery(*bundles):
        for bundle in bundles:
            bundle.write(tmp_path / bundle.id)
        return run("model", "compare", *(tmp_path / bundle.id for bundle in bundles), "--case", "choosing")

    return with_gallery


def remembering(client, people):
    """A network that has memorised the first people's crops, and says that it was trained on them."""
    crops = walks.walks(people)
    bundle = memoriser(BASE, walks.embed(BASE, [crop.image for crop in crops]), np.arange(len(crops)) // 6)
    footage = client.footage(limit=20_000, until=max(crop.timestamp for crop in crops))
    model = onnx.load_from_string(bundle.graphs["appearance"])
    helper.set_model_props(
        model, {NOTE: Provenance(base=BASE.id, trainings=[Training.of(footage)]).model_dump_json()}
    )
    return bundle.with_appearance(
        model.SerializeToString(), name="memoriser", training_data="Its own"
    ), bundle


def test_it_orders_networks_as_labels_would(client, compare):
    walks.ingest(client, walks.walks(PEOPLE))
    sharp, blunt, twin = weighing_edges("sharp", 0), weighing_edges("blunt", 4), weighing_edges("twin", 1.001)

    status, printed = compare(blunt, twin, sharp)

    assert status == 0, printed
    assert walks.rank1(sharp) > walks.rank1(BASE) > walks.rank1(blunt)
    verdicts = dict(re.findall(r"(\w+)-\w{12} .*(better|worse|too close|serving)", printed))
    assert verdicts == {"sharp": "better", "tiny": "serving", "twin": "too close", "blunt": "worse"}
    assert list(verdicts)[::3] == ["sharp", "blunt"]
    assert client.health().model.id == BASE.id


def test_footage_that_a_network_was_trained_on_is_left_out(client, compare):
    walks.ingest(client, walks.walks(PEOPLE))
    honest, silent = remembering(client, range(90))

    assert "better" in compare(silent)[1]
    assert "too close" in compare(honest)[1]


def test_with_no_other_footage_it_says_what_to_do(client, compare):
    walks.ingest(client, walks.walks(PEOPLE))

    status, printed = compare(remembering(client, PEOPLE)[0])

    assert status == 1
    assert "adapt with --until" in printed


def test_another_gallerys_footage_of_the_same_hours_counts_as_unseen(client, compare):
    ids = walks.ingest(client, walks.walks(PEOPLE))
    elsewhere, _ = remembering(client, PEOPLE)
    client.erase(crop_ids=ids)
    shift = walks.SECONDS_APART * 1000
    others = [
        crop.model_copy(update={"timestamp": crop.timestamp - shift})
        for crop in walks.walks(range(1000, 1100))
    ]
    walks.ingest(client, others)

    assert "On 600 crops" in compare(elsewhere)[1]


def test_a_gallery_that_has_no_travel_times_is_judged_by_those_that_a_network_finds(client, compare):
    client.add(walks.walks(PEOPLE))

    assert "better" in compare(weighing_edges("sharp", 0))[1]


def test_times_that_say_nothing_cannot_judge(client, compare):
    offsets = np.random.default_rng(0).uniform(0, 3000, 450).repeat(2)
    crops = zip(walks.walks(PEOPLE), offsets, strict=True)
    walks.ingest(
        client, [crop.model_copy(update={"timestamp": walks.START + offset}) for crop, offset in crops]
    )

    status, printed = compare(weighing_edges("sharp", 0))

    assert status == 1
    assert "finds any travel times" in printed
