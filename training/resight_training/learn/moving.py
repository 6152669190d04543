"""Moving the gallery to another network, and back."""

import time
from collections.abc import Callable

from resight.client import Client
from resight.domain.errors import Conflict
from resight.embedding.bundle import Bundle
from resight.schemas.learning import NewReport
from resight_training.learn.lineage import find_base, has_lost_crops
from resight_training.learn.schedule import next_number
from resight_training.learn.shelf import Shelf


def await_move(client: Client, target: Bundle, progress: Callable[[str], None]) -> None:
    """Return once the gallery is served with the target, or raise Conflict."""
    while (status := client.reindex_status()).target == target.id:
        if status.without_image:
            # Ingest would go on embedding with both networks for a switch that cannot come.
            client.call_off_reindex()
            raise Conflict(
                f"{status.without_image} crops came without an image, so the move to {target.id} was called off."
            )
        progress(f"{status.crops - status.remaining} of {status.crops} crops are embedded with {target.id}.")
        time.sleep(min(0.5 + status.crops / 5000, 60))
    if status.model != target.id:
        raise Conflict(f"The move to {target.id} was called off.")


def go_back(client: Client, shelf: Shelf, named_base: Bundle | None, case: str) -> str:
    """Return to the network before the last switch, or to the base if that one learnt from crops that are gone."""
    serving, target = client.bundle(), shelf.bundle("previous")
    if shelf.last_move() != serving.id:
        raise Conflict(
            f"No worker in {shelf.folder} moved the gallery to {serving.id}. Name a network with `resight reindex`."
        )
    if target is None or has_lost_crops(client, target):
        target = find_base(serving, shelf, named_base)
    if target.id == serving.id:
        raise Conflict(
            f"The gallery is served with {serving.id}, and there is no earlier network in {shelf.folder}."
        )
    if stranded := client.traffic().without_image:
        raise Conflict(f"{stranded} crops have no image, so {target.id} cannot embed them. Erase them first.")
    client.start_reindex(target)
    await_move(client, target, lambda _: None)
    shelf.record_move(target.id, None)
    rounds, message = client.learning_status().rounds, f"Went back from {serving.id} to {target.id}."
    client.report_learning(
        NewReport(round=next_number(rounds), state="went_back", message=message, case=case)
    )
    return message
