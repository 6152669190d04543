"""Losses over a batch. All run in fp32, keep fixed shapes and never wait for the device."""

import torch
from torch import Tensor
from torch.nn import functional as F

from resight_training.augment import ORDERS


def cosines(first: Tensor, second: Tensor) -> Tensor:
    with torch.autocast(first.device.type, enabled=False):
        return F.normalize(first.float()) @ F.normalize(second.float()).T


def pair_masks(labels: Tensor) -> tuple[Tensor, Tensor]:
    """Which pairs of different crops show one person, and which show two."""
    same = labels[:, None] == labels
    return same & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device), ~same


def multi_similarity(similarities: Tensor, labels: Tensor) -> Tensor:
    """Wang et al., "Multi-Similarity Loss with General Pair Weighting", without its mining step."""

    def side(pairs: Tensor, scale: float) -> Tensor:
        logits = (scale * (similarities - 0.5)).masked_fill(~pairs, -1e4)
        return F.softplus(logits.logsumexp(1)).mean() / abs(scale)

    same, different = pair_masks(labels)
    return side(same, -2) + side(different, 40)


def hard_triplet(similarities: Tensor, labels: Tensor) -> Tensor:
    """Hermans et al., "In Defense of the Triplet Loss": each crop's hardest pairs, with a soft margin."""
    same, different = pair_masks(labels)
    furthest = similarities.masked_fill(~same, 1).min(1).values
    nearest = similarities.masked_fill(~different, -1).max(1).values
    return F.softplus(10 * (nearest - furthest)).mean()


def soft_labels(people: Tensor, orders: Tensor, count: int) -> Tensor:
    """The first paper's equations 2 to 6, over 6P classes numbered `order * P + person`."""
    classes = torch.arange(ORDERS * count, device=people.device)
    same_order = classes // count == orders[:, None]
    same_person = classes % count == people[:, None]
    return 0.7 * (same_order & same_person) + 0.2 / count * same_order + 0.1 / ORDERS * same_person


def distance(first: Tensor, second: Tensor) -> Tensor:
    """Euclidean distance between unit vectors, row by row."""
    return F.pairwise_distance(F.normalize(first.float()), F.normalize(second.float()))


def disentangling_contrast(content: Tensor, edge: Tensor, margin: float = 1) -> Tensor:
    """Equations 10 to 12, for originals followed by their shuffled copies: content apart, edges together."""
    return (F.relu(margin - distance(*content.chunk(2))) + distance(*edge.chunk(2))).mean()


def reconstruction(drawn: Tensor, pixels: Tensor) -> Tensor:
    """The L2 norm of equations 7 and 8, scaled to one pixel so that it does not depend on the image size."""
    return (drawn.float() - pixels).square().mean((1, 2, 3)).sqrt().mean()


def verification(similarities: Tensor, labels: Tensor, steepness: Tensor) -> Tensor:
    """The second paper's sigmoid, which says "different" past a Euclidean distance of 1; classes balanced."""
    logits = steepness * ((2 - 2 * similarities).clamp(min=1e-6).sqrt() - 1)
    same, different = pair_masks(labels)
    return (F.softplus(logits) * same).sum() / same.sum() + (F.softplus(-logits) * different).sum() / (
        different.sum()
    )


def imitation(student: Tensor, teacher: Tensor) -> Tensor:
    """Point where the teacher points, and rank the rest of the batch as it does."""
    across = cosines(student, teacher)
    own = torch.eye(len(across), dtype=torch.bool, device=across.device)
    guessed, taught = (
        (similarities * 16).masked_fill(own, -1e4).log_softmax(1)
        for similarities in (cosines(student, student), cosines(teacher, teacher))
    )
    ranking = F.kl_div(guessed, taught, log_target=True, reduction="batchmean")
    return 4 * (1 - across.diagonal()).mean() + ranking
