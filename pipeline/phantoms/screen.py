"""A scanner's screen: what it shows, and where the panes go."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from pipeline.dicom.header import Region, RegionKind
from pipeline.phantoms.probe import Probe

Colour: TypeAlias = tuple[int, int, int]

WHITE: Colour = (255, 255, 255)
YELLOW: Colour = (255, 230, 40)
CYAN: Colour = (40, 220, 230)
SEPIA: Colour = (255, 214, 160)


@dataclass(frozen=True)
class ScreenStyle:
    """The size and the annotations of a screen. It is grey unless calipers, a tint or Doppler add colour."""

    rows: int = 480
    columns: int = 640
    pixel_aspect: float = 1.0
    """A pixel's height over its width."""
    banner: str = "THYRAD PHANTOM"
    caption: str = ""
    """Printed under the scan."""
    annotation: str = ""
    """Printed over the tissue, in a bottom corner of each pane."""
    ruler: bool = True
    grey_bar: bool = True
    calipers: Colour | None = None
    """They measure every nodule in view."""
    dotted_line: bool = True
    tint: Colour | None = None
    """The colour that white tissue takes."""
    doppler: bool = False
    pane_gap: int = 0

    def __post_init__(self) -> None:
        if min(self.rows, self.columns) < 120:
            raise ValueError("a screen has at least 120 rows and columns")

    @property
    def unit(self) -> float:
        """The size of text and marks, relative to those of a 640 by 480 screen."""
        return min(self.rows / 480, self.columns / 640)

    def panes(self, probes: Sequence[Probe]) -> tuple[Region, ...]:
        """Lay out a pane for each probe: side by side at one scale, as large as the margins allow."""
        gaps = self.pane_gap * (len(probes) - 1)
        across = max(
            sum(probe.width_mm for probe in probes) / (0.76 * self.columns - gaps),
            max(probe.depth_mm for probe in probes) / (0.78 * self.rows) / self.pixel_aspect,
        )
        widths = [round(probe.width_mm / across) for probe in probes]
        left, top = (self.columns - sum(widths) - gaps) // 2, round(0.12 * self.rows)
        panes = []
        for probe, width in zip(probes, widths, strict=True):
            height = round(probe.depth_mm / (across * self.pixel_aspect))
            scale = across, across * self.pixel_aspect
            panes.append(Region(RegionKind.TISSUE, left, top, left + width, top + height, scale))
            left += width + self.pane_gap
        return tuple(panes)
