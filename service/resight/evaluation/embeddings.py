"""A labelled data set whose embeddings were made elsewhere, in a NumPy .npz file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from resight.domain.errors import InvalidInput
from resight.domain.times import EARLIEST_CAPTURE
from resight.evaluation.layouts import MARKET_START_SECONDS, Dataset, Sample, Samples

Embeddings = Mapping[Path, NDArray[Any]]
"""By each sample's path, which names a row of the file."""

_NEEDED = [f"{split}_{name}" for split in ("query", "gallery") for name in ("embedding", "person", "camera")]


def load_embeddings(path: Path) -> tuple[Dataset, Embeddings]:
    """Read `{query,gallery}_{embedding,person,camera}`, and any `_seconds`, `_outfit` and `train_` columns."""
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
    except (OSError, ValueError, TypeError, EOFError, BadZipFile) as error:
        raise InvalidInput(f"{path} is not an .npz file of plain arrays.") from error
    if missing := [name for name in _NEEDED if name not in arrays]:
        raise InvalidInput(f"{path} lacks the arrays {', '.join(missing)}.")
    matrices = arrays["query_embedding"], arrays["gallery_embedding"]
    if {matrix.ndim for matrix in matrices} != {2} or matrices[0].shape[1] != matrices[1].shape[1]:
        raise InvalidInput(f"The embeddings in {path} must be two matrices of one width.")
    # Times counted from the start of a recording would be refused as a broken clock.
    times = [array for name, array in arrays.items() if name.endswith("_seconds") and array.size]
    start = MARKET_START_SECONDS if any(array.min() < EARLIEST_CAPTURE.timestamp() for array in times) else 0
    train, query, gallery = (_samples(arrays, split, start) for split in ("train", "query", "gallery"))
    rows = zip(query + gallery, np.concatenate(matrices), strict=True)
    return Dataset("manifest", train, query, gallery), {sample.path: vector for sample, vector in rows}


def _samples(arrays: Mapping[str, NDArray[Any]], split: str, start: float) -> Samples:
    columns = {
        name.removeprefix(f"{split}_"): array
        for name, array in arrays.items()
        if name.startswith(f"{split}_")
    }
    if not {"person", "camera"} <= columns.keys():
        return ()
    if len({len(column) for column in columns.values()}) > 1 or columns["person"].dtype.kind not in "iu":
        raise InvalidInput(
            f"The {split}_ arrays must be of one length, with whole numbers in {split}_person."
        )
    return tuple(
        Sample(
            Path(split, f"row {row}"),
            int(person),
            str(columns["camera"][row]),
            start + float(columns["seconds"][row]) if "seconds" in columns else None,
            str(columns["outfit"][row]) if "outfit" in columns else None,
        )
        for row, person in enumerate(columns["person"])
    )
