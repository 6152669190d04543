import numpy as np
from tests.support.site import crops_of, footage, look, view

from resight.ranking.fit.site import fit_site
from resight.ranking.scale import Scale
from resight.schemas.learning import Review
from resight_training.adapt.links import NOBODY, join_links, link_visits

SITE = fit_site([footage(people=300).crops])
SCALE = Scale(0, 0.8, 0.1)
WALK = 45


def links_of(rows, travel=SITE.travel):
    return sorted(sorted(link) for link in link_visits(crops_of(*rows), SCALE, travel).tolist())


def test_time_tells_apart_people_in_one_uniform():
    rows = [(look(0), 1 + leg, 600 * guard + WALK * leg) for guard in range(6) for leg in (0, 1)]

    assert links_of(rows) == [[visit, visit + 1] for visit in range(0, 12, 2)]
    assert links_of(rows, travel=None) == []


def test_a_crowd_in_uniform_that_time_cannot_tell_apart_is_left_unlinked():
    assert (
        links_of([(look(0), 1 + leg, guard / 10 + WALK * leg) for guard in range(6) for leg in (0, 1)]) == []
    )


def test_people_who_never_cross_are_not_linked_to_strangers_at_the_right_time():
    rows = [(view(2 * pair + leg), 1 + leg, 600 * pair + WALK * leg) for pair in range(20) for leg in (0, 1)]

    assert links_of(rows) == []


def test_junk_that_looks_alike_at_unlikely_times_is_not_linked():
    rows = [(view(0, shot), 1 + shot % 2, 1000 * shot) for shot in range(20)]

    assert links_of(rows) == []


def test_only_people_seen_by_two_cameras_are_numbered():
    people = join_links(
        np.array([1, 2, 3, 1, 1]),
        np.array([[0, 1], [1, 2]]),
        [Review(visit=v, person=0, confirmed=True) for v in (3, 4)],
    )

    assert people.tolist() == [0, 0, 0, NOBODY, NOBODY]


def test_a_case_joins_what_it_confirms_and_keeps_apart_what_it_rejects():
    verdicts = {0: True, 1: True, 2: False}
    reviews = [Review(visit=visit, person=0, confirmed=confirmed) for visit, confirmed in verdicts.items()]

    assert join_links(np.array([1, 2, 3, 1]), np.array([[2, 3], [1, 3]]), reviews).tolist() == [0, 0, 1, 1]


def test_a_chain_of_links_does_not_make_one_person_of_a_crowd():
    chain = np.column_stack([np.arange(99), np.arange(1, 100)])

    assert np.bincount(join_links(np.arange(100) % 2, chain)).max() <= 16
