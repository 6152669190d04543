"""What a restore finds in the backup's place, and whether the backup may go there."""

from dataclasses import dataclass
from typing import Self

from sqlalchemy import select

from resight.domain.errors import SetupError, Unavailable
from resight.gallery.restore.files import is_sound
from resight.store.audit import last_entry, read_entries
from resight.store.changes import read_state
from resight.store.crops import count_crops, matching
from resight.store.database import Database
from resight.store.schema import migrate
from resight.store.tables import state


@dataclass(frozen=True, slots=True)
class Survey:
    sound: bool
    same: bool
    """Whether it is the backup's gallery, or too damaged to say."""
    log_is_sound: bool
    log_entries: int
    log_carries_on: bool
    """Whether the log here begins with the backup's."""

    @classmethod
    def take(cls, gallery: Database, audit: Database, copy: Database, *, replace: bool) -> Self:
        """Migrate what is sound. Refuse to overwrite another gallery or log, or this one unasked."""
        sound, log_is_sound = is_sound(gallery), is_sound(audit)
        migrate(*(part for part, usable in ((gallery, sound), (audit, log_is_sound)) if usable))
        with copy.read() as saved:
            gallery_id, (number, digest) = read_state(saved).gallery_id, last_entry(saved)
        found_id, crops, entries, hashes = None, 0, 0, []
        try:
            with gallery.read() as live:
                found_id = live.scalar(select(state.c.gallery_id))
                crops = count_crops(live, matching())
        except Unavailable:
            if not gallery.file:
                raise
            sound = False
        if log_is_sound:
            with audit.read() as log:
                entries = last_entry(log)[0]
                hashes = [entry.hash for entry in read_entries(log, after=number - 1, limit=1)]
        same = found_id == gallery_id or not (sound or found_id)
        # A backup with an empty log has no hash to know it by.
        carries_on = hashes == [digest] if number else bool(entries) and found_id in (None, gallery_id)
        if not same and (crops or not sound):
            advice = "Move it away, and leave its audit log" if carries_on else "Restore into an empty one"
            raise SetupError(f"This database holds another gallery. {advice}.")
        if found_id != gallery_id and number and entries and not carries_on:
            raise SetupError(
                "This database has an audit log of its own, so the backup's would be lost. "
                "Restore into a new data folder or database."
            )
        if same and not replace:
            there = f"has {crops} crops" if sound else "is damaged"
            raise SetupError(
                f"The gallery {there}. Crops that are newer than the backup and not held would be lost. Add --replace."
            )
        return cls(sound, same, log_is_sound, entries, carries_on)
