import numpy as np
import pytest

from resight.ranking.fit.published import fit_published
from resight.ranking.published import joint_score


def dense_histograms(people, cameras, seconds, bins):
    """The published method, written the slow and plain way."""
    counts = np.zeros((cameras.max() + 1, cameras.max() + 1, bins))
    for person in set(people):
        means = {
            c: seconds[(people == person) & (cameras == c)].mean() for c in set(cameras[people == person])
        }
        for first, earlier in means.items():
            for second, later in means.items():
                if later > earlier:
                    counts[first, second, int((later - earlier) // 4)] += 1
    apart = np.arange(bins) - np.arange(bins)[:, None]
    smoothed = counts @ (np.exp(-(apart**2) / (2 * 50**2)) * (abs(apart) <= 150))
    return smoothed / np.maximum(smoothed.sum(axis=2, keepdims=True), 1e-12)


def test_it_equals_the_dense_histogram_with_one_mean_time_for_each_person_and_camera():
    random = np.random.default_rng(0)
    people, cameras, seconds = (
        random.integers(30, size=400),
        random.integers(1, 5, 400),
        random.uniform(0, 2000, 400),
    )
    expected = dense_histograms(people, cameras, seconds, bins=800)

    found = fit_published(people, cameras, seconds).probability(2, 1000, cameras, seconds)

    bins = (abs(seconds - 1000) // 4).astype(int)
    assert found == pytest.approx(
        np.where(seconds > 1000, expected[2, cameras, bins], expected[cameras, 2, bins])
    )
    assert found[cameras != 2].max() > 0
    assert not found[cameras == 2].any()


def test_a_gap_of_months_and_a_thousandth_camera_work():
    half_a_year = 183 * 86_400
    topology = fit_published(np.array([1, 1]), np.array([9, 1000]), np.array([0.0, half_a_year]))

    found = topology.probability(9, 0, np.array([1000, 1000, 77]), np.array([half_a_year, 1e11, half_a_year]))

    assert found == pytest.approx([1 / (50 * np.sqrt(2 * np.pi)), 0, 0], rel=0.01)


def test_the_joint_score_is_the_papers_product_of_logistics():
    [score] = joint_score(np.array([0.6]), np.array([0.01]))

    assert score == pytest.approx(1 / (1 + np.exp(-3)) / (1 + 2 * np.exp(-0.05)))
