"""The worker's folder: the bundles that it may need again, and the round under way. It holds no pictures."""

import shutil
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from resight.embedding.bundle import Bundle
from resight.schemas.learning import Footage, NetworkScore
from resight_training.runs import write_json

Place = Literal["base", "previous", "round/candidate", "round/before"]


class Decision(BaseModel):
    winner: Place | None
    """None leaves the gallery as it is."""
    reason: str
    scores: list[NetworkScore] = []
    too_little: bool = False
    asked: bool = False
    """Whether the server has taken the request to move."""


class Round(BaseModel):
    number: int
    serving: str
    """The model that it set out to beat."""
    footage: Footage
    decision: Decision | None = None


class Shelf:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.run_folder = folder / "round/run"
        self._round_file = folder / "round/round.json"

    def bundle(self, place: Place) -> Bundle | None:
        folder = self.folder / place
        return Bundle.read(folder) if (folder / "model.json").exists() else None

    def put(self, place: Place, bundle: Bundle) -> None:
        if self.bundle(place) != bundle:
            self.drop(place)
            bundle.write(self.folder / place)

    def drop(self, place: Place) -> None:
        self._remove(self.folder / place / "model.json")

    def round(self) -> Round | None:
        return Round.model_validate_json(self._round_file.read_bytes()) if self._round_file.exists() else None

    def save(self, round_: Round) -> None:
        write_json(round_, self._round_file)

    def end_round(self) -> None:
        self._remove(self._round_file)

    def _remove(self, record: Path) -> None:
        """Delete a folder, beginning with the file that says it is whole."""
        record.unlink(missing_ok=True)
        if record.parent.exists():
            shutil.rmtree(record.parent)
