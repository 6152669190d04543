from dataclasses import replace

import numpy as np
import pytest
from tests.support.crops import START
from tests.support.site import WALK_SECONDS, footage, view

from resight.ranking.fit.site import Declared, Knowledge, Reviewed, Sightings, fit_site
from resight.ranking.site import Site


def score(site, origin, destination, gap, uncertainty=0):
    cameras, seconds = np.array([destination], np.int32), np.array([START + gap], float)
    return site.travel.scores(origin, START, cameras, seconds, uncertainty)[0]


@pytest.fixture(scope="module")
def site():
    return fit_site([footage().crops])


def test_travel_times_are_learned_from_an_unlabelled_gallery_with_their_direction(site):
    assert score(site, 1, 2, WALK_SECONDS) > 3
    assert score(site, 2, 1, -WALK_SECONDS) == score(site, 1, 2, WALK_SECONDS)
    assert score(site, 2, 1, WALK_SECONDS) < score(site, 1, 2, WALK_SECONDS) - 1
    assert score(site, 1, 2, 3600) < -1


def test_no_gap_is_ruled_out_and_an_unknown_camera_is_neutral(site):
    for gap in (0, 0.001, 86_400, -400 * 86_400, 1e11):
        assert score(site, 1, 2, gap) > -3.01
    assert score(site, 1, 9999, 3600) == score(site, 9999, 1, 3600) == 0


def test_the_probes_own_visit_is_plausible(site):
    assert score(site, 1, 1, 1) > 1


def test_an_uncertain_time_spreads_the_peak_over_its_range(site):
    late = WALK_SECONDS + 900

    assert (
        score(site, 1, 2, late)
        < 0
        < score(site, 1, 2, late, uncertainty=1000)
        < score(site, 1, 2, WALK_SECONDS)
    )


def test_windows_cover_the_usual_journey_and_not_the_unusual(site):
    def covered(gap):
        return any(w.camera == 2 and w.since <= START + gap <= w.until for w in site.travel.windows(1, START))

    assert covered(WALK_SECONDS)
    assert not covered(3600)


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_times_teach_nothing(seed):
    crops = footage().crops

    site = fit_site([replace(crops, seconds=np.random.default_rng(seed).permutation(crops.seconds))])

    assert (site.travel, site.calibrated) == (None, False)


@pytest.mark.parametrize("count", [0, 1, 2, 3, 17])
def test_a_handful_of_crops_teach_nothing(count):
    assert fit_site([footage().crops[:count]]).travel is None


def test_one_camera_or_one_moment_or_one_look_teaches_nothing():
    crops = footage(people=40).crops
    for column in ("cameras", "seconds"):
        assert not fit_site([replace(crops, **{column: np.ones_like(getattr(crops, column))})]).calibrated
    alike = fit_site([replace(crops, vectors=crops.vectors[[0] * len(crops)])])
    assert np.isfinite(alike.scale.step)


def test_hundreds_of_cameras_are_learned():
    site = fit_site([footage(people=1500, cameras=300, shots=1).crops])

    cameras = range(3, 298)
    assert np.mean([score(site, camera, camera + 1, WALK_SECONDS) > 2 for camera in cameras]) > 0.95
    assert np.mean([score(site, camera, 300 - camera, WALK_SECONDS) for camera in cameras]) < 0


def test_there_and_back_an_hour_later_is_two_transits():
    trips = [
        (person, camera, person * 700.0 + at)
        for person in range(20)
        for camera, at in ((1, 0), (2, 60), (1, 3660))
    ]
    people, cameras, seconds = map(np.array, zip(*trips, strict=True))

    site = fit_site([], Knowledge(labels=Sightings(people, cameras, seconds)))

    [route] = np.flatnonzero(site.travel.routes == (1 << 32 | 2))
    assert site.travel.samples[route].sum(axis=1).tolist() == [20, 20]
    assert site.travel.typical_seconds[route] == pytest.approx([60, 3600], rel=0.03)
    averaged = 1830 - 60
    assert score(site, 2, 1, averaged) < 0 < min(score(site, 2, 1, 3600), score(site, 1, 2, 60))


def test_a_declared_travel_time_says_nothing_about_other_routes():
    site = fit_site([], Knowledge(declared=[Declared(2, 1, 30, 50), Declared(3, 4, 300, 400)]))

    assert score(site, 2, 1, 40) > 2 > 0 > score(site, 2, 1, 350)
    assert score(site, 3, 4, 350) > 2
    assert score(site, 1, 3, 40) == 0


def test_a_moved_cameras_past_is_neither_learned_from_nor_scored(site):
    moved = fit_site([footage().crops], Knowledge(moved={4: START + 5 * 3600}))

    assert score(site, 3, 4, WALK_SECONDS) > 3
    assert score(moved, 3, 4, WALK_SECONDS) == 0
    assert score(moved, 2, 3, WALK_SECONDS) > 3


def test_reviews_calibrate_a_site_whose_times_cannot():
    recorded = footage(people=30, shots=1)
    strangers = recorded.crops[np.roll(np.arange(90), 3)]
    reviewed = Reviewed(
        type(strangers).concatenate([recorded.crops, strangers]),
        np.tile(recorded.people, 2),
        np.arange(180) < 90,
    )

    assert fit_site([], Knowledge(reviewed=reviewed)).calibrated
    one_sided = replace(reviewed, confirmed=np.ones(180, bool), cases=np.arange(180))
    assert not fit_site([], Knowledge(reviewed=one_sided)).calibrated


def test_one_confirmed_transit_hardly_raises_the_odds_and_many_do():
    def odds(people):
        cameras = np.tile(np.int32([1, 2]), people)
        seconds = START + 900.0 * np.arange(people).repeat(2) + 40 * (cameras == 2)
        site = fit_site([], Knowledge(labels=Sightings(np.arange(people).repeat(2), cameras, seconds)))
        return np.exp(score(site, 1, 2, 40))

    assert 1 < odds(1) < 1.5
    assert odds(10) > 20


def test_junk_that_all_looks_alike_does_not_hide_the_travel_times():
    recorded = footage(people=60).crops
    random = np.random.default_rng(0)
    junk = footage(people=60, seed=1).crops
    junk = replace(
        junk,
        ids=junk.ids + 1000,
        vectors=np.float32([view(999, shot, 0.3) for shot in range(len(junk))]),
        seconds=START + random.uniform(0, 4 * 3600, len(junk)),
    )

    assert score(fit_site([type(junk).concatenate([recorded, junk])]), 2, 3, WALK_SECONDS) > 2.5


def test_a_fit_survives_storage_and_is_the_same_each_time(site):
    loaded = Site.from_bytes(site.to_bytes())

    assert (loaded.scale, loaded.plain_scale, loaded.calibrated) == (site.scale, site.plain_scale, True)
    assert np.array_equal(loaded.sample_ids, site.sample_ids)
    assert score(loaded, 1, 2, 55) == score(site, 1, 2, 55)
    assert np.array_equal(fit_site([footage().crops]).travel.curves, site.travel.curves)
    assert Site.from_bytes(Site().to_bytes()).travel is None
