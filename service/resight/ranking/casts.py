"""Each camera's cast: what its light, angle and background add to every embedding, whoever is in view.

Removing it is centring and whitening for each camera. Casts are worked out in memory from a sample of the gallery
and never stored, so they hold nothing of a crop that has left it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from resight.domain.columns import CameraKeys, Crops, Seconds, Vectors
from resight.ranking.arrays import Floats, Rows, evenly, find, unit

NO_CAMERA = 0
SAMPLED_VISITS = 400
"""For each camera. More gain little."""

_AXES = 64
_ONE_PERSON_COSINE = 0.8
"""Visits this alike count as one person, so that a guard's uniform is not taken for the camera's cast."""
_HALF_TRUSTED_PEOPLE = 8
"""With this many people, half of a cast is removed. Raising it protects quiet cameras and helps them less."""
_HALF_WHITENED_PEOPLE = 200
"""How people differ is flattened only once there are so many that it is nobody's own look."""
_BETWEEN_VISITS_WEIGHT = 0.1
"""Against 1 for variation within a visit. Raising it flattens what tells people apart, too."""


@dataclass(frozen=True, slots=True)
class Cast:
    mean: Floats
    axes: Floats
    """[axes, dimension], each scaled so that subtracting its projection whitens along it."""
    removed: float
    """The share of the cast that there is evidence to remove."""

    def whiten(self, vectors: Floats) -> Floats:
        return vectors - vectors @ self.axes.T @ self.axes

    @classmethod
    def measure(cls, views: Floats, fallback_mean: Floats | float = 0) -> Self:
        """`views` is [visits, moments, dimension]."""
        centres = views.mean(axis=1)
        directions = unit(centres)
        weights = 1 / (directions @ directions.T > _ONE_PERSON_COSINE).sum(axis=1, dtype=np.float32).clip(1)
        people = float(weights.sum())
        weights /= people
        removed = (people - 1) ** 2 / ((people - 1) ** 2 + _HALF_TRUSTED_PEOPLE**2)
        mean = weights @ centres
        between = (centres - mean) * np.sqrt(weights)[:, None]
        within = (views - centres[:, None]) * np.sqrt(weights / views.shape[1])[:, None, None]
        variance = float(np.square(between).sum() + np.square(within).sum()) / len(mean) + 1e-12
        nuisance = np.concatenate(
            [
                between * (_BETWEEN_VISITS_WEIGHT * people / (people + _HALF_WHITENED_PEOPLE)) ** 0.5,
                within.reshape(-1, len(mean)),
            ]
        )
        axes = _whitening_axes(nuisance * (removed / variance) ** 0.5)
        return cls(removed * mean + (1 - removed) * fallback_mean, axes, removed)


def _whitening_axes(rows: Floats) -> Floats:
    """Approximate (C + 1)^-1/2, where C is the scatter of the rows, along its leading axes (Halko et al., 2011)."""
    basis = np.random.default_rng(0).standard_normal((rows.shape[1], _AXES), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    projected = rows @ basis
    variances, turn = np.linalg.eigh(projected.T @ projected)
    losses = 1 - np.sqrt((1 + variances[0]) / (1 + variances))
    return np.ascontiguousarray((basis @ turn * np.sqrt(losses)).T, np.float32)


@dataclass(frozen=True, slots=True)
class Casts:
    """The default knows none, and leaves vectors as they are."""

    shared: Cast | None = None
    """For a camera with no cast of its own, and for a picture from no camera."""
    by_camera: Mapping[int, Cast] = field(default_factory=dict)
    moved: Mapping[int, float] = field(default_factory=dict)
    """A camera's cast does not describe what it saw before it was moved."""

    @classmethod
    def measure(cls, crops: Crops, visit_ids: Rows, moved: Mapping[int, float]) -> Self:
        """`visit_ids` is [visits, moments]. A visit with a crop that `crops`, in order of id, lacks is left out."""
        rows = find(crops.ids, visit_ids)
        rows = rows[(rows >= 0).all(axis=1)]
        if not len(rows):
            return cls()
        shared = Cast.measure(crops.vectors[rows[evenly(len(rows), 2 * SAMPLED_VISITS)]])
        cameras = crops.cameras[rows[:, 0]]
        keys, counts = np.unique(cameras, return_counts=True)
        by_camera = {
            key: Cast.measure(crops.vectors[rows[cameras == key]], shared.mean)
            for key in keys[counts >= _HALF_TRUSTED_PEOPLE].tolist()
        }
        return cls(shared, by_camera, moved)

    def remove(self, vectors: Floats, cameras: CameraKeys, seconds: Seconds) -> Vectors:
        """Return unit rows that can be compared across cameras."""
        if self.shared is None or not len(vectors):
            return np.asarray(vectors, np.float32)
        for camera, moved in self.moved.items():
            cameras = np.where((cameras == camera) & (seconds < moved), NO_CAMERA, cameras)
        order = cameras.argsort(kind="stable")
        keys, starts = np.unique(cameras[order], return_index=True)
        grouped = np.asarray(vectors[order], np.float32)
        for key, start, stop in zip(
            keys.tolist(), starts.tolist(), [*starts[1:].tolist(), None], strict=True
        ):
            cast = self.by_camera.get(key, self.shared)
            grouped[start:stop] = cast.whiten(grouped[start:stop] - cast.mean)
        cleaned = np.empty_like(grouped)
        cleaned[order] = unit(grouped)
        return cleaned

    def removed(self, cameras: CameraKeys) -> Floats:
        """Return the share of each camera's cast that `remove` takes away."""
        return np.array(
            [self.by_camera[key].removed if key in self.by_camera else 0 for key in cameras.tolist()]
        )

    def as_queries(self, cleaned: Vectors) -> Vectors:
        """Return vectors whose nearest stored embeddings are, near enough, the nearest once casts are removed."""
        return cleaned if self.shared is None else np.asarray(unit(self.shared.whiten(cleaned)), np.float32)
