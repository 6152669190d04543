from dataclasses import replace

import numpy as np
import pytest
from tests.support.crops import START
from tests.support.site import crops_of, footage, view, with_casts

from resight.domain.columns import Crops
from resight.ranking.casts import NO_CAMERA, Casts
from resight.ranking.fit.casts import fit_casts


def cleaned(casts, crops):
    return casts.remove(crops.vectors, crops.cameras, crops.seconds)


def share_right(recorded, vectors):
    """How often a crop's nearest, its own visit aside, is the same person."""
    same = recorded.people[:, None] == recorded.people
    own_visit = same & (recorded.crops.cameras[:, None] == recorded.crops.cameras)
    return same[np.arange(len(same)), np.where(own_visit, -1, vectors @ vectors.T).argmax(axis=1)].mean()


def test_removing_casts_finds_people_whom_the_cosine_confuses_with_their_cameras():
    recorded = with_casts(footage())

    assert share_right(recorded, recorded.crops.vectors) < 0.1
    assert share_right(recorded, cleaned(fit_casts(recorded.crops), recorded.crops)) > 0.99


def test_a_network_with_no_casts_loses_nothing():
    recorded = footage()

    assert share_right(recorded, cleaned(fit_casts(recorded.crops), recorded.crops)) == 1


@pytest.mark.parametrize("people", [1, 2, 4])
def test_the_few_people_whom_a_camera_sees_again_and_again_are_not_its_cast(people):
    regulars = crops_of(*((view(900 + shot % people, shot), 9, START + 300 * shot) for shot in range(200)))
    casts = fit_casts(Crops.concatenate([footage().crops, regulars]))

    here, there = cleaned(casts, crops_of((view(900, 1000), 9, START), (view(900, 1001), 2, START)))

    assert here @ there > 0.7


def test_a_picture_from_no_camera_still_finds_its_person():
    recorded = with_casts(footage())
    casts = fit_casts(recorded.crops)
    photos = crops_of(*((view(person, 5000), NO_CAMERA, START) for person in range(120)))

    nearest = (cleaned(casts, photos) @ cleaned(casts, recorded.crops).T).argmax(axis=1)

    assert recorded.people[nearest].tolist() == list(range(120))


def test_what_a_camera_saw_before_it_moved_is_not_given_its_present_cast():
    crops = with_casts(footage()).crops
    casts = replace(fit_casts(crops), moved={2: START + 3600})
    before, after, nowhere = cleaned(
        casts, crops_of((view(1), 2, START), (view(1), 2, START + 7200), (view(1), NO_CAMERA, START))
    )

    assert before @ nowhere == pytest.approx(1)
    assert after @ nowhere < 0.9


def test_with_no_sample_vectors_stay_as_they_are():
    crops = footage(people=3).crops

    assert np.array_equal(cleaned(Casts.measure(crops[:0], crops.ids[:, None], {}), crops), crops.vectors)
