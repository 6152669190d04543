from datetime import UTC, datetime

import numpy as np
import pytest

from resight.demo.figures import figure
from resight.domain.errors import InvalidInput
from resight.embedding.images import decode
from resight.sources.video import TrackedVideo

START = datetime(2026, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize("rotation", [0, 90, -90])
def test_each_crop_shows_the_boxed_person_upright(film, rotation):
    crops = list(TrackedVideo(*film(rotation=rotation), START))

    assert [crop.box.frame for crop in crops] == [1, 3, 5, 7]
    for crop in crops:
        drawn = np.asarray(figure(1, shot=crop.box.frame - 1), float)
        assert np.abs(np.asarray(decode(crop.jpeg)) - drawn).mean() < 6


def test_times_follow_the_recording_when_it_drops_frames(film):
    crops = TrackedVideo(*film(tenths=[0, 1, 50, 51]), START)

    assert [(crop.timestamp - START).total_seconds() for crop in crops] == [0, 0.1, 5, 5.1]


def test_boxes_past_the_end_of_the_video_are_reported(film):
    video, tracks = film()
    tracks.write_text("1,5,10,16,64,128\n90,6,10,16,64,128\n")
    tracked = TrackedVideo(video, tracks, START)

    assert len(list(tracked)) == 1
    assert list(map(str, tracked.rejected)) == ["row 2: It is in frame 90, but the video ends at frame 8."]


def test_a_file_that_is_no_video_is_refused(film):
    video, tracks = film()
    video.write_bytes(b"not a video")

    with pytest.raises(InvalidInput, match="cannot be read as a video"):
        TrackedVideo(video, tracks, START)
