"""A stand-in for a change of clothes, on a data set that has none."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from resight.evaluation.layouts import Samples


def in_strangers_clothes(queries: Samples, strangers: Samples, folder: Path, kept: float = 1 / 4) -> Samples:
    """Keep the top share of each query, and replace the rest with a random stranger's."""
    folder.mkdir(parents=True)
    altered = []
    donors = np.random.default_rng(0).integers(len(strangers), size=len(queries))
    for number, (query, donor) in enumerate(zip(queries, donors, strict=True)):
        with Image.open(query.path) as own, Image.open(strangers[donor].path) as other:
            image = other.convert("RGB").resize(own.size)
            image.paste(own.crop((0, 0, own.width, round(own.height * kept))))
        image.save(path := folder / f"{number}.png")
        altered.append(replace(query, path=path))
    return tuple(altered)
