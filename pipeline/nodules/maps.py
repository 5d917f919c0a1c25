"""Runs the find graph on views."""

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
"""The confidences at which a view gets a second look."""


def map_views(backend: Backend, views: Sequence[View], settings: FindSettings) -> list[ViewMaps]:
    """Each view's maps, with no pre-filter."""
    if not views:
        return []
    return list(filter(None, by_view(views, maps_of(backend, enhanced(views, settings.view), settings))))


def enhanced(views: Sequence[View], settings: Enhancement) -> Pixels:
    """The graph's input: a row for each tile of each view."""
    tiles = [view.pixels[:, columns] for view in views for columns in tiles_of(view)]
    return np.stack([enhance(tile, settings) for tile in tiles])[:, None]


def by_view(views: Sequence[View], by_tile: Iterable[ViewMaps | None]) -> list[ViewMaps | None]:
    remaining = iter(by_tile)
    return [join_tiles(view, list(islice(remaining, len(tiles_of(view))))) for view in views]


def maps_of(backend: Backend, tiles: Pixels, settings: FindSettings) -> list[ViewMaps]:
    """A tile with the skin at the bottom is turned and read again. Its maps are turned back."""
    maps = _read(backend, tiles, settings)
    if inverted := [row for row, each in enumerate(maps) if each.upside_down]:
        for row, turned in zip(
            inverted, _read(backend, tiles[inverted, :, ::-1].copy(), settings), strict=True
        ):
            maps[row] = (
                replace(maps[row], upside_down=False)  # Turning did not help, so it was upright.
                if turned.upside_down
                else replace(turned, nodule=turned.nodule[::-1], gland=turned.gland[::-1], upside_down=True)
            )
    return maps


def _read(backend: Backend, tiles: Pixels, settings: FindSettings) -> list[ViewMaps]:
    """A doubtful tile's answer is averaged with that for its mirror image."""
    maps = _run(backend, tiles)
    doubtful = [row for row, each in enumerate(maps) if MIN_DOUBTFUL < each.confidence < MAX_DOUBTFUL]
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
