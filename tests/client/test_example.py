import io
import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
from PIL import Image

EXAMPLE = Path(__file__).parents[2] / "examples" / "tracker_to_gallery.py"
RED = (220, 30, 30)


def film_a_red_walker(path):
    """Ten frames a second: half a second of empty room, then two and a half of walking."""
    with av.open(str(path), "w") as video:
        stream = video.add_stream("mpeg4", rate=10, width=320, height=240, bit_rate=4_000_000)
        for number in range(30):
            frame = np.full((240, 320, 3), 128, np.uint8)
            if number >= 5:
                frame[60:180, 8 * number : 8 * number + 48] = RED
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        video.mux(stream.encode())


def test_the_example_sends_a_crop_a_second_in_true_colours(client, tmp_path):
    film_a_red_walker(video := tmp_path / "lobby.mp4")
    server = {"RESIGHT_URL": client.url, "RESIGHT_API_KEY": client.create_key("lobby", "ingest").key}

    command = [sys.executable, EXAMPLE, video, "lobby", "2026-01-02T09:30:00+01:00"]
    subprocess.run(command, env=os.environ | server, check=True)

    crops = list(client.crops())
    assert [f"{crop.timestamp:%H:%M:%S}" for crop in crops] == ["08:30:00", "08:30:01", "08:30:02"]
    assert len({crop.track_id for crop in crops}) == 1
    image = Image.open(io.BytesIO(client.image(crops[0].id)))
    assert np.allclose(image.getpixel((24, 60)), RED, atol=12)
