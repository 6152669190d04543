"""Whatever happens in whatever order, no held crop is lost and no erased one returns."""

import random
from collections import Counter, defaultdict
from contextlib import ExitStack

import pytest
from tests.support.clock import a_minute_passes
from tests.support.crops import crop, picture
from tests.support.damage import PAGE, WHOLE_FILE, overwrite

from resight.client import Client
from resight.domain.errors import Conflict
from resight.gallery.backup import back_up
from resight.gallery.restore import restore_backup

RETENTION_DAYS, DAY = 10, 86_400
CAMERAS = ("lobby", "dock")
STEPS = {
    "add": 8, "review": 8, "hold_crops": 2, "hold_range": 2, "hold_case": 2, "release": 3, "erase_crops": 3,
    "erase_case": 2, "wait": 6, "jump": 3, "restart": 1, "back_up": 3, "restore": 2, "damage": 2,
}  # fmt: skip


class Site:
    """Drives a real server, and keeps its own account of what must be there and what must not."""

    def __init__(self, seed, clock, serving, settings, folder):
        self.random, self.clock, self.serving, self.settings, self.folder = (
            random.Random(seed),
            clock,
            serving,
            settings,
            folder,
        )
        self.sent, self.numbers, self.arrived = {}, {}, {}
        """By id."""
        self.present, self.erased, self.backups = set(), set(), {}
        self.named, self.ranges, self.followed = defaultdict(set), {}, {}
        """By hold."""
        self.seen, self.running = Counter(), ExitStack()
        self.restart()
        self.keys = [self.client.create_key(name, "investigator").key for name in ("first", "second")]
        self.cases = [self.client.open_case(reference).id for reference in "AB"]
        self.back_up()

    @property
    def held(self):
        in_range = {
            one
            for camera, since, until in self.ranges.values()
            for one, sent in self.sent.items()
            if sent.camera_id == camera and since <= sent.timestamp <= until
        }
        return self.present & in_range.union(*self.named.values())

    def step(self):
        [name] = self.random.choices(list(STEPS), STEPS.values())
        getattr(self, name)()
        a_minute_passes(self.client)
        there = self._ids()
        assert not there & self.erased, f"An erased crop came back at {name}"
        assert self.held <= there, f"A held crop was lost at {name}"
        for gone in self.present - there:
            assert self.clock.true_time - self.arrived[gone] >= RETENTION_DAYS * DAY - 60, (
                f"Expired early at {name}"
            )
            self.seen["expired"] += 1
        self.present = there

    def finish(self):
        for one in self.held:
            assert self.client.image(one) == picture(self.numbers[one])
        self.clock.be_wrong_by(days=0)
        for one in self.erased:
            assert self.client.add([self.sent[one]])[0].status == "erased"
        assert {hold.id for hold in self.client.holds()} == {*self.named, *self.ranges, *self.followed}
        for hold in self.client.holds():
            self.client.release(hold.id)
        self.client.confirm_clock()
        self.clock.wait(days=200)
        a_minute_passes(self.client)
        assert self._ids() == set()
        assert self.client.verify_audit().intact

    def add(self):
        for _ in range(3):
            time = round(self.clock.true_time) if self.random.random() < 0.8 else 946_684_800 + len(self.sent)
            sent = crop(number := len(self.sent), self.random.choice(CAMERAS), timestamp=time)
            [added] = self.client.add([sent])
            self.sent[added.id], self.numbers[added.id], self.arrived[added.id] = (
                sent,
                number,
                self.clock.true_time,
            )
            self.present.add(added.id)

    def review(self):
        case, verdict = (
            self.random.choice(self.cases),
            self.random.choice(["confirmed", "confirmed", "rejected", None]),
        )
        with Client(self.client.url, self.random.choice(self.keys)) as reviewer:
            for one in self._some(1):
                reviewer.review(case, [one], verdict)
        self._follow_cases()

    def hold_crops(self):
        if ids := self._some(2):
            self.named[self.client.hold(crop_ids=ids).id] = set(ids)

    def hold_range(self):
        for one in self._some(1):
            camera, since = self.sent[one].camera_id, self.sent[one].timestamp
            self.ranges[self.client.hold(cameras=[camera], since=since, until=since + DAY).id] = (
                camera,
                since,
                since + DAY,
            )

    def hold_case(self):
        case = self.random.choice(self.cases)
        self.followed[self.client.hold(case_id=case).id] = case
        self._follow_cases()

    def release(self):
        if holds := sorted({*self.named, *self.ranges, *self.followed}):
            self.client.release(hold := self.random.choice(holds))
            for kind in (self.named, self.ranges, self.followed):
                kind.pop(hold, None)

    def erase_crops(self):
        if ids := self._some(3):
            self._erased(set(ids), self.client.erase(crop_ids=ids))

    def erase_case(self):
        case = self.random.choice(self.cases)
        preview = self.client.erase(case_id=case, preview=True)
        self.review()
        confirmed = self._sightings(case, "confirmed", "verified")
        try:
            receipt = self.client.erase(case_id=case, preview_token=preview.preview_token)
        except Conflict:
            return
        assert receipt.erased == preview.erased
        self._erased(confirmed, receipt)

    def wait(self):
        self.clock.wait(days=self.random.uniform(0.1, 7))

    def jump(self):
        self.clock.be_wrong_by(days=self.random.choice([0, 0, 365, -0.9]))
        if not self.clock.error:
            self.client.confirm_clock()

    def restart(self):
        self.running.close()
        self.client = self.running.enter_context(self.serving(retention_days=RETENTION_DAYS, refit_seconds=0))
        a_minute_passes(self.client)

    def back_up(self):
        back_up(self.settings, file := self.folder / f"backup-{len(self.backups)}.db")
        self.backups[file] = set(self.present)

    def restore(self):
        self.running.close()
        saved, done = self._restore()
        self.seen["rescued"] += done.rescued
        self._resume(saved | self.held)

    def damage(self):
        if self.settings.database_url:
            return self.restore()
        self.running.close()
        file, kind = self.settings.data_dir / "gallery.db", self.random.choice([*WHOLE_FILE, *["page"] * 4])
        place = int(self.random.random() * file.stat().st_size) // PAGE * PAGE
        WHOLE_FILE.get(kind, lambda file: overwrite(file, place))(file)
        saved, done = self._restore()
        unsaved = self.held - saved
        self._resume(saved)
        # What was only in the destroyed bytes is gone, but the restore must keep whatever is left of them.
        assert unsaved <= self._ids() or done.kept_gallery or kind in ("emptied", "deleted")

    def _restore(self):
        file = self.random.choice(list(self.backups)[-3:])
        return self.backups[file], restore_backup(
            self.settings, file, replace=True, without_later_erasures=False
        )

    def _resume(self, expected):
        self.restart()
        self.present = (expected - self.erased) | self._ids()
        self._follow_cases()

    def _erased(self, selected, receipt):
        gone = selected - self._ids()
        assert not gone & self.held, "A held crop was erased"
        assert (receipt.erased, receipt.held) == (len(gone), len(selected - gone))
        self.seen.update(erased=len(gone), spared=receipt.held)
        self.erased |= gone
        self.present -= gone

    def _follow_cases(self):
        for hold, case in self.followed.items():
            self.named[hold] |= self._sightings(case, "confirmed", "verified", "disputed")

    def _sightings(self, case, *statuses):
        return {
            one
            for seen in self.client.case(case).sightings
            if seen.status in statuses
            for one in seen.crop_ids
        }

    def _some(self, count):
        return self.random.sample(sorted(self.present, key=self.numbers.get), min(count, len(self.present)))

    def _ids(self):
        return {found.id for found in self.client.crops()}


@pytest.mark.parametrize("seed", range(3))
def test_no_held_crop_is_lost_and_no_erased_one_returns(seed, clock, serving, make_settings, tmp_path):
    site = Site(seed, clock, serving, make_settings(), tmp_path)

    with site.running:
        for _ in range(150):
            site.step()
        site.finish()

    assert all(site.seen[outcome] for outcome in ("erased", "spared", "expired")), site.seen
