"""Drawn people. A head lasts, an outfit can change, and every picture has its own pose, light and scene."""

import colorsys
import io
from dataclasses import dataclass
from random import Random
from typing import Self

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

Colour = tuple[int, int, int]

# Figures are laid out on a 64 x 128 grid, drawn this much larger and scaled down to smooth their edges.
_SCALE = 4

_SKINS = ((250, 216, 188), (232, 186, 148), (204, 150, 106), (158, 106, 70), (104, 68, 46))
_HAIRS = ((26, 22, 22), (88, 54, 32), (226, 190, 104), (184, 72, 30), (212, 212, 216), (138, 98, 56))
_HAIRSTYLES = ("short", "long", "bob", "curly", "bun", "bald", "cap", "beanie")
_PATTERNS = ("plain", "stripes", "jacket", "badge", "halves")
_LEGWEAR = ("trousers", "trousers", "shorts", "skirt")
_DARK = (34, 32, 36)


def _colour(random: Random, saturation: tuple[float, float], value: tuple[float, float]) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(
        random.random(), random.uniform(*saturation), random.uniform(*value)
    )
    return round(red * 255), round(green * 255), round(blue * 255)


def _shade(colour: Colour, factor: float) -> Colour:
    red, green, blue = (min(round(channel * factor), 255) for channel in colour)
    return red, green, blue


@dataclass(frozen=True, slots=True)
class Head:
    """What stays the same when a person changes clothes."""

    skin: Colour
    hair: Colour
    hairstyle: str
    hat: Colour
    glasses: bool
    beard: bool
    build: float

    @classmethod
    def seeded(cls, seed: int) -> Self:
        random = Random(f"head {seed}")
        hairstyle = random.choice(_HAIRSTYLES)
        return cls(
            skin=random.choice(_SKINS),
            hair=random.choice(_HAIRS),
            hairstyle=hairstyle,
            hat=_colour(random, (0.6, 1), (0.5, 1)),
            glasses=random.random() < 0.3,
            beard=random.random() < 0.35 and hairstyle not in ("long", "bob", "bun"),
            build=random.uniform(0.88, 1.14),
        )


@dataclass(frozen=True, slots=True)
class Outfit:
    top: Colour
    trim: Colour
    pattern: str
    long_sleeves: bool
    bottom: Colour
    legwear: str
    shoes: Colour
    bag: Colour | None

    @classmethod
    def seeded(cls, seed: int) -> Self:
        random = Random(f"outfit {seed}")
        return cls(
            top=_colour(random, (0.25, 0.95), (0.4, 0.98)),
            trim=_colour(random, (0, 0.7), (0.2, 1)),
            pattern=random.choice(_PATTERNS),
            long_sleeves=random.random() < 0.5,
            bottom=_colour(random, (0.1, 0.7), (0.15, 0.8)),
            legwear=random.choice(_LEGWEAR),
            shoes=_colour(random, (0, 0.6), (0.1, 1)),
            bag=_colour(random, (0.3, 0.8), (0.2, 0.7)) if random.random() < 0.35 else None,
        )


def figure(
    person: int, *, outfit: int | None = None, camera: int = 0, shot: int = 0, height: int = 128
) -> Image.Image:
    """Draw a numbered person in a numbered outfit, by default their own. The result is repeatable."""
    clothes = Outfit.seeded(person if outfit is None else outfit)
    return draw(Head.seeded(person), clothes, camera=camera, shot=shot, height=height)


def draw(head: Head, outfit: Outfit, *, camera: int = 0, shot: int = 0, height: int = 128) -> Image.Image:
    """Draw an RGB crop half as wide as it is high. `camera` sets the scene and tint, `shot` the pose."""
    random = Random(f"{head} {outfit} {camera} {shot}")
    image = _scene(camera, random)
    pen = _Pen(image, random)
    stride, turn = random.uniform(-1, 1), random.uniform(-1, 1)
    pen.oval(_shade(_floor(camera), 0.72), 0, 122, 17, 3.5)
    _legs(pen, head, outfit, stride)
    _back_hair(pen, head)
    _torso(pen, head, outfit)
    _arms(pen, head, outfit, stride)
    _face(pen, head, turn)
    _hair(pen, head, turn)
    return _expose(image.resize((height // 2, height), Image.Resampling.BOX), camera, random)


def jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=92)
    return buffer.getvalue()


class _Pen:
    """Draws on the grid, with x measured from the figure's middle, framed as loosely as by a detector."""

    def __init__(self, image: Image.Image, random: Random) -> None:
        self._draw = ImageDraw.Draw(image)
        self._zoom = _SCALE * random.uniform(0.95, 1.01)
        self._origin = _SCALE * (32 + random.uniform(-2.5, 2.5)), _SCALE * random.uniform(0, 2)

    def _place(self, x: float, y: float) -> tuple[float, float]:
        return self._origin[0] + x * self._zoom, self._origin[1] + y * self._zoom

    def _around(self, x: float, y: float, across: float, down: float) -> list[tuple[float, float]]:
        return [self._place(x - across, y - down), self._place(x + across, y + down)]

    def oval(self, colour: Colour, x: float, y: float, across: float, down: float) -> None:
        self._draw.ellipse(self._around(x, y, across, down), colour)

    def dome(self, colour: Colour, x: float, y: float, across: float, down: float, start: int = 180) -> None:
        self._draw.chord(self._around(x, y, across, down), start, start + 180, colour)

    def ring(self, colour: Colour, x: float, y: float, radius: float) -> None:
        self._draw.ellipse(self._around(x, y, radius, radius), outline=colour, width=3)

    def slab(self, colour: Colour, x: float, y: float, across: float, down: float, corner: float = 0) -> None:
        self._draw.rounded_rectangle(self._around(x, y, across, down), int(corner * self._zoom), colour)

    def shape(self, colour: Colour, *points: tuple[float, float]) -> None:
        self._draw.polygon([self._place(*point) for point in points], colour)

    def limb(self, colour: Colour, width: float, *points: tuple[float, float]) -> None:
        self._draw.line([self._place(*point) for point in points], colour, round(width * self._zoom))
        for point in points:
            self.oval(colour, *point, width / 2 - 0.1, width / 2 - 0.1)


def _floor(camera: int) -> Colour:
    return _colour(Random(f"floor {camera}"), (0.03, 0.12), (0.5, 0.66))


def _scene(camera: int, random: Random) -> Image.Image:
    wall = _colour(Random(f"wall {camera}"), (0.04, 0.14), (0.66, 0.82))
    width, height = 64 * _SCALE, 128 * _SCALE
    image = Image.new("RGB", (width // 4, height // 4), wall)
    canvas = ImageDraw.Draw(image)
    horizon = random.uniform(58, 84)
    for _ in range(3):
        left, top = random.uniform(-15, 60), random.uniform(-10, 35)
        canvas.rectangle(
            (left, top, left + random.uniform(8, 26), horizon), _shade(wall, random.uniform(0.86, 1.1))
        )
    canvas.rectangle((0, horizon, 64, 128), _floor(camera))
    for step in (0, 9, 22, 40):
        canvas.line((0, horizon + step, 64, horizon + step), _shade(_floor(camera), 0.88))
    return image.filter(ImageFilter.BoxBlur(1)).resize((width, height), Image.Resampling.NEAREST)


def _legs(pen: _Pen, head: Head, outfit: Outfit, stride: float) -> None:
    for side in (-1, 1):
        lift, shade = max(side * stride, 0), 0.95 + 0.05 * side
        hip = side * 5 * head.build, 70.0
        knee = side * (5.5 + abs(stride)), 93 - 2 * lift
        ankle = side * (5 + 3.5 * abs(stride)), 117 - 5 * lift
        pen.limb(_shade(head.skin, shade), 6.2, hip, knee, ankle)
        if outfit.legwear != "skirt":
            pen.limb(_shade(outfit.bottom, shade), 10 * head.build, hip, (knee[0], knee[1] - 5))
        if outfit.legwear == "trousers":
            pen.limb(_shade(outfit.bottom, shade), 8.4, hip, knee, (ankle[0], ankle[1] - 2))
        pen.slab(outfit.shoes, ankle[0] + side, ankle[1] + 3.5, 4.6, 2.6, 2)
    if outfit.legwear == "skirt":
        waist = 10 * head.build
        pen.shape(outfit.bottom, (-waist, 66), (waist, 66), (waist + 4, 92), (-waist - 4, 92))


def _torso(pen: _Pen, head: Head, outfit: Outfit) -> None:
    half = 11.5 * head.build
    pen.slab(_shade(head.skin, 0.88), 0, 25, 3, 4)
    pen.slab(outfit.top, 0, 48.5, half, 21.5, 4)
    pen.slab(_shade(outfit.top, 0.9), 1.5 - half, 50, 1.5, 17)
    match outfit.pattern:
        case "stripes":
            for y in range(37, 66, 7):
                pen.slab(outfit.trim, 0, y, half, 1.5)
        case "jacket":
            pen.slab(outfit.trim, 0, 48.5, 3.6, 21.5)
        case "badge":
            pen.oval(outfit.trim, 0, 44, 5.5, 5.5)
        case "halves":
            pen.slab(outfit.trim, 0, 60, half, 10, 2)
    pen.dome(_shade(head.skin, 0.88), 0, 26.8, 4, 3.6, 0)
    if outfit.bag:
        pen.limb(outfit.bag, 1.8, (3 - half, 28.5), (half, 62))
        pen.slab(outfit.bag, half, 69, 6, 7, 2)


def _arms(pen: _Pen, head: Head, outfit: Outfit, stride: float) -> None:
    for side in (-1, 1):
        shoulder, sleeve = 11.5 * head.build, _shade(outfit.top, 0.9 + 0.05 * side)
        top, elbow = (side * shoulder, 31.5), (side * (shoulder + 3.5), 50.0)
        wrist = side * (shoulder + 3.5) + 2.5 * stride, 67 + 2 * side * stride
        pen.limb(head.skin, 4.6, top, elbow, wrist, (wrist[0], wrist[1] + 4))
        cuff = (elbow, wrist) if outfit.long_sleeves else ((side * (shoulder + 2.3), 42.0),)
        pen.limb(sleeve, 6.4, top, *cuff)


def _back_hair(pen: _Pen, head: Head) -> None:
    match head.hairstyle:
        case "long":
            pen.slab(head.hair, 0, 19, 10.5, 15, 8)
        case "bob":
            pen.slab(head.hair, 0, 13.5, 10.5, 10, 7)
        case "curly":
            for x, y in ((-8, 13), (-7, 7), (0, 5), (7, 7), (8, 13)):
                pen.oval(head.hair, x, y, 5, 4.8)
        case "bun":
            pen.oval(head.hair, 0, 3, 4, 3.2)


def _face(pen: _Pen, head: Head, turn: float) -> None:
    middle = 1.4 * turn
    pen.oval(_shade(head.skin, 0.92), 0, 15.5, 8.6, 2.2)
    pen.oval(head.skin, 0, 14.5, 7.4, 9.4)
    if head.beard:
        pen.dome(head.hair, 0, 18, 7, 7.2, 0)
    pen.limb(_shade(head.skin, 0.82), 1, (middle, 15.5), (middle * 1.2, 17.3))
    pen.dome((158, 74, 70), middle, 19.8, 2.2, 1.2, 0)
    for side in (-1, 1):
        pen.oval((244, 244, 240), middle + side * 3, 14.3, 1.5, 1)
        pen.oval(_DARK, middle * 1.2 + side * 3, 14.3, 0.8, 0.9)
        if head.glasses:
            pen.ring(_DARK, middle + side * 3, 14.3, 3)


def _hair(pen: _Pen, head: Head, turn: float) -> None:
    match head.hairstyle:
        case "bald":
            for side in (-1, 1):
                pen.oval(head.hair, side * 7, 11.8, 1.3, 2.8)
        case "cap":
            pen.dome(head.hat, 0, 10, 8.2, 7.5)
            pen.slab(_shade(head.hat, 0.75), 2.5 * turn, 10.3, 9.6, 1.2, 1)
        case "beanie":
            pen.dome(head.hat, 0, 10, 8.2, 8.5)
            pen.slab((236, 232, 224), 0, 9.6, 8.4, 1.6, 1)
        case _:
            pen.dome(head.hair, 0, 11, 8.2, 7.6)


def _expose(image: Image.Image, camera: int, random: Random) -> Image.Image:
    """Apply the camera's colour cast, the moment's light and a little sensor noise."""
    lens = Random(f"tint {camera}")
    gain = np.array([lens.uniform(0.94, 1.06) for _ in range(3)]) * random.uniform(0.93, 1.05)
    noise = np.random.default_rng(random.getrandbits(32)).normal(0, 2, (image.height, image.width, 1))
    return Image.fromarray((np.asarray(image) * gain + noise).clip(0, 255).astype(np.uint8))
