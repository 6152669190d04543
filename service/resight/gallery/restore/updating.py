"""Bringing a backup up to date with what must outlast a restore."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from resight.domain.times import DAY_US, HOUR_US, now, to_micros
from resight.gallery.restore.evidence import count_altered, embed_again
from resight.gallery.restore.replay import Replay
from resight.gallery.restore.rescue import Rescue
from resight.store.cases import delete_again, find_case
from resight.store.changes import change_state, read_state, skip_numbers, take_numbers
from resight.store.crops import count_crops, matching
from resight.store.holds import extend_case_holds
from resight.store.tables import crops, holds, open_erasures


@dataclass(slots=True)
class Updates:
    erased: int = 0
    revoked: int = 0
    rescued: int = 0
    """Held crops that the backup did not have."""
    altered: int = 0
    """Those of them whose picture no longer has its hash."""
    missing: int = 0
    """Held crops that neither the backup nor the gallery could give."""
    stranded: int = 0
    """Rescued crops that have no image, and no vector of the backup's model."""
    has_holds: bool = False
    has_range_holds: bool = False
    crops: int = 0


def update_backup(saved: Connection, rescue: Rescue | None, replays: Sequence[Replay]) -> Updates:
    """Holds come before the log's erasures, which have the last word."""
    done = Updates()
    saved.execute(open_erasures.delete())
    for replay in replays:
        replay.release_holds()
    if rescue:
        rescue.take_clock()
        done.erased += rescue.erase_marked()
        done.revoked += rescue.revoke_keys()
    for replay in replays:
        replay.correct_clocks()
        replay.mark_cases_and_probes(rescue.cases_and_probes() if rescue else set())
        done.revoked += replay.revoke_keys()
    delete_again(saved)
    done.missing = len(_hold(rescue, replays))
    for replay in replays:
        done.erased += replay.erase_crops(rescue.still_has if rescue else lambda _: set())
        replay.forget_heads()
    if rescue:
        rescue.forget_heads()
        done.rescued, done.stranded = len(rescue.copied), embed_again(saved, rescue.copied)
        done.altered = count_altered(saved, rescue.copied)
    for reference in saved.scalars(select(holds.c.case_name).where(holds.c.follows_case)).all():
        if case := find_case(saved, reference=reference):
            extend_case_holds(saved, case)
    _renumber(saved)
    kinds = set(saved.scalars(select(holds.c.by_id)))
    done.has_holds, done.has_range_holds, done.crops = (
        bool(kinds),
        False in kinds,
        count_crops(saved, matching()),
    )
    return done


def _hold(rescue: Rescue | None, replays: Sequence[Replay]) -> set[int]:
    """Put every hold in place with what it keeps, and return the ids of held crops that are lost."""
    if not rescue:
        return {crop_id for replay in replays for crop_id in replay.place_holds()}
    released = {hold_id for replay in replays for hold_id in replay.released}
    rescue.take_holds(released)
    rescue.take_crops([crop_id for replay in replays for crop_id in replay.place_holds()])
    rescue.take_ranges()
    rescue.take_cases(knows_all=any(replay.shows_no_restore() for replay in replays))
    return rescue.unreadable.union(*(replay.place_holds() for replay in replays))


def _renumber(saved: Connection) -> None:
    skip_numbers(saved, saved.scalar(select(func.max(crops.c.id))) or 0)
    # A wrong clock can leave the sequence ahead of the right one, which then no longer keeps numbers apart.
    if (sequence := read_state(saved).sequence) > to_micros(now()) + HOUR_US:
        skip_numbers(saved, sequence + HOUR_US + secrets.randbelow(DAY_US))
    # A replica that was left running, or an index kept elsewhere, must reload everything.
    number = take_numbers(saved)[0]
    change_state(saved, pruned_through=number, cameras_version=number)
