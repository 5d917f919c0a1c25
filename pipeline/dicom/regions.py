"""The ultrasound regions of PS3.3 C.8.5.5, and how far to trust them."""

from pydicom import uid

from pipeline.dicom.attributes import Attributes
from pipeline.dicom.header import Region, RegionKind

_TWO_D, _M_MODE, _SPECTRAL = 1, 2, 3
_UNSPECIFIED, _TISSUE, _COLOUR_FLOW = 0, 1, 2
_CENTIMETRES = 3
_OVERSHOOT = 1
"""Philips and Mindray write the image's size where the last pixel's index belongs."""
_MM_PER_PIXEL = (0.002, 2.0)
_PIXEL_ASPECT = (0.25, 4.0)
_MAX_REGIONS = 64


def regions_of(attributes: Attributes) -> tuple[Region, ...]:
    """Return the image's regions, clamped to its size, or none if they are stale."""
    rows, columns = attributes.integer("Rows"), attributes.integer("Columns")
    regions = _declared(attributes) or _of_volume(attributes, rows, columns)
    if _are_stale(regions, rows, columns):
        return ()
    return tuple(
        Region(r.kind, r.left, r.top, min(r.right, columns), min(r.bottom, rows), r.mm_per_pixel)
        for r in regions
    )


def has_stale_regions(attributes: Attributes) -> bool:
    return _are_stale(_declared(attributes), attributes.integer("Rows"), attributes.integer("Columns"))


def pixel_aspect_of(attributes: Attributes, regions: tuple[Region, ...]) -> float:
    """Return a pixel's height over its width: from the regions, other attributes, or else 1."""
    pairs = [region.mm_per_pixel[::-1] for region in regions if region.mm_per_pixel]
    for pair in pairs or map(attributes.numbers, ("PixelAspectRatio", "PixelSpacing")):
        if len(pair) == 2 and (aspect := plausible_aspect(*pair)):
            return aspect
    return 1.0


def plausible_aspect(down: float, across: float) -> float | None:
    """Return a pixel's height over its width, unless no scanner has such pixels."""
    return down / across if across > 0 and _within(down / across, _PIXEL_ASPECT) else None


def _declared(attributes: Attributes) -> list[Region]:
    items = attributes.items("SequenceOfUltrasoundRegions")[:_MAX_REGIONS]
    return [region for item in items if (region := _region(item))]


def _of_volume(attributes: Attributes, rows: int, columns: int) -> list[Region]:
    """An Enhanced US Volume has no regions. Its Pixel Measures calibrate the whole of each frame."""
    if attributes.code("SOPClassUID") != uid.EnhancedUSVolumeStorage:
        return []
    for keyword in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        measures = (
            item for group in attributes.items(keyword) for item in group.items("PixelMeasuresSequence")
        )
        if spacings := {item.numbers("PixelSpacing") for item in measures}:
            spacing = spacings.pop()  # Between rows, then between columns.
            scale = None if spacings or len(spacing) != 2 else _plausible(spacing[1], spacing[0])
            return [Region(RegionKind.TISSUE, 0, 0, columns, rows, scale)]
    return []


def _are_stale(regions: list[Region], rows: int, columns: int) -> bool:
    """Whether the image was cropped or rescaled after its regions were written, which spoils them all."""
    if not regions:
        return False
    right, bottom = max(r.right for r in regions), max(r.bottom for r in regions)
    shrunk = right > columns + _OVERSHOOT or bottom > rows + _OVERSHOOT
    enlarged = 2 * right <= columns and 2 * bottom <= rows
    return shrunk or enlarged


def _region(item: Attributes) -> Region | None:
    kind = _kind(item)
    left, top, last_column, last_row = (
        item.integer(f"RegionLocation{corner}", -1) for corner in ("MinX0", "MinY0", "MaxX1", "MaxY1")
    )
    if kind is None or not (0 <= left < last_column and 0 <= top < last_row):
        return None
    scale = None if kind is RegionKind.TRACE else _mm_per_pixel(item)
    return Region(kind, left, top, last_column + 1, last_row + 1, scale)


def _kind(item: Attributes) -> RegionKind | None:
    spatial_format, data_type = item.integer("RegionSpatialFormat"), item.integer("RegionDataType")
    if spatial_format in (_M_MODE, _SPECTRAL):
        return RegionKind.TRACE
    if spatial_format == _TWO_D and data_type == _COLOUR_FLOW:
        return RegionKind.COLOUR_FLOW
    if spatial_format == _TWO_D and data_type in (_TISSUE, _UNSPECIFIED):
        return RegionKind.TISSUE
    return None


def _mm_per_pixel(item: Attributes) -> tuple[float, float] | None:
    if any(item.integer(f"PhysicalUnits{axis}Direction") != _CENTIMETRES for axis in "XY"):
        return None
    return _plausible(*(10 * abs(item.number(f"PhysicalDelta{axis}")) for axis in "XY"))


def _plausible(across: float, down: float) -> tuple[float, float] | None:
    in_range = _within(across, _MM_PER_PIXEL) and _within(down, _MM_PER_PIXEL)
    return (across, down) if in_range and plausible_aspect(down, across) else None


def _within(value: float, bounds: tuple[float, float]) -> bool:
    return bounds[0] <= value <= bounds[1]
