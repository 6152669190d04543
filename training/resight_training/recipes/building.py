"""From a recipe to its network and its task."""

from collections.abc import Sequence

from torch import nn

from resight.domain.errors import InvalidInput
from resight_training.networks.facenet import FaceNet
from resight_training.networks.pcb import StripedOSNet
from resight_training.networks.student import Student
from resight_training.networks.teacher import Teacher
from resight_training.networks.visual_stream import VisualStream
from resight_training.recipes.disentangling import Disentangling
from resight_training.recipes.distillation import Distillation
from resight_training.recipes.identity import Identity
from resight_training.recipes.multi_modal import Siamese, Stripes
from resight_training.recipes.recipe import Recipe
from resight_training.recipes.task import Task


def build_network(recipe: Recipe, *, pretrained: bool = False) -> nn.Module:
    match recipe.method:
        case "identity":
            return Teacher(recipe.backbone, recipe.height, recipe.width, pretrained=pretrained)
        case "distillation":
            return Student(recipe.backbone, recipe.height, recipe.dimension, pretrained=pretrained)
        case "disentangling":
            return VisualStream(
                recipe.backbone, recipe.dimension, 1 + recipe.disentangle, pretrained=pretrained
            )
        case "stripes":
            return StripedOSNet(recipe.height, recipe.dimension)
        case "siamese":
            return FaceNet(recipe.dimension)
        case "linking":
            raise InvalidInput(
                "The linking method builds no network. `resight-train adapt` takes a bundle's."
            )


def build_task(
    recipe: Recipe, network: nn.Module, people: int, teachers: Sequence[tuple[Recipe, nn.Module]]
) -> Task:
    if bool(teachers) != (recipe.method == "distillation"):
        raise InvalidInput("The appearance, head and body recipes need --teacher, and no other takes one.")
    if other := {taught.region for taught, _ in teachers} - {recipe.region}:
        raise InvalidInput(
            f"This recipe sees the {recipe.region} region, but a teacher the {other.pop()} region."
        )
    match network:
        case Teacher():
            return Identity(recipe, network, people)
        case VisualStream():
            return Disentangling(recipe, network, people)
        case StripedOSNet():
            return Stripes(recipe, network, people)
        case FaceNet():
            return Siamese(recipe, network)
        case _:
            return Distillation(recipe, network, teachers)
