"""Other people's networks, imported as `resight model import` does."""

from pathlib import Path

from resight.embedding.bundle import Bundle, Manifest
from resight.embedding.foreign.conventions import CONVENTIONS, Maker
from resight.embedding.foreign.importing import import_network
from resight.embedding.foreign.original import Original

BLIND_FILE = "osnet_x0_25_msmt17.onnx"
INTEL_FILE = "person-reidentification-retail-0267.onnx"


def imported(file: Path, maker: Maker, name: str) -> Bundle:
    network = import_network(Original.read(file), CONVENTIONS[maker])
    manifest = Manifest(
        name=name, licence="Its maker's", training_data="Its maker's", streams={"appearance": network.stream}
    )
    return Bundle(manifest, {"appearance": network.graph})


def blind_bundle(file: Path) -> Bundle:
    """Torchreid's OSNet x0.25, trained on MSMT17, which has seen none of the suite's sites."""
    return imported(file, "torchreid", "blind")
