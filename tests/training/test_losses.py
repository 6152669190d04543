from itertools import permutations

import pytest
import torch

from resight_training import augment, losses


def test_the_six_orders_are_every_permutation_with_rgb_first():
    pixels = torch.arange(3.0).view(1, 3, 1, 1).repeat(6, 1, 2, 2)

    shuffled = augment.shuffle_channels(pixels, torch.arange(6))[:, :, 0, 0].int().tolist()

    assert shuffled[0] == [0, 1, 2]
    assert set(map(tuple, shuffled)) == set(permutations(range(3)))


def test_soft_labels_give_seven_two_and_one_tenths_to_identity_order_and_person():
    labels = losses.soft_labels(torch.tensor([3]), torch.tensor([2]), 10).view(6, 10)

    assert labels.sum() == pytest.approx(1)
    assert labels[2, 3] == pytest.approx(0.7 + 0.2 / 10 + 0.1 / 6)
    assert labels[2, 4] == pytest.approx(0.2 / 10)
    assert labels[0, 3] == pytest.approx(0.1 / 6)
    assert labels[0, 4] == 0


def test_content_is_pushed_apart_by_a_margin_and_edges_are_pulled_together():
    alike, apart = torch.ones(2, 2), torch.eye(2)

    assert losses.disentangling_contrast(apart, alike) == pytest.approx(0, abs=1e-4)
    assert losses.disentangling_contrast(alike, alike) == pytest.approx(1, abs=1e-4)
    assert losses.disentangling_contrast(apart, apart) == pytest.approx(2**0.5, abs=1e-4)


def test_verification_is_undecided_at_a_distance_of_one():
    at_one = torch.full((4, 4), 0.5)

    loss = losses.verification(at_one, torch.tensor([0, 0, 1, 1]), torch.tensor(8.0))

    assert loss == pytest.approx(-2 * torch.tensor(0.5).log())
