"""Augmentation of whole batches on the training device.

Each function takes and returns RGB in [0, 1] as [n, 3, height, width], and changes each crop with its own
random draw and the given chance. None waits for the device, so a step can be captured as a CUDA graph.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

ORDERS = 6


def _uniform(pixels: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    return low + (high - low) * torch.rand(len(pixels), channels, 1, 1, device=pixels.device)


def _chosen(pixels: Tensor, chance: float) -> Tensor:
    return _uniform(pixels, 0, 1) < chance


def _places(pixels: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's distance from the top and from the left, from 0 to 1."""
    down, across = ((torch.arange(size, device=pixels.device) + 0.5) / size for size in pixels.shape[2:])
    return down[:, None], across[None]


def _strangers(pixels: Tensor) -> Tensor:
    """Other people's crops, given that a batch keeps each person's few crops together."""
    return pixels.roll(len(pixels) // 3, 0)


def reframe(pixels: Tensor, *, shift: float, zoom: float, narrow: float) -> Tensor:
    """Mirror, move and rescale, as a detector's box does. `narrow` is the chance of a box around a face."""
    down, across = (2 * place - 1 for place in _places(pixels))
    size, tight = _uniform(pixels, -zoom, zoom).exp(), _chosen(pixels, narrow)
    width = size * _uniform(pixels, -zoom, zoom).exp() * torch.where(tight, _uniform(pixels, 0.5, 0.9), 1)
    height = size * torch.where(tight, _uniform(pixels, 0.75, 1.15), 1)
    x = across * torch.where(_chosen(pixels, 0.5), -width, width) + _uniform(pixels, -2 * shift, 2 * shift)
    y = down * height + _uniform(pixels, -shift, shift) + torch.where(tight, height - 1, 0)
    grid = torch.stack([axis[:, 0].expand_as(pixels[:, 0]) for axis in (x, y)], dim=3)
    return F.grid_sample(pixels, grid, padding_mode="border", align_corners=False)


def relight(pixels: Tensor, chance: float) -> Tensor:
    """Another camera's exposure, white balance, contrast, saturation and gamma."""
    lit = pixels.clamp(min=1e-4) ** _uniform(pixels, -0.3, 0.4).exp()
    lit = lit * (_uniform(pixels, -0.3, 0.3) + _uniform(pixels, -0.1, 0.1, channels=3)).exp()
    lit = torch.lerp(lit.mean(1, keepdim=True), lit, _uniform(pixels, 0.65, 1.35))
    lit = torch.lerp(lit.mean((1, 2, 3), keepdim=True), lit, _uniform(pixels, 0.7, 1.35))
    return torch.where(_chosen(pixels, chance), lit.clamp(0, 1), pixels)


def refocus(pixels: Tensor, chance: float) -> Tensor:
    """A softer or a sharper camera, with some sensor noise."""
    soft = F.interpolate(F.avg_pool2d(pixels, 4), pixels.shape[2:], mode="bilinear")
    noise = torch.randn_like(pixels[:, :1]) * _uniform(pixels, 0, 0.02)
    focused = torch.lerp(pixels, soft, _uniform(pixels, -1.2, 1)) + noise
    return torch.where(_chosen(pixels, chance), focused.clamp(0, 1), pixels)


def erase(pixels: Tensor, chance: float) -> Tensor:
    """Hide a rectangle behind flat grey or a piece of another crop."""
    down, across = _places(pixels)
    inside = ((down - _uniform(pixels, 0.1, 0.9)).abs() < _uniform(pixels, 0.06, 0.25)) & (
        (across - _uniform(pixels, 0.1, 0.9)).abs() < _uniform(pixels, 0.1, 0.4)
    )
    cover = torch.where(_chosen(pixels, 0.5), 0.45, _strangers(pixels).flip(2))
    return torch.where(inside & _chosen(pixels, chance), cover, pixels)


def splice(pixels: Tensor, chance: float, highest: float, lowest: float) -> Tensor:
    """Replace everything below a random height with someone else."""
    below = _places(pixels)[0] > _uniform(pixels, highest, lowest)
    return torch.where(below & _chosen(pixels, chance), _strangers(pixels), pixels)


def blend(pixels: Tensor, chance: float) -> Tensor:
    """Mixup: lay another crop faintly over this one."""
    return torch.lerp(pixels, pixels.flip(0), _uniform(pixels, 0, 0.5) * _chosen(pixels, chance))


def change_scenery(pixels: Tensor, chance: float) -> Tensor:
    """Fade the left and right margins, which are mostly background, into another crop's colours."""
    outside = (((_places(pixels)[1] - 0.5).abs() - _uniform(pixels, 0.28, 0.4)) * 12).clamp(0, 1)
    scenery = _strangers(pixels).flip(1, 2).roll(pixels.shape[3] // 4, 3)
    return torch.lerp(pixels, scenery, outside * _chosen(pixels, chance))


def shuffle_channels(pixels: Tensor, orders: Tensor) -> Tensor:
    """Give each crop one of the six channel orders, of which 0 is RGB."""
    direction = torch.where(orders < 3, 1, -1)[:, None]
    channels = (orders[:, None] + direction * torch.arange(3, device=pixels.device)) % 3
    return pixels.gather(1, channels[:, :, None, None].expand_as(pixels))


def random_orders(batch: Tensor, chance: float, crops_per_person: int = 1) -> Tensor:
    """With the given chance, one of the five other channel orders for all of a person's crops."""
    count = len(batch) // crops_per_person
    orders = torch.randint(1, ORDERS, (count, 1), device=batch.device)
    shuffled = torch.rand(count, 1, device=batch.device) < chance
    return (orders * shuffled).expand(-1, crops_per_person).flatten()
