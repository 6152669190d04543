import re

import numpy as np
import onnx
import pytest
from benchmarks.impostors import memoriser
from onnx import helper, numpy_helper
from tests.support import walks
from tests.support.models import HEIGHT, WIDTH, tiny_bundle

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


def weighing_edges(name, weight):
    """The base, with more or less of an eye for the edges, where the drawn site has only passing traffic."""
    model = onnx.load_from_string(BASE.graphs["appearance"])
    [tensor] = [each for each in model.graph.initializer if each.name == "projection"]
    projection = numpy_helper.to_array(tensor).reshape(3, HEIGHT // 4, WIDTH // 4, -1).copy()
    projection[:, :, [0, -1]] *= weight
    tensor.CopyFrom(numpy_helper.from_array(projection.reshape(tensor.dims), tensor.name))
    return BASE.with_appearance(model.SerializeToString(), name=name, training_data="None")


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


def test_a_gallery_with_no_travel_times_cannot_judge(client, compare):
    client.add(walks.walks(range(40)))

    status, printed = compare(weighing_edges("sharp", 0))

    assert status == 1
    assert "no travel times" in printed
