"""Millimetres per pixel, from the header's regions."""

from collections.abc import Sequence

from pipeline.findings import ScaleSource
from pipeline.reading.header import Region, RegionKind
from pipeline.views.box import Box
from pipeline.views.view import Scale

HELD = 0.9
"""The share of a pane that a region must cover to speak for it."""


def region_scale(pane: Box, regions: Sequence[Region]) -> Scale | None:
    """None as well where two regions hold the pane and disagree."""
    spacings = [
        region.mm_per_pixel
        for region in regions
        if region.kind is RegionKind.TISSUE
        and region.mm_per_pixel
        and (Box.of_region(region) & pane).area >= HELD * pane.area
    ]
    if not spacings or any(max(axis) > 1.02 * min(axis) for axis in zip(*spacings, strict=True)):
        return None
    return Scale(*spacings[0], ScaleSource.REGION)
