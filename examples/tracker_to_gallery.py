"""Sends one crop a second of each tracked person to Resight. Needs the `video` extra.

    python examples/tracker_to_gallery.py lobby.mp4 lobby 2027-01-02T09:30:00+01:00

The server and key come from RESIGHT_URL and RESIGHT_API_KEY.
"""

import sys
from datetime import datetime, timedelta

import av
import numpy as np

from resight.client import Client, Uploader


class Tracker:
    """Put your own tracker here. This one follows whatever differs from the first frame: one person at most."""

    def __init__(self):
        self.background, self.track_id = None, 0

    def update(self, frame):
        """Return (track id, left, top, right, bottom) for each person in a BGR frame."""
        if self.background is None:
            self.background = frame.astype(np.int16)
        rows, columns = np.nonzero(np.abs(frame - self.background).max(axis=2) > 40)
        if len(rows) < 500:
            self.track_id += 1
            return []
        return [(self.track_id, columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)]


def main(video, camera_id, start):
    tracker, last_sent = Tracker(), {}
    with Client() as client, Uploader(client) as uploader, av.open(video) as container:
        for decoded in container.decode(video=0):
            frame = decoded.to_ndarray(format="bgr24")
            for track_id, left, top, right, bottom in tracker.update(frame):
                if decoded.time >= last_sent.get(track_id, -1) + 1:
                    last_sent[track_id] = decoded.time
                    uploader.add(
                        frame[max(top, 0) : bottom, max(left, 0) : right],
                        channels="bgr",
                        camera_id=camera_id,
                        timestamp=datetime.fromisoformat(start) + timedelta(seconds=decoded.time),
                        track_id=track_id,
                    )
    print(dict(uploader.counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
