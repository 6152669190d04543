from random import Random

from tests.support.crops import START
from tests.support.site import probe, sighting, store, view

from resight.client import Probe


def test_hundreds_of_frames_of_one_track_are_one_row_and_the_page_still_fills(empty):
    frames = [sighting(view(1, shot, 0.3), "lobby", shot / 2, track_id=7) for shot in range(900)]
    Random(0).shuffle(shuffled := list(range(900)))
    ids = dict(zip(shuffled, store(empty, *(frames[shot] for shot in shuffled)), strict=True))
    store(empty, *(sighting(view(person), "lobby", 5 * person, track_id=person) for person in range(10, 40)))

    matches = empty.query(probe(view(1)), group_by="visit", top_k=10).matches

    visit = matches[0].visit
    assert visit.crop_ids == [ids[shot] for shot in range(900)]
    assert (visit.first_seen.timestamp(), visit.last_seen.timestamp()) == (START, START + 449.5)
    assert [match.visit.crop_ids for match in matches[1:]] == [[match.crop_id] for match in matches[1:]]
    assert [match.rank for match in matches] == list(range(1, 11))


def test_a_visit_is_listed_whole_but_without_the_probe(empty):
    ids = store(empty, *(sighting(view(1, shot, 0.3), "lobby", 10 * shot) for shot in range(6)))

    [match] = empty.query(Probe(crop_id=ids[0]), group_by="visit", since=START + 45).matches

    assert (match.crop_id, match.visit.crop_ids) == (ids[5], ids[1:])


def test_a_reused_track_id_gives_separate_visits(empty):
    store(
        empty, *(sighting(view(1, seconds), "lobby", seconds, track_id=1) for seconds in (0, 1, 3600, 3601))
    )

    matches = empty.query(probe(view(1)), group_by="visit", order="newest").matches

    assert [match.visit.first_seen.timestamp() - START for match in matches] == [3600, 0]
