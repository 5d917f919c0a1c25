"""Cuts a panorama into overlapping tiles of the usual shape, and joins their maps."""

import math
from collections.abc import Sequence

import numpy as np

from pipeline.core.arrays import Floats
from pipeline.nodules.segmentation import ViewMaps
from pipeline.views.view import View

MAX_ASPECT = 2.1
"""Width over depth. A wider view would be squeezed too far, and its small nodules lost."""
TILE_ASPECT = 1.5
MIN_OVERLAP = 0.35


def tiles_of(view: View) -> list[slice]:
    """Return the columns of each tile. An ordinary view is one tile."""
    rows, columns = view.pixels.shape
    depth = rows * (view.scale.mm_down / view.scale.mm_across if view.scale else 1)
    if columns <= MAX_ASPECT * depth:
        return [slice(0, columns)]
    width = math.ceil(TILE_ASPECT * depth)
    count = 1 + math.ceil((columns - width) / ((1 - MIN_OVERLAP) * width))
    return [slice(start, start + width) for start in np.linspace(0, columns - width, count, dtype=int)]


def join_tiles(view: View, maps: Sequence[ViewMaps]) -> ViewMaps:
    """Join the maps of a view's tiles."""
    if len(maps) == 1:
        return maps[0]
    found = list(zip(tiles_of(view), maps, strict=True))
    presence = max(part.presence for _, part in found)
    # A tile's map shows its likeliest place even where it holds no nodule.
    showing = [(tile, part.nodule) for tile, part in found if part.presence >= presence / 2]
    return ViewMaps(
        nodule=_overlaid(view, showing),
        gland=_overlaid(view, [(tile, part.gland) for tile, part in found]),
        presence=presence,
        neck=max(part.neck for _, part in found),
        upside_down=sum(part.upside_down for _, part in found) > len(maps) / 2,
    )


def _overlaid(view: View, parts: Sequence[tuple[slice, Floats]]) -> Floats:
    tile, first = parts[0]
    rows, columns = first.shape
    cells_per_pixel = columns / (tile.stop - tile.start)
    whole = np.zeros((rows, round(view.pixels.shape[1] * cells_per_pixel)), np.float32)
    for tile, part in parts:
        start = min(round(tile.start * cells_per_pixel), whole.shape[1] - columns)
        window = whole[:, start : start + columns]
        np.maximum(window, part, out=window)
    return whole
