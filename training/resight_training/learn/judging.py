"""Which network a round leaves the gallery with."""

from resight.client import Client
from resight.embedding.bundle import Bundle
from resight.evaluation.comparing import compare, verdict
from resight.schemas.learning import COMPARED_CROPS, Footage
from resight.sources.footage import only
from resight_training.learn.shelf import Decision

HELD_BACK = 0.25


def split(footage: Footage) -> tuple[Footage, Footage]:
    """Return footage to train on, and the latest visits, whole, to judge by."""
    count = min(int(HELD_BACK * len(footage.crops)), COMPARED_CROPS)
    latest = {crop.visit for crop in footage.crops[len(footage.crops) - count :]}
    cut = footage.crops[len(footage.crops) - count].seconds if count else 0
    # A visit that spans the cut goes to neither.
    training = only(footage, (crop.visit not in latest and crop.seconds < cut for crop in footage.crops))
    earlier = {crop.visit for crop in footage.crops if crop.seconds < cut}
    return training, only(footage, (crop.visit not in earlier for crop in footage.crops))


def judge(client: Client, candidate: Bundle, rival: Bundle, exam: Footage, case: str | None) -> Decision:
    """The candidate must be clearly better on footage that neither has seen."""
    scores = compare(client, [rival, candidate], exam, case).scores
    outcome = verdict(own := scores[1])
    reason = f"{candidate.id} beside {rival.id}: {own.gain:+.1f} ± {own.gain_margin:.1f} points, {outcome}."
    return Decision(winner="round/candidate" if outcome == "better" else None, reason=reason, scores=scores)
