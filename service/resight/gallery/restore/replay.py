"""Doing again, in a backup, what an audit log says was done. Each step is safe for entries that it already reflects."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from resight.domain.times import parse_time, to_micros
from resight.store.bulk import insert_missing
from resight.store.cameras import camera_keys
from resight.store.cases import mark_of
from resight.store.changes import skip_numbers
from resight.store.clocks import Correction, correct_clock
from resight.store.crops import erase_marked, existing_ids, matching, read_crops, remember_erased
from resight.store.holds import delete_hold, hold_crops, is_held
from resight.store.tables import audit, cases, crops, holds, keys
from resight.store.vectors import MAX_IDS, delete_heads


class Entry(NamedTuple):
    number: int
    at_us: int
    actor: str
    action: str
    case: str | None
    details: dict[str, Any]

    def ids(self, name: str) -> list[int]:
        return [int(one) for one in self.details.get(name, ())]

    def time_us(self, name: str) -> int | None:
        return to_micros(parse_time(text, None)) if (text := self.details.get(name)) else None


class Replay:
    def __init__(self, log: Connection, saved: Connection, after: int | None) -> None:
        """`after` is the number of the backup's last entry, if this log carries on from there."""
        self._log, self._saved, self._after = log, saved, after
        self._placed: dict[int, Entry] = {}
        self._held: dict[int, list[int]] = defaultdict(list)
        self._last_held: dict[int, int] = {}
        self._held_in_backup: set[int] = set()
        self._not_done: set[int] = set()
        self._not_done = {number for entry in self._entries("not_done") for number in entry.ids("entries")}
        self.released: set[int] = set()
        for entry in self._entries("place_hold", "extend_hold", "release_hold"):
            hold_id = entry.details["id"]
            if entry.action == "release_hold":
                self.released.add(hold_id)
            elif entry.action == "place_hold":
                self._placed[hold_id] = entry
            self._held[hold_id] += (ids := entry.ids("crop_ids"))
            self._last_held |= dict.fromkeys(ids, entry.number)

    def has_gap(self) -> bool:
        """Whether entries since the backup were lost with a damaged log."""
        return any(entry.details.get("log_replaced") for entry in self._later("restore"))

    def shows_no_restore(self) -> bool:
        """Whether the log runs on from the backup with no other restore since."""
        return self._log is not self._saved and self._after is not None and not any(self._later("restore"))

    def release_holds(self) -> None:
        """Call it first. It also notes what the backup holds although an earlier entry says that it was erased."""
        for hold_id in self.released:
            delete_hold(self._saved, hold_id)
        for entry in takewhile(lambda entry: entry.number <= (self._after or 0), self._entries("erase")):
            self._held_in_backup |= existing_ids(self._saved, entry.ids("crop_ids"), is_held(self._saved))

    def correct_clocks(self) -> None:
        """A hold on a range may cover crops only by their corrected times."""
        for entry in self._later("correct_clock"):
            for key in camera_keys(self._saved, [entry.details["camera_id"]]).values():
                offset_us = round(entry.details["offset_seconds"] * 1e6)
                correct_clock(
                    self._saved, Correction(key, entry.time_us("since"), entry.time_us("until"), offset_us)
                )

    def mark_cases_and_probes(self, spared: set[int]) -> None:
        for entry in self._entries("erase", "delete_case"):
            ids = [int(entry.details["id"])] if entry.action == "delete_case" else entry.ids("probe_ids")
            remember_erased(self._saved, [mark_of(one) for one in ids if one not in spared])

    def place_holds(self) -> set[int]:
        """Return the crops that they name and that are not there."""
        missing: set[int] = set()
        for hold_id, entry in self._placed.items():
            if hold_id not in self.released:
                self._place(hold_id, entry)
                present = existing_ids(self._saved, self._held[hold_id])
                hold_crops(self._saved, hold_id, present)
                missing |= set(self._held[hold_id]) - present
        return missing

    def erase_crops(self, still_there: Callable[[Sequence[int]], set[int]]) -> int:
        """An erasure can be logged and then be cut short. A crop that was held afterwards shows that it was."""
        count = 0
        for entry in self._entries("erase"):
            ids = entry.ids("crop_ids")
            spared = {one for one in ids if self._last_held.get(one, 0) > entry.number}
            if entry.number <= (self._after or 0):
                spared |= self._held_in_backup
            spared |= existing_ids(self._saved, list(still_there(ids)), is_held(self._saved))
            if "marks" in entry.details:
                marks = dict(zip(ids, map(bytes.fromhex, entry.details["marks"]), strict=True))
            else:
                marks = {crop_id: row.fingerprint for crop_id, row in read_crops(self._saved, ids).items()}
            count += erase_marked(
                self._saved, [mark for crop_id, mark in marks.items() if crop_id not in spared]
            )
        return count + self._erase_ranges(still_there)

    def revoke_keys(self) -> int:
        """A restore can lose a key and so free its name. A key made with it since stays valid."""
        revoked: dict[str, int] = {}
        made_again = set()
        for entry in self._entries("create_key", "revoke_key"):
            if entry.action == "revoke_key":
                revoked[name := entry.details["name"]] = entry.at_us
                made_again.discard(name)
            else:
                made_again.add(entry.details["name"])
        count = 0
        for name, at_us in revoked.items():
            update = (
                keys.update().where(keys.c.name == name, keys.c.revoked_us.is_(None)).values(revoked_us=at_us)
            )
            count += self._saved.execute(
                update.where(keys.c.created_us <= at_us) if name in made_again else update
            ).rowcount
        return count

    def forget_heads(self) -> None:
        if any(self._later("forget_heads")):
            delete_heads(self._saved)

    def _erase_ranges(self, still_there: Callable[[Sequence[int]], set[int]]) -> int:
        """After another restore, an erasure by cameras and time did not meet the crops that only this backup has."""
        saved, count = self._saved, 0
        restored = min((entry.number for entry in self._later("restore")), default=None)
        later = self._entries("erase", after=restored) if restored else ()
        ranges = {entry.details["receipt"]: entry.details for entry in later if "range_us" in entry.details}
        for details in ranges.values():
            cameras, (since_us, until_us) = details.get("cameras"), details["range_us"]
            where = matching(camera_ids=cameras, since_us=since_us, until_us=until_us) & ~is_held(saved)
            ids = saved.scalars(select(crops.c.id).where(where)).all()
            ids = sorted(set(ids) - still_there(ids))
            for start in range(0, len(ids), MAX_IDS):
                count += erase_marked(
                    saved,
                    [row.fingerprint for row in read_crops(saved, ids[start : start + MAX_IDS]).values()],
                )
        return count

    def _place(self, hold_id: int, entry: Entry) -> None:
        case_id = entry.details.get("case_id")
        hold = {
            "id": hold_id,
            "by_id": bool(case_id or entry.ids("crop_ids")),
            "follows_case": bool(case_id),
            "cameras": entry.details.get("cameras"),
            "since_us": entry.time_us("since"),
            "until_us": entry.time_us("until"),
            "case_name": entry.case,
            "reason": entry.details.get("reason"),
            "placed_by": entry.actor,
            "placed_us": entry.at_us,
        }
        insert_missing(self._saved, holds, [hold])
        skip_numbers(self._saved, hold_id)
        if case_id:
            case = {
                "id": int(case_id),
                "reference": entry.case,
                "opened_by": entry.actor,
                "opened_us": entry.at_us,
            }
            insert_missing(self._saved, cases, [case])

    def _later(self, action: str) -> Iterator[Entry]:
        return iter(()) if self._after is None else self._entries(action, after=self._after)

    def _entries(self, *actions: str, after: int = 0) -> Iterator[Entry]:
        query = (
            select(audit).where(audit.c.action.in_(actions), audit.c.number > after).order_by(audit.c.number)
        )
        with self._log.execute(query, execution_options={"yield_per": 100}) as rows:
            for row in rows:
                if row.number not in self._not_done:
                    yield Entry(
                        row.number, row.at_us, row.actor, row.action, row.case_name, json.loads(row.details)
                    )
