import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from tests.support.crops import START
from tests.support.site import DIMENSION, WALK_SECONDS, crops_of, footage, view

from resight.domain.columns import Crops
from resight.ranking.arrays import unit
from resight.ranking.casts import Casts
from resight.ranking.fit.site import fit_site
from resight.ranking.probes import Origin, Probes
from resight.ranking.ranker import Ranker
from resight.ranking.scale import Scale
from resight.ranking.site import Site
from resight.ranking.typicality import Typicality

NOON = START + 7200


@pytest.fixture(scope="module")
def recorded():
    return footage()


@pytest.fixture(scope="module")
def site(recorded):
    return fit_site([recorded.crops])


def rank(site, vector, crops, camera=1, seconds=NOON, **options):
    """Of a long shortlist, the first crops are the neighbourhood."""
    probes = Probes(np.float32([vector]), (Origin(camera, seconds),))
    return Ranker(site, Casts(), probes, **options).rank(crops, min(len(crops), 400))


def test_time_picks_between_two_who_dress_alike(site, recorded):
    twins = crops_of((view(900, 1, 0.3), 2, NOON + 3600), (view(900, 2, 0.5), 2, NOON + WALK_SECONDS))
    crops = Crops.concatenate([twins, recorded.crops])

    assert rank(site, view(900), crops).rows[:2].tolist() == [1, 0]
    assert rank(site, view(900), crops, metric="visual", reranking=False).rows[:2].tolist() == [0, 1]


@pytest.mark.parametrize("late", [-55, 3600, 86_400, 7 * 86_400])
def test_the_thief_who_runs_or_hides_is_first_among_punctual_strangers(site, late):
    crowd = [(view(person), 2, NOON + WALK_SECONDS) for person in range(200, 400)]

    assert rank(site, view(900), crops_of((view(900, 1), 2, NOON + WALK_SECONDS + late), *crowd)).rows[0] == 0


def test_the_closest_look_alike_stays_on_the_first_page_whatever_time_says(site):
    punctual = [(view(900, shot, 0.55), 2, NOON + WALK_SECONDS + shot / 10) for shot in range(2, 60)]

    ranking = rank(site, view(900), crops_of((view(900, 1, 0.3), 3, NOON + 86_400), *punctual))

    assert 0 < ranking.rows.tolist().index(0) < 20
    assert (np.diff(ranking.scores) <= 0).all()


def test_confidence_tells_the_present_from_the_absent(site, recorded):
    crops, present, absent = recorded.crops, [], []
    for row in range(0, len(crops), 12):
        others = crops.cameras != crops.cameras[row]
        asked = crops.vectors[row], crops.cameras[row], crops.seconds[row]
        for answers, kept in (
            (present, others),
            (absent, others & (recorded.people != recorded.people[row])),
        ):
            answers.append(rank(site, asked[0], crops[kept], *asked[1:]).chances.probabilities[0])

    assert np.mean(np.array(present) > 0.5) > 0.95
    assert np.mean(np.array(absent) < 0.5) > 0.95


@pytest.mark.parametrize("people", [3, 10, 200])
def test_reranking_does_not_harm_a_gallery_with_one_crop_a_person(people):
    crops = crops_of(*((view(person, 1, 1.1), 2, NOON) for person in range(people)))

    def right(reranking):
        return np.mean(
            [rank(Site(), view(p, 2, 1.1), crops, reranking=reranking).rows[0] == p for p in range(people)]
        )

    assert right(True) >= right(False) - 0.03


def test_reranking_finds_a_poor_view_through_the_persons_other_crops():
    side = unit(view(1) + 0.95 * view(2))
    own = [(unit(view(1, shot) + side), 2 + shot, NOON) for shot in range(1, 5)]
    strangers = [(unit(view(1) + 0.8 * view(person)), 2, NOON + 60 * person) for person in range(10, 30)]
    crops = crops_of((side, 9, NOON), *own, *strangers)

    places = [rank(Site(), view(1), crops, reranking=on).rows.tolist().index(0) for on in (True, False)]

    assert places[0] < 12 < places[1]


def test_without_time_the_frames_of_one_look_alike_do_not_hide_an_equal_rival():
    frames = [(unit(view(1) + view(2, shot, 0.1)), 2, NOON + shot) for shot in range(12)]
    crops = crops_of((unit(view(1) + 1.35 * view(5)), 2, NOON + 900), *frames)

    assert np.ptp(crops.vectors @ view(1)) < 0.02
    assert rank(Site(), view(1), crops).rows.tolist().index(0) < 10


def test_the_memory_for_reranking_does_not_grow_with_the_square_of_the_shortlist(site, recorded):
    crops = recorded.crops[np.arange(20_000) % len(recorded.crops)]
    tracemalloc.start()
    rank(site, view(1), crops)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 10_000_000


@pytest.mark.parametrize("count", range(5))
def test_any_tiny_shortlist_is_ranked(site, recorded, count):
    ranking = rank(site, view(1), recorded.crops[:count])

    assert sorted(ranking.rows) == list(range(count))
    assert np.isfinite([ranking.scores, ranking.time_scores]).all()
    assert count == 0 or np.isfinite(ranking.chances.probabilities).all()


def test_a_fused_similarity_replaces_the_cosine(site, recorded):
    ranking = rank(
        site, view(0), recorded.crops[:3], metric="visual", fused=lambda _: np.float32([0.1, 0.2, 0.9])
    )

    assert (ranking.rows.tolist(), ranking.chances) == ([2, 1, 0], None)


def test_a_probe_unlike_the_sites_crops_is_not_typical_but_a_stranger_is():
    flatten = np.float32([1] * (DIMENSION - 8) + [0.1] * 8)
    crops = footage(people=600, shots=1).crops
    crops = replace(crops, vectors=unit(crops.vectors * flatten))

    typicality = Typicality.measure(crops, Scale())

    assert (
        np.mean([typicality.covers(unit(view(person) * flatten)[None]) for person in range(700, 800)]) > 0.9
    )
    assert not typicality.covers(unit(view(700) / flatten**0.5)[None])
    assert Typicality.measure(footage(people=20, shots=30).crops, Scale()) is None
