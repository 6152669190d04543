from fractions import Fraction

import av
import pytest
from PIL import Image

from resight.demo.figures import figure


@pytest.fixture
def film(tmp_path):
    """Record figure 1 walking right, with frames at the given tenths of a second, and its tracker's boxes."""

    def film(tenths=range(8), rotation=0):
        video, tracks = tmp_path / "clip.mp4", tmp_path / "clip.txt"
        with av.open(video, "w") as container:
            stream = container.add_stream("mpeg4", rate=10, bit_rate=4_000_000)
            stream.width, stream.height = (160, 320) if rotation else (320, 160)
            stream.set_display_rotation(rotation)
            for step, tenth in enumerate(tenths):
                image = Image.new("RGB", (320, 160))
                image.paste(figure(1, shot=step), (10 + 30 * step, 16))
                frame = av.VideoFrame.from_image(image.rotate(-rotation, expand=True))
                frame.pts, frame.time_base = tenth, Fraction(1, 10)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        tracks.write_text("".join(f"{n + 1},5,{10 + 30 * n},16,64,128,1\n" for n in range(len(tenths))))
        return video, tracks

    return film
