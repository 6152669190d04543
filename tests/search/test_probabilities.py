import pytest
from PIL import Image, ImageFilter
from tests.support.crops import START, drawing, encode
from tests.support.site import WALK_SECONDS, ids_of, probe, sighting, store, view

from resight.client import NewCrop, Probe
from resight.ranking.arrays import unit

NOON = 7200


def blend(share, shot=0):
    """A view that is this much of person 900, and otherwise of somebody else."""
    return unit(share * view(900, shot) + (1 - share) * view(901, shot))


@pytest.fixture
def visited(fitted):
    """Person 900 passes cameras 2 and 3, clearly and then less so, and is back at camera 2 an hour later."""
    passes = (2, WALK_SECONDS, 1), (3, 2 * WALK_SECONDS, 0.55), (2, 3600, 0.6)
    store(
        fitted,
        *(
            sighting(blend(share, n), camera, NOON + at + n)
            for camera, at, share in passes
            for n in range(1, 4)
        ),
    )
    return fitted


@pytest.mark.parametrize("group_by", ["crop", "visit"])
@pytest.mark.parametrize(
    "options",
    [
        {"cameras": [2]},
        {"cameras": [3]},
        {"exclude_cameras": [1, 2]},
        {"since": START + NOON + 3000},
        {"until": START + NOON + 100},
        {"top_k": 1000},
        {"order": "newest"},
    ],
    ids=str,
)
def test_a_match_keeps_its_score_and_probability_under_any_filter(visited, group_by, options):
    asked = probe(view(900), 1, NOON)
    everything = {m.crop_id: m for m in visited.query(asked, group_by=group_by, top_k=100).matches}

    shared = [
        m for m in visited.query(asked, group_by=group_by, **options).matches if m.crop_id in everything
    ]

    assert any(match.visual_score > 0.55 for match in shared)
    for match in shared:
        unfiltered = everything[match.crop_id]
        assert (match.score, match.probability) == pytest.approx(
            (unfiltered.score, unfiltered.probability), abs=1e-3
        )


def test_a_visit_that_a_range_cuts_keeps_its_probability(visited):
    asked = probe(view(900), 1, NOON)

    for whole in visited.query(asked, group_by="visit", top_k=3).matches:
        cut = visited.query(asked, group_by="visit", since=whole.visit.last_seen, cameras=[whole.camera_id])
        [same] = [match for match in cut.matches if match.visit == whole.visit]
        assert same.probability == pytest.approx(whole.probability, abs=1e-3)


def test_a_likely_visit_is_found_when_only_its_poorest_crop_is_in_the_range(fitted):
    at = NOON + WALK_SECONDS
    _, last = store(
        fitted, *(sighting(blend(share, n), 2, at + 20 * n, track_id=1) for n, share in enumerate((1, 0.6)))
    )
    asked = probe(view(900, 9), 1, NOON)
    [whole] = fitted.query(asked, group_by="visit", top_k=1).matches

    [cut] = fitted.query(
        asked, group_by="visit", min_probability=whole.probability - 0.01, since=START + at + 10
    ).matches

    [alone] = fitted.query(asked, since=START + at + 10, top_k=1).matches
    assert (alone.crop_id, alone.probability < whole.probability - 0.01) == (last, True)
    assert (cut.crop_id, cut.probability) == (last, whole.probability)


def test_a_probability_belongs_to_its_crop_however_the_page_is_ordered(visited):
    asked = probe(view(900), 1, NOON)

    reranked, plain = (
        {
            m.crop_id: m.probability
            for m in visited.query(asked, metric="visual", rerank=on, top_k=900).matches
        }
        for on in (True, False)
    )

    assert list(reranked) != list(plain)
    assert reranked == pytest.approx(plain, abs=1e-4)


def test_cameras_that_a_key_does_not_cover_have_no_part_in_its_probabilities(fitted, sign_in):
    desk, asked = sign_in(fitted, "desk", "investigator", ["1", "3"]), probe(view(900), 1, NOON)
    store(fitted, sighting(blend(0.55), 3, NOON + 2 * WALK_SECONDS))
    before = [client.query(asked, cameras=[3]).matches[0].score for client in (desk, fitted)]

    store(fitted, sighting(blend(0.7), 2, NOON + WALK_SECONDS))

    after = [client.query(asked, cameras=[3]).matches[0].score for client in (desk, fitted)]
    assert after[0] == before[0]
    assert after[1] > before[1]


def test_as_a_match_weakens_confidence_goes_from_true_through_null_to_false(fitted):
    replies = []
    for step in range(21):
        [crop_id] = store(fitted, sighting(blend(1 - step / 20), 2, NOON + WALK_SECONDS))
        replies.append(fitted.query(probe(view(900, 9), 1, NOON), exclude_cameras=[1]))
        fitted.delete(crop_id)

    assert list(dict.fromkeys(reply.confident for reply in replies)) == [True, None, False]
    assert all(match.probability is not None for reply in replies for match in reply.matches)


def test_a_minimum_that_hides_a_likely_match_does_not_say_that_the_person_is_absent(visited):
    reply = visited.query(probe(view(900), 1, NOON), min_probability=1)

    assert (reply.matches, reply.confident) == ([], None)


@pytest.mark.parametrize(
    ("picture", "highest"),
    [
        (drawing(1).resize((20, 52)), 0.45),
        (drawing(1).resize((64, 128)).filter(ImageFilter.GaussianBlur(4)), 0.45),
        (drawing(1).convert("L"), 0.7),
    ],
    ids=["tiny", "blurred", "grey"],
)
def test_a_poor_crop_on_either_side_cannot_reach_a_high_probability(fitted, picture, highest):
    def add(image, person, camera, seconds):
        crop = sighting(view(person), camera, seconds, image=encode(image))
        return store(fitted, crop)[0]

    def probability(probe_id, match_id):
        reply = fitted.query(Probe(crop_id=probe_id))
        return reply.matches[ids_of(reply).index(match_id)].probability

    good, poor = add(drawing(2), 900, 1, NOON), add(picture, 900, 2, NOON + WALK_SECONDS)
    first, second = add(drawing(3), 901, 1, NOON), add(drawing(4), 901, 2, NOON + WALK_SECONDS)

    assert probability(first, second) > 0.9
    assert probability(good, poor) == probability(poor, good) == pytest.approx(highest)


def test_a_probe_sent_as_a_tiny_picture_is_never_sure_either_way(client):
    client.add(
        [
            NewCrop(
                image=encode(drawing(person)),
                camera_id=camera,
                timestamp=START + 300 * person + gap + person % 5,
            )
            for person in range(60)
            for camera, gap in (("a", 0), ("b", WALK_SECONDS))
        ]
    )
    client.fit_topology()

    clear, tiny = (
        client.query(Probe(image=encode(image), camera_id="a", timestamp=START + 1500), cameras=["b"])
        for image in (drawing(5), drawing(5).resize((24, 48), Image.Resampling.NEAREST))
    )

    assert ids_of(tiny)[0] == ids_of(clear)[0]
    assert (clear.confident, tiny.confident) == (True, None)
    assert tiny.matches[0].probability < 0.5 < 0.9 < clear.matches[0].probability
    strangers = (
        client.query(Probe(image=encode(image), camera_id="a", timestamp=START + 1650), cameras=["b"])
        for image in (drawing(99), drawing(99).resize((24, 48), Image.Resampling.NEAREST))
    )
    assert [reply.confident for reply in strangers] == [False, None]


@pytest.mark.parametrize("camera", [1, 2], ids=["the probe's camera", "another"])
def test_somebody_who_comes_back_hours_later_is_where_they_were_last(fitted, camera):
    store(fitted, *(sighting(view(900, n, 0.3), 2, NOON + WALK_SECONDS + n) for n in (1, 2)))
    [back] = store(fitted, sighting(view(900, 3, 0.2), camera, NOON + 7200))
    asked = probe(view(900, 0, 0.2), 1, NOON)

    [last] = fitted.query(asked, order="newest", min_probability=0.5, top_k=1).matches

    assert last.crop_id == back
    assert last.probability < fitted.query(asked).matches[0].probability
    assert fitted.query(asked, since=START + NOON + 7000).confident is not False


def test_a_search_of_no_crops_does_not_say_that_the_person_is_absent(fitted):
    assert fitted.query(probe(view(900), 1, NOON), cameras=["nowhere"]).confident is None
