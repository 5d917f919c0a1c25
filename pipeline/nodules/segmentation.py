"""Turns the find graph's coarse probability maps into masks at the view's own resolution."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.bundle.manifest import FindSettings
from pipeline.core.arrays import Floats, Mask
from pipeline.nodules.candidate import Candidate
from pipeline.views.view import View

MIN_AREA_SHARE = 0.001
"""A share of the view's area: a nodule of about 1.5 mm in a view 40 mm wide and deep."""
MIN_PEAK = 0.5
"""An outline may run through lower probabilities, but must hold one this high."""


@dataclass(frozen=True)
class ViewMaps:
    """The find graph's output for one view."""

    nodule: Floats
    gland: Floats
    presence: float
    """The probability that the view shows a nodule."""
    neck: float
    """The probability that the view shows a neck."""
    upside_down: bool = False

    @property
    def confidence(self) -> float:
        """The confidence of the view's likeliest nodule."""
        return self.presence * float(self.nodule.max())


def find_candidates(
    view: View, maps: ViewMaps, settings: FindSettings, pixel_aspect: float
) -> list[Candidate]:
    """Return the nodules in a view, from left to right.

    A nodule's confidence is the view's `presence` times the highest probability inside the nodule.
    """
    if maps.confidence < settings.detection_threshold:
        return []
    probability = at_view_size(maps.nodule, view)
    gland = at_view_size(maps.gland, view) > 0.5
    pieces = _contours(probability > _outline_threshold(maps, settings))
    candidates = []
    for piece in sorted(pieces, key=lambda piece: int(piece[..., 0].min())):
        if cv2.contourArea(piece) < MIN_AREA_SHARE * probability.size:
            continue
        mask = cv2.drawContours(np.zeros(probability.shape, np.uint8), [piece], 0, (1,), cv2.FILLED)
        left, top, width, height = cv2.boundingRect(piece)
        box = np.s_[top : top + height, left : left + width]
        peak = cv2.minMaxLoc(probability[box], mask[box])[1]
        confidence = maps.presence * peak
        if peak > MIN_PEAK and confidence >= settings.detection_threshold:
            candidates.append(
                Candidate(view, mask.view(np.bool_), pixel_aspect, confidence, gland, maps.upside_down)
            )
    return candidates


def _outline_threshold(maps: ViewMaps, settings: FindSettings) -> float:
    """Lower the threshold for a faint map, of which the usual one would keep only the core."""
    share = max(float(maps.nodule.max()) ** 4, 0.5) if settings.second_look else 1
    return share * settings.outline_threshold


def boundary(candidate: Candidate) -> NDArray[np.int32]:
    """Return the x and y of the mask's outermost pixels, in the view's coordinates."""
    box = candidate.box
    return max(_contours(candidate.mask[box.slices], (box.left, box.top)), key=len)[:, 0]


def _contours(mask: Mask, offset: tuple[int, int] = (0, 0)) -> tuple[NDArray[np.int32], ...]:
    contours, _ = cv2.findContours(
        mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=offset
    )
    return cast(tuple[NDArray[np.int32], ...], contours)


def at_view_size(coarse: Floats, view: View) -> Floats:
    """Enlarge one of the find graph's maps to the size of its view."""
    return cast(Floats, cv2.resize(coarse, view.pixels.shape[::-1], interpolation=cv2.INTER_LINEAR))
