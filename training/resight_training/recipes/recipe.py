"""Everything that decides a training run, apart from its data and its starting weights."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)
from pydantic.dataclasses import dataclass

from resight.domain.errors import InvalidInput
from resight.embedding.bundle import Region

Method = Literal["identity", "distillation", "disentangling", "stripes", "siamese", "linking"]
Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True, kw_only=True, config=ConfigDict(extra="forbid", allow_inf_nan=False))
class Recipe:
    method: Method
    region: Region = "full"
    face_detector: str = ""
    """YuNet's file, or `hf:owner/name`, to place the head and body regions by faces, as the service can."""
    height: PositiveInt = 256
    width: PositiveInt = 128
    backbone: str = ""
    """A timm name. OSNet and FaceNet have none."""
    pretrained: bool = True
    dimension: PositiveInt = 256
    """A teacher ignores this: its size follows from its backbone."""

    epochs: PositiveFloat
    people_per_batch: Annotated[int, Field(ge=2)] = 32
    crops_per_person: PositiveInt = 4
    optimiser: Literal["adamw", "muon", "sgd"] = "adamw"
    learning_rate: PositiveFloat
    new_layer_factor: PositiveFloat = 1
    """Multiplies the rate of every layer outside the trunk."""
    layer_decay: Share = 1
    """Multiplies the rate once for each transformer block further from the output."""
    frozen: Share = 0
    """For `adapt`: the first layers, which make up this share of all layers' outputs, do not learn."""
    weight_decay: NonNegativeFloat = 0.05
    warmup: Share = 0.05
    schedule: Literal["cosine", "steps", "constant"] = "cosine"
    """`steps` is the first paper's: a tenth after every 35 epochs of 90."""
    held_out: Annotated[float, Field(ge=0, le=0.5)] = 0.04
    """The share of training identities kept back for choosing among checkpoints."""
    checks: PositiveInt = 5
    seed: NonNegativeInt = 0

    shift: Share = 0.08
    zoom: Share = 0.1
    narrow: Share = 0
    lighting: Share = 0
    focus: Share = 0
    erasing: Share = 0
    other_shoulders: Share = 0
    """The chance that a head's lowest rows, which show clothes, come from someone else."""
    channel_shuffle: Share = 0
    """The chance of another channel order. For the first paper, above 0 switches its augmentation on."""
    disentangle: bool = False

    @property
    def batch_size(self) -> int:
        return self.people_per_batch * self.crops_per_person

    def __post_init__(self) -> None:
        if self.method in ("identity", "siamese") and self.crops_per_person < 2:
            raise ValueError("this method compares pairs, so crops_per_person must be at least 2")
        if self.disentangle and not self.channel_shuffle:
            raise ValueError("disentangle needs channel_shuffle")
        if self.disentangle and (self.height % 32 or self.width % 32):
            raise ValueError("the decoder needs a height and a width divisible by 32")

    def changed(self, settings: Sequence[str]) -> Self:
        """Apply `field=value` settings."""
        changes = {name: value for name, _, value in (setting.partition("=") for setting in settings)}
        try:
            return TypeAdapter(type(self)).validate_python(asdict(self) | changes)
        except ValidationError as error:
            faults = "; ".join(": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
            raise InvalidInput(f"{faults}. `resight-train recipes NAME` lists every field.") from error
