import numpy as np
import pytest
from PIL import Image
from tests.support.crops import START, add, drawing, encode
from tests.support.site import (
    MODEL,
    WALK_SECONDS,
    ids_of,
    labels,
    probe,
    sighting,
    store,
    store_footage,
    view,
)

from resight.client import Probe
from resight.domain.errors import InvalidInput, NotFound
from resight.ranking.arrays import unit

NOON = 7200


def test_by_default_the_journey_picks_between_two_who_dress_alike(fitted):
    twin, walker = store(
        fitted,
        sighting(view(900, 1, 0.3), 2, NOON + 3600),
        sighting(view(900, 2, 0.5), 2, NOON + WALK_SECONDS),
    )

    reply = fitted.query(probe(view(900), 1, NOON))

    assert (reply.metric, reply.reranked, reply.confident) == ("joint", True, True)
    assert ids_of(reply)[:2] == [walker, twin]
    first, second, stranger = reply.matches[:3]
    assert first.visual_score < second.visual_score
    assert first.time_score > 0 > second.time_score
    assert first.probability > 0.8 > 0.1 > stranger.probability
    [entry] = fitted.audit(action="search")
    assert entry.details["topology_version"] == reply.topology_version == fitted.topology().version


def test_a_person_who_was_never_there_is_not_matched_with_confidence(fitted):
    reply = fitted.query(probe(view(900), 1, NOON))

    assert len(reply.matches) == 20
    assert reply.confident is False


def test_without_a_topology_ranking_is_by_appearance_and_claims_no_probability(empty):
    store(empty, sighting(view(1), 2, 60))

    for metric in ("joint", "st_reid"):
        reply = empty.query(probe(view(1), 1, 0), metric=metric)
        assert (reply.metric, reply.confident, reply.topology_version) == ("visual", None, None)
        assert (reply.matches[0].probability, reply.matches[0].time_score) == (None, None)
    with pytest.raises(InvalidInput, match="min_probability"):
        empty.query(probe(view(1)), min_probability=0.5)


def test_a_probe_without_a_known_camera_and_a_time_is_ranked_by_appearance(fitted):
    for asked in (
        probe(view(5)),
        probe(view(5), 1),
        probe(view(5), None, NOON),
        probe(view(5), "phone", NOON),
    ):
        reply = fitted.query(asked)
        assert (reply.metric, reply.confident) == ("visual", True)


def test_visual_without_reranking_is_the_cosine(fitted):
    matches = fitted.query(probe(view(5), 1, NOON), metric="visual", rerank=False, top_k=300).matches

    cosines = [match.visual_score for match in matches]
    assert cosines == sorted(cosines, reverse=True) == pytest.approx([match.score for match in matches])


def test_st_reid_is_the_published_formula(empty):
    empty.fit_topology(sightings=labels("a", "b", 60))
    store(empty, sighting(view(1, 1), "b", 60), sighting(view(1, 2), "a", 60), sighting(view(2), "b", 9000))

    reply = empty.query(probe(view(1), "a", 0), metric="st_reid")

    assert (reply.metric, reply.reranked, reply.confident) == ("st_reid", False, None)
    assert sorted(match.time_score > 0 for match in reply.matches) == [False, False, True]
    for m in reply.matches:
        assert m.score == pytest.approx(
            1 / (1 + np.exp(-5 * m.visual_score)) / (1 + 2 * np.exp(-5 * m.time_score))
        )


def test_a_fair_match_at_the_right_time_is_found_behind_hundreds_of_better_look_alikes(fitted):
    store(fitted, *(sighting(view(900, shot, 0.45), 2, 86_400 + 100 * shot) for shot in range(2, 400)))
    [walker] = store(fitted, sighting(view(900, 1, 0.55), 2, NOON + WALK_SECONDS))
    asked = probe(view(900, 0, 0.1), 1, NOON)

    assert walker not in ids_of(fitted.query(asked, metric="visual", rerank=False, top_k=300))
    assert walker in ids_of(fitted.query(asked, top_k=1))


def test_a_crop_id_probe_brings_its_camera_and_time_and_is_left_out(fitted):
    own, other = store(fitted, sighting(view(900), 1, NOON), sighting(view(900, 1), 2, NOON + WALK_SECONDS))

    reply = fitted.query(Probe(crop_id=own))

    assert own not in ids_of(reply)
    assert (reply.metric, ids_of(reply)[0], len(reply.matches)) == ("joint", other, 20)
    with pytest.raises(NotFound) as refusal:
        fitted.query(Probe(crop_id=own), Probe(crop_id="5"))
    assert refusal.value.details[0].index == 1


def test_several_probes_find_matches_for_each_view(fitted):
    front, back = view(900), unit(view(900) + 2 * view(901))
    wanted = store(
        fitted, sighting(front, 2, NOON + WALK_SECONDS), sighting(back, 4, 2 * NOON + WALK_SECONDS)
    )

    matches = fitted.query(probe(front, 1, NOON), probe(back, 3, 2 * NOON)).matches[:2]

    assert {match.crop_id for match in matches} == set(wanted)
    assert all(match.time_score > 2 and match.visual_score > 0.99 for match in matches)


def test_an_uncertain_time_forgives_a_gap_within_it(fitted):
    store(fitted, sighting(view(900, 1), 2, NOON + WALK_SECONDS))

    sure, unsure = (
        fitted.query(probe(view(900), 1, NOON - 900, time_uncertainty_seconds=seconds)).matches[0]
        for seconds in (0, 1000)
    )

    assert sure.time_score < 0 < unsure.time_score


def test_newest_with_a_minimum_answers_where_last_even_past_a_full_shortlist(fitted):
    store(fitted, *(sighting(view(900, shot, 0.2), 1, shot) for shot in range(2, 700)))
    [last] = store(fitted, sighting(view(900, 1, 0.35), 3, 20_000))
    store(fitted, sighting(view(901), 3, 30_000))

    for group_by in ("crop", "visit"):
        reply = fitted.query(
            probe(view(900, 0, 0.1)), order="newest", min_probability=0.5, top_k=2, group_by=group_by
        )
        assert ids_of(reply)[0] == last
        assert reply.matches[0].timestamp > reply.matches[1].timestamp
        assert all(match.probability >= 0.5 for match in reply.matches)


def test_newest_alone_puts_the_best_matches_in_time_order(fitted):
    best, newest = (fitted.query(probe(view(5)), order=order) for order in ("score", "newest"))

    times = [match.timestamp for match in newest.matches]
    assert set(ids_of(newest)) == set(ids_of(best))
    assert times == sorted(times, reverse=True)


def test_filters_hold_for_both_sources_of_the_shortlist(fitted):
    asked = probe(view(900), 1, NOON)

    reply = fitted.query(asked, exclude_cameras=[2], since=START + NOON + 100, top_k=150)

    assert len(reply.matches) == 150
    assert all(m.camera_id != "2" and m.timestamp.timestamp() >= START + NOON + 100 for m in reply.matches)
    assert fitted.query(asked, cameras=["nowhere"]).matches == []


def test_the_same_query_gives_the_same_answer_after_a_restart(serving):
    with serving(model=MODEL) as client:
        store_footage(client)
        client.fit_topology()
        before = client.query(probe(view(5), 2, NOON))
    with serving(model=MODEL) as client:
        after = client.query(probe(view(5), 2, NOON))

    assert before.metric == "joint"
    assert after.model_dump(exclude={"query_id"}) == before.model_dump(exclude={"query_id"})


def test_a_box_cuts_the_person_out_of_a_frame_in_json_and_in_a_form(client):
    ids = add(client, range(5))
    frame = Image.new("RGB", (200, 100), "grey")
    frame.paste(drawing(3), (100, 20))

    reply = client.query(Probe(image=encode(frame), box=(100, 20, 132, 84)))
    form = client.http.post(
        "/query", files={"image": encode(frame)}, data={"box": "100,20,132,84", "rerank": "false"}
    )

    assert ids_of(reply)[0] == form.json()["matches"][0]["crop_id"] == ids[3]
    assert reply.matches[0].visual_score > 0.999
    with pytest.raises(InvalidInput, match="box holds no part"):
        client.query(Probe(image=encode(frame), box=(300, 0, 400, 50)))
