"""Putting a backup in place without undoing erasures, holds, revocations or the audit log."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, select

from resight.domain.callers import SYSTEM
from resight.domain.errors import SetupError
from resight.domain.settings import Settings
from resight.gallery.backup import copy_tables
from resight.store.audit import append_entry, last_entry, read_entries
from resight.store.bulk import insert_rows
from resight.store.cases import delete_again
from resight.store.changes import change_state, has_state, read_state, take_numbers
from resight.store.crops import (
    count_crops,
    delete_crops,
    known_fingerprints,
    matching,
    read_crops,
    remember_erased,
)
from resight.store.database import Database, sqlite_url
from resight.store.folder import open_databases
from resight.store.models import network_keys
from resight.store.schema import migrate, revision
from resight.store.tables import audit_metadata, erased, held_crops, holds, keys, metadata, vectors
from resight.store.vectors import MAX_IDS, delete_some_vectors


@dataclass(frozen=True, slots=True)
class Restored:
    crops: int
    reapplied: bool
    erased: int = 0
    revoked: int = 0


def restore_backup(
    settings: Settings, file: Path, *, replace: bool, without_later_erasures: bool
) -> Restored:
    """Replace the gallery in one transaction. An audit log that exists is kept, and records the restore."""
    with (
        _working_copy(file) as (saved_gallery, saved_audit),
        open_databases(settings) as (gallery, audit),
        saved_gallery.write() as saved,
    ):
        with gallery.write() as live:
            same = has_state(live) and read_state(live).gallery_id == read_state(saved).gallery_id
            if (held := count_crops(live, matching())) and not same:
                raise SetupError("This database holds another gallery. Restore into an empty one.")
            if same and not replace:
                raise SetupError(
                    f"The gallery has {held} crops; any newer than the backup would be lost. Add --replace."
                )
            if not same and not without_later_erasures:
                raise SetupError(
                    "The gallery that this backup came from is not here, so erasures, holds and key revocations "
                    "made since cannot be reapplied. Add --without-later-erasures to go on, then repeat them."
                )
            if not same and _has_another_log(audit, saved_audit):
                raise SetupError(
                    "This database has an audit log of its own, so the backup's would be lost. "
                    "Restore into a new data folder or database."
                )
            later = (_reapply_erasures(live, saved), _reapply_revocations(live, saved)) if same else ()
            if same:
                _keep_later_holds(live, saved)
                _forget_heads_again(live, saved)
                delete_again(saved)
            _replace_tables(saved, live)
            done = Restored(count_crops(live, matching()), same, *later)
            with audit.write() as log, saved_audit.read() as saved_log:
                if not last_entry(log)[0]:
                    copy_tables(audit_metadata, saved_log, log)
                append_entry(
                    log, SYSTEM.name, "restore", None, json.dumps({"crops": done.crops, "reapplied": same})
                )
        gallery.scrub()
        return done


@contextmanager
def _working_copy(file: Path) -> Iterator[tuple[Database, Database]]:
    """The backup at this release's schema. The file itself is never changed."""
    with ExitStack() as stack:
        try:
            copy = shutil.copyfile(file, Path(stack.enter_context(tempfile.TemporaryDirectory()), file.name))
        except OSError as error:
            raise SetupError(
                f"No working copy of {file} could be made ({error}). TMPDIR chooses where."
            ) from error
        gallery = stack.enter_context(closing(Database(sqlite_url(copy), "gallery", logged=False)))
        audit = stack.enter_context(closing(Database(sqlite_url(copy), "audit", logged=False)))
        try:
            versioned = revision(gallery) and revision(audit)
        except SetupError as error:
            raise SetupError(str(error).replace(str(copy), str(file))) from error
        if not versioned:
            raise SetupError(f"{file} was not made by `resight backup`.")
        migrate(gallery, audit)
        yield gallery, audit


def _has_another_log(audit: Database, saved_audit: Database) -> bool:
    """Whether the log here has entries, and does not carry on from the backup's."""
    with audit.read() as log, saved_audit.read() as saved_log:
        number, digest = last_entry(saved_log)
        carries_on = [entry.hash for entry in read_entries(log, after=number - 1, limit=1)] == [digest]
        return bool(number and last_entry(log)[0] and not carries_on)


def _reapply_erasures(live: Connection, saved: Connection) -> int:
    count = 0
    for chunk in live.scalars(
        select(erased.c.fingerprint), execution_options={"yield_per": MAX_IDS}
    ).partitions(MAX_IDS):
        known = known_fingerprints(saved, chunk)
        if ids := [crop_id for crop_id in known.values() if crop_id]:
            delete_crops(saved, ids)
            count += len(ids)
        if unmarked := [fingerprint for fingerprint in chunk if known.get(fingerprint, 0) is not None]:
            remember_erased(saved, unmarked)
    return count


def _reapply_revocations(live: Connection, saved: Connection) -> int:
    still_valid = keys.update().where(keys.c.revoked_us.is_(None))
    return sum(
        saved.execute(
            still_valid.where(keys.c.sha256 == key.sha256).values(revoked_us=key.revoked_us)
        ).rowcount
        for key in live.execute(select(keys).where(keys.c.revoked_us.is_not(None))).all()
    )


def _keep_later_holds(live: Connection, saved: Connection) -> None:
    """Without them, retention would delete the evidence as soon as a server started."""
    known = set(saved.scalars(select(holds.c.id)))
    for hold in live.execute(select(holds)).all():
        if hold.id not in known:
            saved.execute(holds.insert().values(hold._asdict()))
            ids = live.scalars(select(held_crops.c.crop_id).filter_by(hold_id=hold.id)).all()
            kept = [{"crop_id": crop_id, "hold_id": hold.id} for crop_id in read_crops(saved, ids)]
            insert_rows(saved, held_crops, kept)


def _forget_heads_again(live: Connection, saved: Connection) -> None:
    """If the site holds no head embeddings now, bring none back. Long-term mode can always remake them."""
    if not live.scalar(
        select(vectors.c.crop_id).where(vectors.c.network_key.in_(network_keys(live, "head"))).limit(1)
    ):
        for key in network_keys(saved, "head"):
            while delete_some_vectors(saved, key):
                pass


def _replace_tables(saved: Connection, live: Connection) -> None:
    for table in reversed(metadata.sorted_tables):
        live.execute(table.delete())
    copy_tables(metadata, saved, live)
    # A replica that was left running, or an index kept elsewhere, must reload everything.
    number = take_numbers(live)[0]
    change_state(live, pruned_through=number, cameras_version=number)
