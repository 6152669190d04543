"""Backbones from timm, without their classifiers."""

from typing import Any

import timm

from resight.domain.errors import SetupError


def create_backbone(name: str, *, pretrained: bool, **options: Any) -> Any:
    try:
        return timm.create_model(name, pretrained=pretrained, num_classes=0, global_pool="", **options)
    except (RuntimeError, OSError) as error:
        raise SetupError(
            f"timm cannot supply the backbone {name!r}: {error}\n"
            "Check its name and the connection to Hugging Face, or use --set pretrained=false."
        ) from error
