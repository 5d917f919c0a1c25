"""Random augmentation of a batch of crops, on the device that holds them."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from training.recipes.recipe import Augmentation

EIGHTH_TURN = math.pi / 4


def augment(crops: Tensor, settings: Augmentation) -> Tensor:
    """Return augmented crops as floats. The outline channel gets only the geometric changes."""
    draws = torch.rand(8, len(crops), device=crops.device) * 2 - 1
    grid = functional.affine_grid(_motion(draws[:6], settings), list(crops.shape), align_corners=False)
    moved = functional.grid_sample(crops.float(), grid, padding_mode="reflection", align_corners=False)
    pixels, outline = moved.chunk(2, 1)
    gain, gamma = (draws[6:] * settings.gain).exp()[:, :, None, None, None]
    pixels = 255 * gain * (pixels / 255) ** gamma + settings.noise * torch.randn_like(pixels)
    return torch.cat([pixels.clamp(0, 255), outline], 1)


def _motion(draws: Tensor, settings: Augmentation) -> Tensor:
    turn, zoom, right, down, mirror, flip = draws
    angle = turn * math.radians(settings.rotation_degrees)
    if settings.on_grid:
        angle = (angle / EIGHTH_TURN).round() * EIGHTH_TURN
        right, down = (1.499 * right).round(), (1.499 * down).round()
    scale = 1 + settings.zoom * zoom
    across = torch.where(mirror < 0, -scale, scale) if settings.mirror else scale
    along = torch.where(flip < 0, -scale, scale) if settings.upside_down else scale
    top = [across * angle.cos(), -along * angle.sin(), 2 * settings.shift * right]
    bottom = [across * angle.sin(), along * angle.cos(), 2 * settings.shift * down]
    return torch.stack(top + bottom, 1).view(-1, 2, 3)
