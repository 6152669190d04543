"""Erasing a case's person."""

import pytest
from tests.support.crops import add, picture

from resight.client import Probe
from resight.domain.errors import Conflict, InvalidInput, Unavailable
from resight.gallery import removal


@pytest.fixture
def ids(client):
    return add(client, range(5))


@pytest.fixture
def colleague(client, sign_in):
    return sign_in(client, "colleague", "investigator")


@pytest.fixture
def case(client, colleague, ids):
    """Crops 0 and 1 are confirmed, 2 is disputed and 3 is rejected."""
    opened = client.open_case("A")
    client.query(Probe(image=picture(9)), case="A")
    for crop_id in ids[:3]:
        client.review(opened.id, [crop_id], "confirmed")
    for crop_id in ids[2:4]:
        colleague.review(opened.id, [crop_id], "rejected")
    return opened


def test_the_server_chooses_the_confirmed_crops_and_names_other_cases(client, case, ids):
    other, bystander = client.open_case("B"), client.open_case("C")
    client.review(other.id, ids[1:3], "confirmed")
    client.review(bystander.id, ids[:1], "rejected")

    preview = client.erase(case_id=case.id, preview=True)
    receipt = client.erase(case_id=case.id, preview_token=preview.preview_token)

    for told in (preview, receipt):
        assert (told.erased, told.probes) == (2, 1)
        assert [(each.reference, each.sightings) for each in told.other_cases] == [("B", 1)]
    assert [found.id for found in client.crops()] == ids[2:]
    assert client.erase(case_id=case.id, preview_token=preview.preview_token).model_dump(
        exclude={"at"}
    ) == receipt.model_dump(exclude={"at"})
    assert {entry.case for entry in client.audit(action="erase")} == {"A"}


@pytest.mark.parametrize("change", ["disputed", "withdrawn", "added", "held", "in another case", "searched"])
def test_any_change_since_the_preview_stops_the_erasure(client, colleague, case, ids, change):
    preview = client.erase(case_id=case.id, preview=True)
    {
        "disputed": lambda: colleague.review(case.id, ids[:1], "rejected"),
        "withdrawn": lambda: client.review(case.id, ids[:1], None),
        "added": lambda: colleague.review(case.id, ids[4:], "confirmed"),
        "held": lambda: colleague.hold(crop_ids=ids[:1]),
        "in another case": lambda: colleague.review(colleague.open_case("B").id, ids[:1], "confirmed"),
        "searched": lambda: colleague.query(Probe(image=picture(8)), case="A"),
    }[change]()

    with pytest.raises(Conflict, match="Preview it again"):
        client.erase(case_id=case.id, preview_token=preview.preview_token)

    assert client.page().total == 5 and client.case(case.id).probes


def test_a_token_that_took_nothing_is_checked_again_when_it_recurs(client, ids):
    case = client.open_case("A")
    token = client.erase(case_id=case.id, preview=True).preview_token
    client.erase(case_id=case.id, preview_token=token)
    client.review(case.id, ids[:1], "confirmed")

    with pytest.raises(Conflict):
        client.erase(case_id=case.id, preview_token=token)


def test_a_case_is_not_erased_without_a_preview(client, case):
    with pytest.raises(InvalidInput, match="preview"):
        client.erase(case_id=case.id)


def test_an_interrupted_erasure_goes_on_with_the_previewed_crops_alone(client, case, ids, monkeypatch):
    token, crops = client.erase(case_id=case.id, preview=True).preview_token, removal.Removal.crops

    def first_chunk_only(*arguments, **notes):
        yield next(crops(*arguments, **notes))
        raise Unavailable("Interrupted")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(removal, "CHUNK", 1)
        patch.setattr(removal.Removal, "crops", first_chunk_only)
        client.erase(case_id=case.id, preview_token=token)
    client.review(case.id, ids[4:], "confirmed")

    assert client.erase(case_id=case.id, preview_token=token).erased == 2
    assert [found.id for found in client.crops()] == ids[2:]
