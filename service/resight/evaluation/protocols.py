"""Which crops of a data set are asked about, which are searched, and which matches count."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from resight.domain.errors import InvalidInput
from resight.evaluation.layouts import Dataset, Sample, Samples

ProtocolName = Literal["standard", "same-clothes", "clothes-change", "prcc-paper"]

_VC_CLOTHES_CAMERAS = {"same-clothes": ("2", "3"), "clothes-change": ("3", "4")}


@dataclass(frozen=True)
class Trial:
    """A data set under one protocol."""

    protocol: ProtocolName
    query: Samples
    gallery: Samples

    def judge(self, probe: Sample) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Return two masks over the gallery: the right answers, and those that count neither way."""
        people, cameras, outfits = self._labels
        same_person = people == probe.person
        ignored = cameras == probe.camera
        if self.protocol == "same-clothes":
            ignored |= outfits != probe.outfit
        elif self.protocol == "clothes-change":
            ignored |= outfits == probe.outfit
        return same_person & ~ignored, same_person & ignored

    @cached_property
    def _labels(self) -> tuple[NDArray[Any], ...]:
        return (
            np.array([sample.person for sample in self.gallery]),
            np.array([sample.camera for sample in self.gallery]),
            np.array([sample.outfit or "" for sample in self.gallery]),
        )


def protocols_of(dataset: Dataset) -> tuple[ProtocolName, ...]:
    """The protocols that this data set's labels allow."""
    if any(sample.outfit is None for sample in dataset.query + dataset.gallery):
        return ("standard",)
    clothes: tuple[ProtocolName, ...] = ("standard", "same-clothes", "clothes-change")
    return (*clothes, "prcc-paper") if dataset.layout == "prcc" else clothes


def make_trial(dataset: Dataset, protocol: ProtocolName = "standard") -> Trial:
    if protocol not in (allowed := protocols_of(dataset)):
        raise InvalidInput(
            f"This data set has no {protocol} protocol. Use {' or '.join(allowed)}. "
            "The clothes protocols need an outfit for every crop, and prcc-paper needs PRCC."
        )
    query, gallery = dataset.query, dataset.gallery
    if protocol == "prcc-paper":
        query, gallery = _paper_split(query + gallery)
    elif protocol != "standard" and dataset.layout == "prcc":
        query = _seen_by(query, "B" if protocol == "same-clothes" else "C")
    elif protocol != "standard" and dataset.layout == "vc-clothes":
        query, gallery = (_seen_by(part, *_VC_CLOTHES_CAMERAS[protocol]) for part in (query, gallery))
    if not query or not gallery:
        raise InvalidInput(
            f"The {protocol} protocol finds {len(query)} query and {len(gallery)} gallery crops. "
            "It needs both; in a manifest, name them in a split column."
        )
    return Trial(protocol, query, gallery)


def _seen_by(samples: Samples, *cameras: str) -> Samples:
    return tuple(sample for sample in samples if sample.camera in cameras)


def _paper_split(samples: Samples) -> tuple[Samples, Samples]:
    """The multi-modal paper's section 3.1: two random queries a person and camera, and the rest as gallery.

    Same-clothes matches count, so its figures are far above those of the clothes-change protocol.
    """
    groups = defaultdict(list)
    for sample in samples:
        groups[sample.person, sample.camera].append(sample)
    random = np.random.default_rng(0)
    query = tuple(group[row] for group in groups.values() for row in random.permutation(len(group))[:2])
    asked = set(query)
    return query, tuple(sample for sample in samples if sample not in asked)
