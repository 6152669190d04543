"""Examples for the API docs. They work as they stand."""

import base64
import io
from typing import Any

from fastapi import Body
from PIL import Image

TIME = "2026-12-01T09:30:00+01:00"


def example(**fields: Any) -> Any:
    """Annotate a route's JSON body with this example."""
    return Body(openapi_examples={"example": {"value": fields}})


def example_image() -> str:
    """A figure of three colours, as base64 PNG."""
    image = Image.new("RGB", (8, 16), "navy")
    image.paste("firebrick", (0, 0, 8, 9))
    image.paste("tan", (0, 0, 8, 3))
    image.save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


SIGHTING = {"image": example_image(), "camera_id": "lobby", "timestamp": TIME}
SIGHTING_FORM = {
    "camera_id": {"type": "string", "example": "lobby"},
    "timestamp": {"type": "string", "example": TIME},
}
