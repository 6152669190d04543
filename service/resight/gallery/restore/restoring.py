"""The steps of a restore."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from resight.domain.callers import SYSTEM
from resight.domain.errors import SetupError
from resight.domain.settings import Settings
from resight.gallery.backup import copy_tables
from resight.gallery.restore.files import has_whole_chain, put_in_place, set_aside, start_afresh, working_copy
from resight.gallery.restore.replay import Replay
from resight.gallery.restore.rescue import Rescue
from resight.gallery.restore.survey import Survey
from resight.gallery.restore.updating import Updates, update_backup
from resight.store.audit import append_entry, last_entry
from resight.store.database import Database
from resight.store.folder import claim_databases
from resight.store.tables import audit_metadata, metadata


@dataclass(slots=True)
class Restored:
    crops: int
    reapplied: bool
    """Whether the gallery or its log could tell all that was erased, held and revoked since the backup."""
    erased: int
    revoked: int
    rescued: int
    """Held crops that are newer than the backup."""
    altered: int
    """Those of them whose picture is damaged."""
    missing: int
    """Held crops that are known to be lost."""
    uncounted: bool
    """Whether holds on cameras and times may have covered more that are lost."""
    kept_gallery: Path | None = None
    """A copy of the damaged gallery, if it may have evidence that could not be read."""
    kept_log: Path | None = None
    """A copy of the damaged audit log, which the backup's has replaced."""


def restore_backup(
    settings: Settings, file: Path, *, replace: bool, without_later_erasures: bool
) -> Restored:
    """Replace the gallery whole or not at all. An audit log that can be read is kept, and records the restore."""
    with claim_databases(settings) as (gallery, audit), ExitStack() as stack:
        folder = gallery.file.resolve().parent if gallery.file else settings.data_dir
        copy, copy_log = stack.enter_context(working_copy(file, settings.data_dir, folder))
        found = Survey.take(gallery, audit, copy, replace=replace)
        # On PostgreSQL, the write keeps a replica that was left running from changing what is being rescued.
        with nullcontext() if gallery.file else gallery.write(patient=True) as live:
            with copy.write() as saved, _replays(found, audit, copy_log, saved) as replays:
                rescue = Rescue(gallery, saved, sound=found.sound) if found.same else None
                updates = update_backup(saved, rescue, replays)
                whole_log = found.log_carries_on and not replays[0].has_gap()
                done = _outcome(updates, rescue, whole_log=whole_log)
            _require_acceptable(done, updates, rescue, without_later_erasures=without_later_erasures)
            # A damaged index can hide rows without any error, so no rescue from damage counts as complete.
            if rescue and not rescue.sound and (updates.has_holds or not whole_log):
                done.kept_gallery = set_aside(gallery, file.parent)
            if not found.log_is_sound:
                done.kept_log = set_aside(audit, folder)
                start_afresh(audit)
            _record(audit, copy_log, done)
            if live:
                _replace_tables(copy, live)
        if gallery.file:
            copy_log.close()
            put_in_place(copy, gallery)
        return done


@contextmanager
def _replays(found: Survey, audit: Database, copy_log: Database, saved: Connection) -> Iterator[list[Replay]]:
    """The logs to follow. A backup copies its log after its gallery, so even its own can know more."""
    last = last_entry(saved)[0]
    own = [] if found.log_carries_on or not has_whole_chain(copy_log) else [Replay(saved, saved, last)]
    if found.log_carries_on or (found.same and found.log_entries):
        with audit.read() as log:
            yield [*own, Replay(log, saved, last if found.log_carries_on else None)]
    else:
        yield own


def _outcome(updates: Updates, rescue: Rescue | None, *, whole_log: bool) -> Restored:
    return Restored(
        updates.crops,
        reapplied=whole_log or (rescue is not None and rescue.sound),
        erased=updates.erased,
        revoked=updates.revoked,
        rescued=updates.rescued,
        altered=updates.altered,
        missing=updates.missing + updates.stranded,
        uncounted=updates.has_range_holds and not (rescue and rescue.complete),
    )


def _require_acceptable(
    done: Restored, updates: Updates, rescue: Rescue | None, *, without_later_erasures: bool
) -> None:
    if not (done.reapplied or without_later_erasures):
        raise SetupError(
            "Neither the gallery that this backup came from nor its audit log is here and whole, so erasures, "
            "holds and key revocations made since cannot be reapplied. Add --without-later-erasures to go on, "
            "then repeat them."
        )
    if updates.stranded and rescue and rescue.sound:
        raise SetupError(
            f"{updates.stranded} held crops are newer than the backup, and its model cannot embed them. "
            "Use a backup made since the model changed, or release their holds."
        )


def _record(audit: Database, copy_log: Database, done: Restored) -> None:
    details = {"crops": done.crops, "reapplied": done.reapplied, "rescued": done.rescued}
    with audit.write(patient=True) as log, copy_log.read() as saved_log:
        if not last_entry(log)[0]:
            # The gallery knew what a lost log had said, but a later restore cannot learn it from this one.
            had_entries = (
                copy_tables(audit_metadata, saved_log, log) or done.kept_log or done.erased or done.revoked
            )
            details["log_replaced"] = done.reapplied and bool(had_entries)
        append_entry(log, SYSTEM.name, "restore", None, json.dumps(details))


def _replace_tables(copy: Database, live: Connection) -> None:
    for table in reversed(metadata.sorted_tables):
        live.execute(table.delete())
    with copy.read() as saved:
        copy_tables(metadata, saved, live)
