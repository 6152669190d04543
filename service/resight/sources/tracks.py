"""A tracker's boxes in MOT format, and the choice of a few good ones from each track."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from resight.domain.errors import InvalidInput
from resight.embedding.regions import Box
from resight.sources.tables import Rejection, read_table

CROPS_PER_TRACK = 4
MINIMUM_HEIGHT_PIXELS = 32

_FIELDS = ("frame", "id", "left", "top", "width", "height", "confidence")
# A tracker may give an old id to someone new, so each side of a gap this long gets its own crops.
_GAP_FRAMES = 250


@dataclass(frozen=True, slots=True)
class TrackBox:
    row: int
    frame: int
    """Counted from 1."""
    track: int
    left: float
    top: float
    right: float
    bottom: float
    confidence: float

    def within(self, size: tuple[int, int]) -> tuple[int, int, int, int]:
        """The part of the box that lies in a frame of (width, height)."""
        return Box(self.left, self.top, self.right, self.bottom).within(size)


def read_tracks(path: Path) -> tuple[list[TrackBox], list[Rejection]]:
    """Read `frame,id,left,top,width,height[,confidence,...]` rows, or say why not."""
    rows = read_table(path, _is_row, f"rows of {','.join(_FIELDS)}")
    if _is_header(first := rows[0][1]):
        _check_header(path, first)
        rows = rows[1:]
    boxes, rejected = [], []
    for number, cells in rows:
        try:
            boxes.append(_box(number, cells))
        except InvalidInput as error:
            rejected.append(Rejection(number, str(error)))
    if not boxes:
        raise InvalidInput(f"{path} has no usable boxes. {rejected[0] if rejected else ''}".strip())
    if any(box.frame == 0 for box in boxes):
        boxes = [replace(box, frame=box.frame + 1) for box in boxes]
    return boxes, rejected


def _is_row(cells: list[str]) -> bool:
    return len(cells) >= 6 and (_is_header(cells) or sum(cell[:1].isdigit() for cell in cells[:6]) >= 3)


def _is_header(cells: list[str]) -> bool:
    return any("frame" in cell.lower() for cell in cells) and not any(cell.isdigit() for cell in cells)


def _check_header(path: Path, cells: list[str]) -> None:
    """Corners in place of a width and height would be read without error, and cut the wrong pixels."""
    frame, _, _, _, width, height = (re.sub(r"^b+(ox)?[ _]?", "", cell.lower()) for cell in cells[:6])
    if not ("frame" in frame and width.startswith("w") and height.startswith("h")):
        raise InvalidInput(f"{path} has the columns {','.join(cells)}. Use {','.join(_FIELDS)}.")


def _box(number: int, cells: list[str]) -> TrackBox:
    if len(cells) < 6:
        raise InvalidInput(f"It has {len(cells)} values, and needs {','.join(_FIELDS[:6])}.")
    frame, track, left, top, width, height = map(_number, _FIELDS, cells[:6])
    confidence = _number("confidence", cells[6]) if any(cells[6:7]) else 1
    if track < 0:
        raise InvalidInput("It is a detection with no track id. Give the tracker's output.")
    if frame < 0 or not (frame.is_integer() and track.is_integer()):
        raise InvalidInput("Its frame and id must be whole numbers, and not negative.")
    if min(width, height) <= 1:
        raise InvalidInput("Its width and height must be in pixels, and above 1.")
    return TrackBox(number, int(frame), int(track), left, top, left + width, top + height, confidence)


def _number(field: str, cell: str) -> float:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InvalidInput(f"Its {field}, {cell!r}, is not a number.")
    return value


def choose_boxes(
    boxes: list[TrackBox], size: tuple[int, int], per_track: int = CROPS_PER_TRACK
) -> tuple[list[TrackBox], list[Rejection]]:
    """Keep the best box from each of `per_track` stretches of every track; report tracks that have none."""
    if any(box.confidence for box in boxes):
        boxes = [box for box in boxes if box.confidence]  # In MOT ground truth, 0 marks what to ignore.
    frames, tracks = defaultdict(list), defaultdict(list)
    for box in sorted(boxes, key=lambda box: box.frame):
        frames[box.frame].append(box)
        tracks[box.track].append(box)
    quality: dict[int, float] = {}
    for together in frames.values():
        quality.update(zip((box.row for box in together), _qualities(together, size), strict=True))

    chosen, rejected = [], []
    for track, seen in tracks.items():
        usable = [box for box in seen if quality[box.row] > 0]
        chosen += [max(part, key=lambda box: quality[box.row]) for part in _stretches(usable, per_track)]
        if not usable:
            fault = f"is never {MINIMUM_HEIGHT_PIXELS} pixels high inside the {size[0]}x{size[1]} frame"
            rejected.append(Rejection(seen[0].row, f"Track {track} {fault}."))
    return sorted(chosen, key=lambda box: box.frame), rejected


def _qualities(boxes: list[TrackBox], size: tuple[int, int]) -> list[float]:
    """Rate one frame's boxes: tall, sure, whole and unhidden is best, and 0 is unusable."""
    corners = np.array([box.within(size) for box in boxes], float)
    starts, ends = corners[:, :2], corners[:, 2:]
    widths, heights = (ends - starts).T
    shared = (np.minimum(ends[:, None], ends) - np.maximum(starts[:, None], starts)).clip(0).prod(axis=2)
    np.fill_diagonal(shared, 0)
    clear = 1 - 0.9 * shared.max(axis=1) / np.maximum(widths * heights, 1)
    # Trackers often clip their boxes, so touching the edge is the only sign of someone half out of view.
    whole = np.where(((starts <= 1) | (ends >= np.array(size) - 1)).any(axis=1), 0.3, 1)
    sure = np.array([box.confidence if box.confidence > 0 else 1 for box in boxes])
    usable = (heights >= MINIMUM_HEIGHT_PIXELS) & (widths >= MINIMUM_HEIGHT_PIXELS / 4)
    qualities: list[float] = (usable * np.sqrt(heights) * clear**2 * whole * sure).tolist()
    return qualities


def _stretches(boxes: list[TrackBox], count: int) -> list[list[TrackBox]]:
    gaps = [row + 1 for row, (one, two) in enumerate(pairwise(boxes)) if two.frame - one.frame > _GAP_FRAMES]
    cuts = {
        start + (end - start) * part // count
        for start, end in pairwise([0, *gaps, len(boxes)])
        for part in range(count + 1)
    }
    return [boxes[start:end] for start, end in pairwise(sorted(cuts))]
