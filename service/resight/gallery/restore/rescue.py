"""Taking from the gallery that is being replaced what a restore must not undo. It may be damaged."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import Connection, Row, exc, func, select, true

from resight.domain.errors import Unavailable
from resight.gallery.restore.evidence import copy_case, copy_crops, copy_rows, copy_vectors, held_cases
from resight.store.changes import read_state, skip_numbers
from resight.store.crops import erase_marked, existing_ids, matching, next_matching
from resight.store.database import Database
from resight.store.holds import is_held
from resight.store.models import network_keys
from resight.store.running_time import read_running_time, write_running_time
from resight.store.tables import cases, crops, erased, held_crops, holds, keys, probes, vectors
from resight.store.vectors import MAX_IDS, delete_heads

T = TypeVar("T")

_CROPS_AT_ONCE = 256


class Rescue:
    def __init__(self, gallery: Database, saved: Connection, *, sound: bool) -> None:
        self._gallery, self._saved = gallery, saved
        self.sound = sound
        """False once any damage has shown."""
        self.complete = True
        """False once damage has hidden something that a hold may keep."""
        self.copied: list[int] = []
        self.unreadable: set[int] = set()

    def take_clock(self) -> None:
        self._attempt(lambda live: skip_numbers(self._saved, read_state(live).sequence))
        self._attempt(lambda live: write_running_time(self._saved, read_running_time(live)))

    def erase_marked(self) -> int:
        def erase(live: Connection) -> int:
            marks = live.scalars(select(erased.c.fingerprint), execution_options={"yield_per": MAX_IDS})
            return sum(erase_marked(self._saved, chunk) for chunk in marks.partitions(MAX_IDS))

        return self._attempt(erase) or 0

    def revoke_keys(self) -> int:
        def revoke(live: Connection) -> int:
            still_valid = keys.update().where(keys.c.revoked_us.is_(None))
            revoked = live.execute(select(keys).where(keys.c.revoked_us.is_not(None))).all()
            updates = (
                still_valid.filter_by(sha256=key.sha256).values(revoked_us=key.revoked_us) for key in revoked
            )
            return sum(self._saved.execute(update).rowcount for update in updates)

        return self._attempt(revoke) or 0

    def forget_heads(self) -> None:
        """If the site holds no head embeddings now, bring none back. Long-term mode can always remake them."""

        def forget(live: Connection) -> None:
            heads = select(vectors.c.crop_id).where(vectors.c.network_key.in_(network_keys(live, "head")))
            if not live.scalar(heads.limit(1)):
                delete_heads(self._saved)

        self._attempt(forget)

    def take_holds(self, released: Collection[int]) -> None:
        """With the crops that they keep."""
        saved = self._saved
        self._needed(partial(copy_rows, saved=saved, table=holds, where=holds.c.id.not_in(released)))
        # The newer crops come first, so that damage among the older ones hides none of them.
        newest = saved.scalar(select(func.max(crops.c.id))) or 0
        self._take_held(newest, None)
        self._take_held(0, newest)
        in_force = held_crops.c.hold_id.in_(saved.scalars(select(holds.c.id)).all())
        self._needed(partial(copy_rows, saved=saved, table=held_crops, where=in_force))

    def take_cases(self, *, knows_all: bool) -> None:
        """Those that holds touch. `knows_all` says that the gallery grew from this backup."""
        saved = self._saved
        named = cases.c.reference.in_(saved.scalars(select(holds.c.case_name)).all())
        by_name = self._needed(lambda live: live.scalars(select(cases.c.id).where(named)).all())
        for case_id in {*(by_name or ()), *(self._needed(held_cases) or ())}:
            self._needed(partial(copy_case, saved=saved, case_id=case_id, knows_all=knows_all))

    def take_crops(self, ids: Sequence[int]) -> None:
        """Copy those that the backup lacks and that can be read."""
        ids = sorted(set(ids) - existing_ids(self._saved, ids))
        for start in range(0, len(ids), _CROPS_AT_ONCE):
            self._copy(ids[start : start + _CROPS_AT_ONCE])

    def take_ranges(self) -> None:
        """Look for the crops of the backup's holds through an index, in case damage hid them from the scan."""

        def find(live: Connection, hold: Row[Any]) -> Sequence[int]:
            during = matching(camera_ids=hold.cameras, since_us=hold.since_us, until_us=hold.until_us)
            return live.scalars(select(crops.c.id).where(during)).all()

        for hold in () if self.sound else self._saved.execute(select(holds).where(~holds.c.by_id)).all():
            self.take_crops(self._needed(partial(find, hold=hold)) or ())

    def cases_and_probes(self) -> set[int]:
        """The ids of those that surely were not deleted."""
        return self._surely(
            lambda live: {*live.scalars(select(cases.c.id)), *live.scalars(select(probes.c.id))}
        )

    def still_has(self, ids: Sequence[int]) -> set[int]:
        """Those of the crops that surely were not deleted."""
        return self._surely(partial(existing_ids, ids=ids))

    def _surely(self, read: Callable[[Connection], set[int]]) -> set[int]:
        return (self._attempt(read) if self.sound else None) or set()

    def _take_held(self, after: int, through: int | None) -> None:
        def find(live: Connection) -> tuple[list[int], int | None]:
            within = true() if through is None else crops.c.id <= through
            return next_matching(live, within & is_held(live), after, MAX_IDS)

        while (through is None or after < through) and (found := self._needed(find)) and found[1]:
            self.take_crops(found[0])
            after = found[1]

    def _copy(self, ids: Sequence[int]) -> None:
        copy = partial(copy_crops, saved=self._saved, ids=ids)
        if (copied := self._attempt(copy) if len(ids) > 1 else self._needed(copy)) is not None:
            self.copied += copied
            # A crop whose vectors cannot be read is embedded again.
            self._attempt(partial(copy_vectors, saved=self._saved, ids=copied))
        elif half := len(ids) // 2:
            self._copy(ids[:half])
            self._copy(ids[half:])
        else:
            self.unreadable.update(ids)

    def _needed(self, step: Callable[[Connection], T]) -> T | None:
        result = self._attempt(lambda live: [step(live)])
        self.complete &= result is not None
        return result[0] if result else None

    def _attempt(self, step: Callable[[Connection], T]) -> T | None:
        """Return None, with nothing of the step kept, if damage stops it."""
        try:
            with self._saved.begin_nested(), self._gallery.read() as live:
                return step(live)
        except (Unavailable, exc.SQLAlchemyError, ValueError, TypeError):
            if not self._gallery.file:
                raise
            self.sound = False
            return None
