import pytest

from resight.domain.errors import InvalidInput
from resight.sources.tracks import choose_boxes, read_tracks

PLAIN = "1,7,10.5,20,40,120,0.9,-1,-1,-1\n2,7,-3,21,40,120,0.8,-1,-1,-1\n"
FRAME = (640, 480)


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "tracks.txt").write_text(text, encoding="utf-8")
        return read_tracks(tmp_path / "tracks.txt")

    return read


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(PLAIN, id="plain"),
        pytest.param(PLAIN.replace(",", " "), id="spaces"),
        pytest.param(PLAIN.replace(",", ";").replace(".", ","), id="semicolons and decimal commas"),
        pytest.param("\ufeffFrame,ID,bb_left,bb_top,bb_width,bb_height,conf\n" + PLAIN, id="header"),
        pytest.param(PLAIN.replace("1,7", "0,7").replace("2,7", "1,7"), id="frames counted from 0"),
        pytest.param(PLAIN.replace("1,7", "1.000e+00,7.0"), id="written by NumPy"),
    ],
)
def test_boxes_read_the_same_from_any_tracker(read, text):
    boxes, rejected = read(text)

    assert not rejected
    assert [(box.frame, box.track, box.left, box.right, box.bottom) for box in boxes] == [
        (1, 7, 10.5, 50.5, 140),
        (2, 7, -3, 37, 141),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("3,-1,10,20,40,120", "no track id"),
        ("3,7,10,20,nan,120", "width, 'nan', is not a number"),
        ("3,7,0.1,0.2,0.05,0.4", "in pixels"),
    ],
)
def test_a_bad_first_row_is_reported_and_not_taken_for_a_title(read, row, cause):
    boxes, [rejection] = read(f"{row}\n{PLAIN}")

    assert (len(boxes), rejection.row) == (2, 1)
    assert cause in rejection.message


def test_corners_are_not_mistaken_for_sizes(read):
    with pytest.raises(InvalidInput, match="width,height"):
        read("frame,id,x1,y1,x2,y2\n" + PLAIN)


def test_crops_are_spread_over_the_track(read):
    boxes, _ = read("".join(f"{frame},1,50,50,40,{100 + frame}\n" for frame in range(1, 101)))

    chosen, _ = choose_boxes(boxes, FRAME, per_track=4)

    assert [box.frame for box in chosen] == [25, 50, 75, 100]


@pytest.mark.parametrize(
    "worse",
    [
        pytest.param("2,1,0,50,40,130,1", id="at the edge"),
        pytest.param("2,1,50,50,40,130,0.4", id="unsure"),
        pytest.param("2,1,50,50,40,130,1\n2,2,60,60,40,130,1", id="hidden"),
        pytest.param("2,1,50,50,40,130,0", id="marked to ignore"),
    ],
)
def test_a_clear_box_is_preferred_to_a_larger_poor_one(read, worse):
    boxes, _ = read(f"1,1,50,50,40,120,1\n{worse}")

    chosen, _ = choose_boxes(boxes, FRAME, per_track=1)

    assert [box.frame for box in chosen if box.track == 1] == [1]


def test_a_reused_track_id_gets_crops_each_time(read):
    boxes, _ = read("".join(f"{frame},1,50,50,40,120\n" for frame in (*range(1, 100), 5000)))

    assert [box.frame for box in choose_boxes(boxes, FRAME, per_track=1)[0]] == [1, 5000]


def test_a_track_outside_the_frame_is_reported(read):
    boxes, _ = read("1,4,1500,50,40,120")

    chosen, [rejection] = choose_boxes(boxes, FRAME)

    assert not chosen
    assert "Track 4" in rejection.message and "640x480" in rejection.message
