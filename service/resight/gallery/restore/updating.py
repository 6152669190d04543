"""Bringing a backup up to date with what must outlast a restore."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, exists, func, select

from resight.gallery.restore.evidence import count_altered, embed_again
from resight.gallery.restore.replay import Replay
from resight.gallery.restore.rescue import Rescue
from resight.store.cases import delete_again, find_case
from resight.store.changes import skip_numbers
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
    """Crops that a hold names, and that neither the backup nor the gallery could give."""
    stranded: int = 0
    """Rescued crops that have no image, and no vector of the backup's model."""
    has_holds: bool = False


def update_backup(saved: Connection, rescue: Rescue | None, replays: Sequence[Replay]) -> Updates:
    """Holds come before the log's erasures, which have the last word."""
    done = Updates()
    saved.execute(open_erasures.delete())
    if rescue:
        rescue.take_clock()
        done.erased += rescue.erase_marked()
        done.revoked += rescue.revoke_keys()
    for replay in replays:
        replay.correct_clocks()
        replay.mark_cases_and_probes(rescue.cases_and_probes() if rescue else set())
        done.revoked += replay.revoke_keys()
    delete_again(saved)
    if rescue:
        rescue.take_holds({hold_id for replay in replays for hold_id in replay.released})
    for replay in replays:
        if (missing := replay.place_holds()) and rescue:
            rescue.take_crops(list(missing))
            missing = replay.place_holds()
        done.missing = max(done.missing, len(missing))
    for replay in replays:
        done.erased += replay.erase_crops(rescue.survivors if rescue else lambda _: set())
        replay.forget_heads()
    if rescue:
        rescue.forget_heads()
        done.rescued, done.stranded = len(rescue.copied), embed_again(saved, rescue.copied)
        done.altered = count_altered(saved, rescue.copied)
    for reference in saved.scalars(select(holds.c.case_name).where(holds.c.follows_case)).all():
        if case := find_case(saved, reference=reference):
            extend_case_holds(saved, case)
    skip_numbers(saved, saved.scalar(select(func.max(crops.c.id))) or 0)
    done.has_holds = bool(saved.scalar(select(exists().select_from(holds))))
    return done
