"""Turns loose bounding boxes into outlines, with a network that learns from the sets that have masks."""

from collections.abc import Sequence
from typing import Any, cast

import cv2
import numpy as np
import torch
from torch import nn

from pipeline.bundle.manifest import Enhancement
from pipeline.core.arrays import Floats, Mask, Pixels
from pipeline.views.enhance import enhance
from training.data.drawings import Polygon
from training.data.restyle import restyle
from training.data.views import LabelledView
from training.segmentation.examples import example_of
from training.segmentation.scenes import Scene

CROP = Enhancement(rows=96, columns=96, denoise=False, clahe_clip=0)
CONTEXT = 0.12
"""The margin shown on each side of a box, as a fraction of the box."""
MAX_SLACK = 0.3
"""The largest gap between an outline and a side of its training box, as a fraction of the outline."""
MIN_FILL = 0.2
"""The fraction of its box that an outline must fill. Otherwise an ellipse is used instead."""
OVAL_SHARE = 0.85


def draw_boxed(scenes: Sequence[Scene], rng: np.random.Generator) -> tuple[Any, ...]:
    """Draw one training example: a nodule in a box that is loose by a random amount."""
    scene = scenes[int(rng.integers(len(scenes)))]
    contours, _ = cv2.findContours(scene.nodule, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    contour = max(contours, key=cv2.contourArea)
    alone = cv2.drawContours(np.zeros_like(scene.nodule), [contour], 0, (255,), cv2.FILLED)
    left, top, width, height = cv2.boundingRect(contour)
    slack = rng.uniform(0, MAX_SLACK) * rng.uniform(0.1, 1.3, 4) - 0.02
    box = (
        left - slack[0] * width,
        top - slack[1] * height,
        width * (1 + slack[0] + slack[2]),
        height * (1 + slack[1] + slack[3]),
    )
    side = int(rng.integers(CROP.rows * 2 // 3, 2 * CROP.rows))
    pixels, nodule = (_cut(cast(Pixels, layer), box, side) for layer in (scene.pixels, alone))
    return example_of(Scene(restyle(pixels, rng), nodule), CROP)


@torch.no_grad()
def outline_box(network: nn.Module, labelled: LabelledView, box: Mask) -> Polygon:
    """Segment the nodule in a box, and return its outline in the view's pixels."""
    left, top, width, height = bounds = cv2.boundingRect(box.view(np.uint8))
    crop = torch.from_numpy(enhance(_cut(labelled.view.pixels, bounds, 2 * CROP.rows), CROP))[None, None]
    straight, mirrored = network(torch.cat([crop, crop.flip(3)])).maps[:, 0].sigmoid()
    across, down = round(CONTEXT * width), round(CONTEXT * height)
    size = width + 2 * across, height + 2 * down
    probability = cast(Floats, cv2.resize((straight + mirrored.flip(1)).numpy() / 2, size))
    inside = probability[down : down + height, across : across + width] > 0.5
    contours, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    contour = max(contours, key=cv2.contourArea, default=None)
    if contour is None or cv2.contourArea(contour) < MIN_FILL * width * height:
        radii = round(OVAL_SHARE * width / 2), round(OVAL_SHARE * height / 2)
        contour = np.array(cv2.ellipse2Poly((width // 2, height // 2), radii, 0, 0, 360, 10))
    return Polygon.through(contour.reshape(-1, 2) + np.array([left, top]))


def _cut(pixels: Pixels, box: Sequence[float], side: int) -> Pixels:
    """The box with its context, stretched to a square."""
    left, top, width, height = box
    across, down = (side / (length * (1 + 2 * CONTEXT)) for length in (width, height))
    matrix = [[across, 0, (CONTEXT * width - left) * across], [0, down, (CONTEXT * height - top) * down]]
    return cast(Pixels, cv2.warpAffine(pixels, np.array(matrix), (side, side)))
