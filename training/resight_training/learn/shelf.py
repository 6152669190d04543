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
    otherwise: Literal["kept", "too_little", "failed"] = "kept"
    """How the round ends if there is no winner, and why the base wins if it does."""
    asked: bool = False
    """Whether the server has taken the request to move."""


class Round(BaseModel):
    number: int
    serving: str
    """The model that it set out to beat."""
    footage: Footage
    decision: Decision | None = None


class Move(BaseModel):
    to: str


class Shelf:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.run_folder = folder / "round/run"
        self._round_file = folder / "round/round.json"
        self._move_file = folder / "move.json"

    def bundle(self, place: Place) -> Bundle | None:
        folder = self.folder / place
        return Bundle.read(folder) if (folder / "model.json").exists() else None

    def put(self, place: Place, bundle: Bundle) -> None:
        if self.bundle(place) != bundle:
            self.drop(place)
            bundle.write(self.folder / place)

    def drop(self, place: Place) -> None:
        self._remove(self.folder / place / "model.json")

    def last_move(self) -> str | None:
        """The model that the worker last moved the gallery to."""
        return Move.model_validate_json(self._move_file.read_bytes()).to if self._move_file.exists() else None

    def record_move(self, to: str, previous: Bundle | None) -> None:
        if previous:
            self.put("previous", previous)
        else:
            self.drop("previous")
        write_json(Move(to=to), self._move_file)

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
