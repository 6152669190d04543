from pathlib import Path

import numpy as np
import pytest

from resight.domain.errors import InvalidInput
from resight.evaluation.layouts import Sample
from resight.evaluation.protocols import Trial
from resight.evaluation.scoring import score_rankings, score_similarities


def samples(*labels):
    return tuple(Sample(Path(), int(person), camera) for person, camera in labels)


GALLERY = samples("1a", "2b", "1b", "2a", "1c")
TRIAL = Trial("standard", samples("1a"), GALLERY)


def test_the_querys_own_camera_counts_neither_way():
    scores = score_similarities(TRIAL, np.array([[0.9, 0.8, 0.7, 0.6, 0.5]]))

    assert scores.cmc[:3] == (0, 100, 100)
    assert scores.mean_ap == pytest.approx(100 * (1 / 2 + 2 / 4) / 2)


@pytest.mark.parametrize(("ranking", "rank1", "mean_ap"), [([2, 1], 100, 50), ([1], 0, 0), ([], 0, 0)])
def test_answers_beyond_a_truncated_list_count_as_missed(ranking, rank1, mean_ap):
    scores = score_rankings(TRIAL, [ranking])

    assert (scores.rank1, scores.cmc[-1], scores.mean_ap) == (rank1, rank1, mean_ap)


def test_a_query_with_no_right_answer_is_left_out():
    scores = score_rankings(Trial("standard", samples("1a", "9a"), GALLERY), [[2, 4], [0]])

    assert (scores.queries, scores.rank1, scores.mean_ap) == (1, 100, 100)


def test_a_trial_with_nothing_to_find_is_refused():
    with pytest.raises(InvalidInput, match="no query has a match"):
        score_rankings(Trial("standard", samples("9a"), GALLERY), [[0]])
