"""The server's clock, and the passing of time, under a test's control."""

import time
from datetime import timedelta

from tests.support.crops import START

from resight.domain import times
from resight.sync import timekeeper


class Clock:
    """Starts an hour into the tests' footage, and ticks."""

    def __init__(self, monkeypatch):
        self._start, self._waited, self.error = START + 3600 - time.time(), 0, timedelta()
        monkeypatch.setattr(
            times, "time_ns", lambda: round((self.true_time + self.error.total_seconds()) * 1e9)
        )
        monkeypatch.setattr(
            timekeeper, "monotonic_ns", lambda: time.monotonic_ns() + round(self._waited * 1e9)
        )

    @property
    def true_time(self):
        return time.time() + self._start + self._waited

    def wait(self, **span):
        self._waited += timedelta(**span).total_seconds()

    def be_wrong_by(self, **span):
        self.error = timedelta(**span)


def a_minute_passes(client):
    """Run the jobs that a server runs each minute."""
    client.server.resight.retention.keep_time()
    client.server.resight.retention.expire()
