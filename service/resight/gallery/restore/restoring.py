"""The steps of a restore."""

import json
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from resight.domain.callers import SYSTEM
from resight.domain.errors import SetupError
from resight.domain.settings import Settings
from resight.gallery.backup import copy_tables
from resight.gallery.restore.files import put_in_place, set_aside, start_afresh, working_copy
from resight.gallery.restore.replay import Replay
from resight.gallery.restore.rescue import Rescue
from resight.gallery.restore.survey import Survey
from resight.gallery.restore.updating import update_backup
from resight.store.audit import append_entry, last_entry
from resight.store.changes import change_state, take_numbers
from resight.store.crops import count_crops, matching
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
    """Held crops that were lost with the gallery."""
    kept_gallery: Path | None = None
    """A copy of the damaged gallery, if it may have evidence that could not be read."""
    kept_log: Path | None = None
    """A copy of the damaged audit log, which the backup's has replaced."""


def restore_backup(
    settings: Settings, file: Path, *, replace: bool, without_later_erasures: bool
) -> Restored:
    """Replace the gallery whole or not at all. An audit log that can be read is kept, and records the restore."""
    with claim_databases(settings) as (gallery, audit), ExitStack() as stack:
        folder = gallery.file.parent if gallery.file else settings.data_dir
        copy, copy_log = stack.enter_context(working_copy(file, settings.data_dir, folder))
        found = Survey.take(gallery, audit, copy, replace=replace)
        # The write keeps any replica that was left running from changing what is being rescued.
        with gallery.write(patient=True) if found.sound else nullcontext() as live:
            done, in_doubt = _prepare(
                gallery, audit, copy, found, without_later_erasures=without_later_erasures
            )
            if in_doubt and not found.sound:
                done.kept_gallery = set_aside(gallery, file.parent)
            if not found.log_is_sound:
                done.kept_log = set_aside(audit, folder)
                start_afresh(audit)
            _record(audit, copy_log, done)
            if live:
                _replace_tables(copy, live)
        if found.sound:
            gallery.scrub()
        else:
            copy_log.close()
            put_in_place(copy, gallery)
        return done


def _prepare(
    gallery: Database, audit: Database, copy: Database, found: Survey, *, without_later_erasures: bool
) -> tuple[Restored, bool]:
    """Update the working copy. Also say whether the gallery may have evidence that is not in it."""
    with copy.write() as saved, ExitStack() as stack:
        # A backup copies its log after its gallery, so even its own log can know more.
        replays = [] if found.log_carries_on else [Replay(saved, saved, None)]
        if found.log_carries_on or (found.same and found.log_entries):
            after = last_entry(saved)[0] if found.log_carries_on else None
            replays.append(Replay(stack.enter_context(audit.read()), saved, after))
        whole_gallery = found.same and found.sound
        reapplied = whole_gallery or (found.log_carries_on and not replays[0].has_gap())
        if not (reapplied or without_later_erasures):
            raise SetupError(
                "Neither the gallery that this backup came from nor its audit log is here and whole, so erasures, "
                "holds and key revocations made since cannot be reapplied. Add --without-later-erasures to go on, "
                "then repeat them."
            )
        rescue = Rescue(gallery, saved, sound=found.sound) if found.same else None
        updates = update_backup(saved, rescue, replays)
        if updates.stranded and found.sound:
            raise SetupError(
                f"{updates.stranded} held crops are newer than the backup, and its model cannot embed them. "
                "Use a backup made since the model changed, or release their holds."
            )
        # A replica that was left running, or an index kept elsewhere, must reload everything.
        number = take_numbers(saved)[0]
        change_state(saved, pruned_through=number, cameras_version=number)
        missing = 0 if whole_gallery else updates.missing + updates.stranded
        hidden = rescue is not None and not rescue.complete and (updates.has_holds or not reapplied)
        crops = count_crops(saved, matching())
        return Restored(
            crops, reapplied, updates.erased, updates.revoked, updates.rescued, updates.altered, missing
        ), hidden or missing > 0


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
