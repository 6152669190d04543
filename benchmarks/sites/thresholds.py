"""What the thresholds of a visit trade, on passes by people that the suite does not report on."""

from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.sites import recordings, tracks
from benchmarks.sites.embeddings import Embeddings
from benchmarks.sites.recordings import Recording, Shots
from resight.domain.columns import Crops
from resight.ranking import visits
from resight.ranking.fit.casts import fit_casts

_TRIED = {
    "_LIKENESS": (0.5, 0.6, 0.7),
    "_SAME_TRACK_LIKENESS": (0.45, 0.55, 0.65),
    "_STRICTER_AFTER_A_PAUSE": (0, 0.25, 0.5, 0.75),
}
_PEOPLE, _FEWEST_FRAMES = 150, 4


def _as_tracks(recording: Recording) -> Shots:
    """Each pass of a few frames, at two a second."""
    shots = recording.probes + recording.gallery
    shots = shots[np.isin(shots.people, np.unique(shots.people)[:_PEOPLE])]
    shots = shots[np.lexsort((shots.seconds, shots.cameras, shots.people))]
    _, firsts, passes, sizes = np.unique(
        np.column_stack([shots.people, shots.cameras]), True, True, True, axis=0
    )
    return replace(shots, seconds=(np.arange(len(shots)) - firsts[passes]) / 2)[
        sizes[passes] >= _FEWEST_FRAMES
    ]


def compare_thresholds(data: Path, networks: dict[str, Embeddings]) -> None:
    sites = {
        "default": recordings.cuhk03(data, 0),
        "blind": recordings.one_pass_each(recordings.market_training(data)),
    }
    trials = []
    for network, recording in sites.items():
        for fault in tracks.FAULTS:
            shots = tracks.with_fault(_as_tracks(recording), fault, np.random.default_rng(0))
            columns = (
                shots.cameras.astype(np.int32),
                shots.seconds,
                shots.tracks,
                np.zeros(len(shots), np.int8),
            )
            crops = Crops(np.arange(len(shots)) + 1, networks[network].of(shots), *columns)
            trials.append((shots, crops, fit_casts(crops)))
    for name, values in _TRIED.items():
        for value in values:
            with patch.object(visits, name, value):
                labelled = [(shots, visits.label_visits(crops, casts)) for shots, crops, casts in trials]
            scores = [
                tracks.score_visits(shots, [np.flatnonzero(labels == label) for label in np.unique(labels)])
                for shots, labels in labelled
            ]
            whole, mixed = np.mean(scores, axis=0)
            print(
                f"{name} = {value}: {whole:.1f}% of passes are one visit, {mixed:.2f}% of visits hold two people"
            )
