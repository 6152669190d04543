"""The model bundle: a folder with `model.json` and the ONNX files that it names."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, model_validator

from resight.domain.errors import Conflict, InvalidInput, SetupError
from resight.domain.resources import shipped

FORMAT = 1
DEFAULT_MODEL = "default"

StreamName = Literal["appearance", "head", "body"]
Region = Literal["full", "head", "body"]


class Stream(BaseModel):
    """One network. It takes uint8 RGB [n, height, width, 3] and returns unit float32 [n, dimension]."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    file: str = Field(pattern=r"^[\w-][\w.-]*\.onnx$")
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    region: Region
    height: PositiveInt
    width: PositiveInt
    dimension: PositiveInt


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int = FORMAT
    name: str = Field(pattern=r"^[\w.-]{1,64}$")
    licence: str
    training_data: str
    streams: dict[StreamName, Stream]
    accuracy: dict[str, dict[str, float]] = {}
    """Measured percentages by benchmark, such as {"market1501": {"rank1": 90.9, "map": 79.3}}."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.format > FORMAT:
            raise ValueError(f"format {self.format} is from a newer release; upgrade Resight")
        if "appearance" not in self.streams:
            raise ValueError("streams must include 'appearance'")
        return self


@dataclass(frozen=True, slots=True)
class Bundle:
    """A manifest with its graphs in memory, checked against their hashes."""

    manifest: Manifest
    graphs: Mapping[StreamName, bytes]

    def __post_init__(self) -> None:
        for name, stream in self.manifest.streams.items():
            if hashlib.sha256(self.graphs[name]).hexdigest() != stream.sha256:
                raise SetupError(f"{stream.file} does not match its hash in model.json. Export it again.")

    @property
    def id(self) -> str:
        """Names the appearance network: equal ids mean comparable embeddings."""
        return f"{self.manifest.name}-{self.manifest.streams['appearance'].sha256[:12]}"

    @property
    def dimension(self) -> int:
        return self.manifest.streams["appearance"].dimension

    def with_appearance(self, graph: bytes, *, name: str, training_data: str) -> Self:
        """The same bundle with other weights in its appearance stream, and no measured accuracy."""
        digest = hashlib.sha256(graph).hexdigest()
        stream = self.manifest.streams["appearance"].model_copy(update={"sha256": digest})
        streams = {**self.manifest.streams, "appearance": stream}
        changes = {"name": name, "training_data": training_data, "streams": streams, "accuracy": {}}
        return type(self)(self.manifest.model_copy(update=changes), {**self.graphs, "appearance": graph})

    @classmethod
    def from_parts(cls, fields: Mapping[str, Any], graphs: Mapping[str, bytes]) -> Self:
        manifest = Manifest.model_validate(fields)
        return cls(manifest, {name: graphs.get(name, b"") for name in manifest.streams})

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            manifest = Manifest.model_validate_json((folder / "model.json").read_bytes())
            return cls(
                manifest, {name: (folder / s.file).read_bytes() for name, s in manifest.streams.items()}
            )
        except (OSError, ValidationError) as error:
            raise SetupError(f"{folder} is not a usable model bundle: {error}") from error

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, stream in self.manifest.streams.items():
            (folder / stream.file).write_bytes(self.graphs[name])
        # Last and in one step, so that a folder with a manifest is a whole bundle.
        partial = folder / "model.json.partial"
        partial.write_text(self.manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
        partial.replace(folder / "model.json")


@dataclass(frozen=True, slots=True)
class External:
    """No network: the pipelines send their own embeddings."""

    dimension: int

    @property
    def id(self) -> str:
        return f"external-{self.dimension}"


Model = Bundle | External


def find_model(reference: str) -> Model:
    """Resolve a shipped name, a bundle folder, `hf:owner/name` or `external-<dimension>`."""
    if external := re.fullmatch(r"external-([1-9]\d{0,3})", reference):
        return External(int(external[1]))
    if reference.startswith("hf:"):
        return Bundle.read(download(reference, "model.json", "*.onnx"))
    names = shipped_names()
    if reference in names:
        return Bundle.read(shipped("models") / reference)
    if Path(reference).is_dir():
        return Bundle.read(Path(reference))
    raise SetupError(
        f"There is no model {reference!r}. Give a shipped name ({', '.join(names)}), a bundle folder, "
        "hf:owner/name or external-<dimension>."
    )


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in shipped("models").glob("*/model.json"))


def find_bundle(reference: str) -> Bundle:
    model = find_model(reference)
    if not isinstance(model, Bundle):
        raise InvalidInput(f"{reference} has no network. Give a shipped model's name or a bundle's folder.")
    return model


def name_for(folder: Path) -> str:
    """A new bundle takes its folder's name. Checked first, so that no long job fails at its end."""
    if (folder / "model.json").exists() or folder.is_file():
        raise Conflict(f"{folder} already exists, and a gallery may depend on it. Give a new folder.")
    return re.sub(r"[^\w.-]", "-", folder.resolve().name)[:64]


def download(reference: str, *patterns: str) -> Path:
    """Fetch the matching files of the Hugging Face repository `hf:owner/name`; return their folder."""
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(reference.removeprefix("hf:"), allow_patterns=list(patterns)))
    except (OSError, ValueError) as error:
        raise SetupError(f"{reference} could not be downloaded: {error}") from error
