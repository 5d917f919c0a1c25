"""Runs the segmentation network (the find graph) on views."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from pipeline.backends.backend import Backend, run_finite
from pipeline.bundle.manifest import Enhancement, FindSettings
from pipeline.core.arrays import Pixels
from pipeline.core.graphs import Graph
from pipeline.nodules.segmentation import ViewMaps
from pipeline.nodules.tiles import join_tiles, tiles_of
from pipeline.views.enhance import enhance
from pipeline.views.view import View

UPSIDE_DOWN_THRESHOLD = 0.7
MIN_DOUBTFUL, MAX_DOUBTFUL = 0.05, 0.9
"""The confidences at which a view is run again in mirror image."""


def map_views(backend: Backend, views: Sequence[View], settings: FindSettings) -> list[ViewMaps]:
    """Return each view's probability maps."""
    if not views:
        return []
    tile_maps = map_tiles(backend, prepare_tiles(views, settings.view), settings)
    return join_by_view(views, tile_maps)


def prepare_tiles(views: Sequence[View], settings: Enhancement) -> Pixels:
    """Build the graph's input: a row for each tile of each view."""
    tiles = [view.pixels[:, columns] for view in views for columns in tiles_of(view)]
    return np.stack([enhance(tile, settings) for tile in tiles])[:, None]


def join_by_view(views: Sequence[View], by_tile: Iterable[ViewMaps]) -> list[ViewMaps]:
    """Join the maps of all tiles, given in input order, into those of each view."""
    remaining = iter(by_tile)
    return [join_tiles(view, list(islice(remaining, len(tiles_of(view))))) for view in views]


def map_tiles(backend: Backend, tiles: Pixels, settings: FindSettings) -> list[ViewMaps]:
    """Return each tile's probability maps.

    A tile with the skin at the bottom is flipped and run again, and its maps are flipped back.
    """
    maps = _run_with_mirroring(backend, tiles, settings)
    inverted = [row for row, result in enumerate(maps) if result.upside_down]
    if not inverted:
        return maps
    flipped_maps = _run_with_mirroring(backend, tiles[inverted, :, ::-1].copy(), settings)
    for row, flipped in zip(inverted, flipped_maps, strict=True):
        if flipped.upside_down:  # Flipping did not help, so the tile was upright.
            maps[row] = replace(maps[row], upside_down=False)
        else:
            maps[row] = replace(
                flipped, nodule=flipped.nodule[::-1], gland=flipped.gland[::-1], upside_down=True
            )
    return maps


def _run_with_mirroring(backend: Backend, tiles: Pixels, settings: FindSettings) -> list[ViewMaps]:
    """Run the graph. A doubtful tile's result is averaged with that of its mirror image."""
    maps = _run(backend, tiles)
    doubtful = [row for row, result in enumerate(maps) if MIN_DOUBTFUL < result.confidence < MAX_DOUBTFUL]
    if settings.second_look and doubtful:
        for row, mirrored in zip(doubtful, _run(backend, tiles[doubtful, :, :, ::-1].copy()), strict=True):
            first = maps[row]
            maps[row] = replace(
                first,
                nodule=(first.nodule + mirrored.nodule[:, ::-1]) / 2,
                presence=(first.presence + mirrored.presence) / 2,
            )
    return maps


def _run(backend: Backend, tiles: Pixels) -> list[ViewMaps]:
    found = run_finite(backend, Graph.FIND, {"views": tiles})
    # Earlier bundles have no such output.
    inverted = found.get("upside_down", np.zeros((len(tiles), 1))) > UPSIDE_DOWN_THRESHOLD
    return [
        ViewMaps(nodule, gland, presence.item(), neck.item(), upside_down.item())
        for nodule, gland, presence, neck, upside_down in zip(
            found["nodule"], found["gland"], found["presence"], found["neck"], inverted, strict=True
        )
    ]
