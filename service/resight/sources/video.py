"""Crops from a video, cut at its tracker's boxes."""

import io
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from PIL import Image

from resight.domain.errors import InvalidInput, SetupError
from resight.sources.tables import Rejection
from resight.sources.tracks import CROPS_PER_TRACK, TrackBox, choose_boxes, read_tracks

try:
    import av
except ImportError as error:
    raise SetupError("Reading a video needs PyAV. Install resight[video].") from error


@dataclass(frozen=True, slots=True)
class VideoCrop:
    box: TrackBox
    timestamp: datetime
    jpeg: bytes


class TrackedVideo:
    """Iterate for the chosen crops, in order of time. `rejected` is complete once they have all been read."""

    def __init__(self, video: Path, tracks: Path, start: datetime, per_track: int = CROPS_PER_TRACK) -> None:
        self._video, self._start = video, start
        boxes, unreadable = read_tracks(tracks)
        first = next(self._frames(), None)
        if first is None:
            raise InvalidInput(f"{video} has no frames.")
        self._size = _upright(first[1]).size
        self._boxes, unusable = choose_boxes(boxes, self._size, per_track)
        self.rejected = unreadable + unusable

    def __len__(self) -> int:
        return len(self._boxes)

    def __iter__(self) -> Iterator[VideoCrop]:
        waiting = deque(self._boxes)
        number = 0
        for number, (seconds, frame) in enumerate(self._frames(), start=1):
            if not waiting:
                return
            if waiting[0].frame == number:
                image = _upright(frame)
                while waiting and waiting[0].frame == number:
                    yield self._cut(image, waiting.popleft(), seconds)
        self.rejected += [
            Rejection(box.row, f"It is in frame {box.frame}, but the video ends at frame {number}.")
            for box in waiting
        ]

    def _cut(self, image: Image.Image, box: TrackBox, seconds: float) -> VideoCrop:
        buffer = io.BytesIO()
        image.crop(box.within(self._size)).save(buffer, "JPEG", quality=95)
        return VideoCrop(box, self._start + timedelta(seconds=seconds), buffer.getvalue())

    def _frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """Yield frames with seconds since the first, by their own times, since recorders drop frames."""
        try:
            # FFmpeg would follow a playlist to any address that it names.
            with av.open(str(self._video.resolve()), options={"protocol_whitelist": "file"}) as container:
                if not container.streams.video:
                    raise InvalidInput(f"{self._video} has no video stream.")
                stream = container.streams.video[0]
                stream.thread_type = "AUTO"
                origin = None
                for frame in container.decode(stream):
                    if frame.pts is None:
                        raise InvalidInput(
                            f"{self._video} has no frame times. Put it in a container at its true rate: "
                            "ffmpeg -r RATE -i INPUT -c copy OUTPUT.mp4"
                        )
                    origin = frame.time if origin is None else origin
                    yield frame.time - origin, frame
        except av.FFmpegError as error:
            raise InvalidInput(f"{self._video} cannot be read as a video: {error.strerror}.") from error


def _upright(frame: av.VideoFrame) -> Image.Image:
    """Turn the frame as players and OpenCV do, since that is what the tracker saw."""
    return Image.fromarray(frame.to_ndarray(format="rgb24")).rotate(frame.rotation, expand=True)
