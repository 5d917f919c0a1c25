"""Copy-paste augmentation: nodules in healthy views, so each scanner is seen with and without one."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Floats, Pixels
from training.data.lesions import with_fluid
from training.segmentation.scenes import Scene

CONTEXT = 1.5
"""The patch's size over the nodule's."""


def graft(host: Scene, donor: Scene, rng: np.random.Generator) -> Scene:
    """Copy the donor's largest nodule, as echo relative to its surroundings, into the host's gland."""
    if host.gland is None:
        return host
    room = cv2.distanceTransform(host.gland, cv2.DIST_L2, 3)
    if room.max() < 0.035 * host.pixels.shape[1]:
        return host
    centre = rng.choice(np.argwhere(room > 0.7 * room.max()))
    pixels, mask = _paste(host, donor, centre, room.max() * rng.uniform(0.7, 2.3), rng)
    return Scene(pixels, mask, host.gland | mask)


def cyst(host: Scene, rng: np.random.Generator) -> Scene:
    """Simulate a cyst in place of the host's nodule, or as an oval in its healthy gland."""
    fluid = host.nodule
    if host.gland is not None and not fluid.any():
        room = cv2.distanceTransform(host.gland, cv2.DIST_L2, 3)
        if room.max() < 0.025 * host.pixels.shape[1]:
            return host
        y, x = rng.choice(np.argwhere(room > 0.7 * room.max())).tolist()
        height = float(room.max()) * rng.uniform(0.6, 1.9)
        oval = (x, y), (height * rng.uniform(0.95, 1.7), height), rng.uniform(-20, 20)
        fluid = cast(Pixels, cv2.ellipse(np.zeros_like(fluid), oval, (255,), cv2.FILLED))
    gland = None if host.gland is None else host.gland | fluid
    return Scene(with_fluid(host.pixels, fluid > 127, rng), fluid, gland)


def decoy(host: Scene, donor: Scene, rng: np.random.Generator) -> Scene:
    """Paste a nodule beside the gland as a hard negative, like an oesophagus, a vessel or a muscle."""
    if host.gland is None:
        return host
    height = host.pixels.shape[1] * rng.uniform(0.07, 0.24)
    away = cv2.distanceTransform(~host.gland, cv2.DIST_L2, 3)
    places = np.argwhere((away > 0.3 * height) & (away < 0.6 * height))
    if not len(places):
        return host
    pixels, _ = _paste(host, donor, rng.choice(places), height, rng)
    gland = cv2.GaussianBlur(host.gland, (0, 0), 1.5) / 255
    return Scene((host.pixels * gland + pixels * (1 - gland)).astype(np.uint8), host.nodule, host.gland)


def _paste(
    host: Scene, donor: Scene, centre: NDArray[np.intp], height: float, rng: np.random.Generator
) -> tuple[Pixels, Pixels]:
    """The host's pixels with the nodule in them, and its mask."""
    (y, x), (rows, columns) = centre, host.pixels.shape
    *patches, elongation = _lift_nodule(donor)
    height *= CONTEXT
    size = round(height * np.clip(elongation, 0.8, 1.8)), round(height)
    place = np.array([[1, 0, x - size[0] // 2], [0, 1, y - size[1] // 2]], np.float32)
    ratio, inside = (
        cv2.warpAffine(cv2.resize(patch, size, interpolation=cv2.INTER_AREA), place, (columns, rows))
        for patch in patches
    )
    # Hardly more than the outline is blended: enough to carry a halo.
    alpha = np.clip(1.8 * cv2.GaussianBlur(inside, (0, 0), 0.035 * height), 0, 1)
    level = cv2.mean(host.pixels, host.gland)[0]
    # The graft takes the host's grain, or the donor's would give it away.
    ratio = cv2.GaussianBlur(ratio, (0, 0), rng.uniform(0.5, 1.4))
    grain = host.pixels / (cv2.GaussianBlur(host.pixels.astype(np.float32), (0, 0), 2) + 1)
    nodule = level * ratio ** rng.uniform(0.9, 1.5) * rng.uniform(0.6, 1.0) * grain
    pixels = np.clip(host.pixels * (1 - alpha) + nodule * alpha, 0, 255).astype(np.uint8)
    return pixels, cast(Pixels, (inside > 0.5) * np.uint8(255))


def _lift_nodule(donor: Scene) -> tuple[Floats, Floats, float]:
    """Return a nodule's patch (relative to the surrounding echo), its mask and its aspect ratio."""
    contours, _ = cv2.findContours(donor.nodule, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    contour = max(contours, key=cv2.contourArea)
    left, top, width, height = cv2.boundingRect(contour)
    alone = cv2.drawContours(np.zeros_like(donor.nodule), [contour], 0, (1,), cv2.FILLED)
    size, centre = (round(width * CONTEXT), round(height * CONTEXT)), (left + width / 2, top + height / 2)
    patch = cv2.getRectSubPix(donor.pixels, size, centre).astype(np.float32)
    inside = cv2.getRectSubPix(alone, size, centre).astype(np.float32)
    surroundings = np.percentile(patch[inside == 0], 60) if (inside == 0).any() else patch.mean()
    return patch / np.float32(surroundings + 1), inside, width / height
