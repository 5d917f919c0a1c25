"""A scanner's display, with the captions, calipers and result box of a clinical still."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import cv2
import numpy as np

from pipeline.core.anatomy import Axis, Side, Structure
from pipeline.core.annotations import Label, Point
from pipeline.core.arrays import Pixels
from pipeline.dicom.header import Region, RegionKind
from pipeline.phantoms.canvas import LINE_SPACING, Canvas, Font, built_in_font
from pipeline.phantoms.makers import PHILIPS, ResultForm
from pipeline.phantoms.screen import WHITE, Colour
from pipeline.phantoms.still import Pane, Position
from pipeline.phantoms.wording import Wording

_GREY: Colour = (205, 205, 205)
_BLACK: Colour = (0, 0, 0)
_AXIS_LETTERS = {Axis.LENGTH: "L", Axis.WIDTH: "W", Axis.DEPTH: "H"}


@dataclass(frozen=True)
class Display:
    """The look of one scanner in one department. Places and text sizes are shares of the screen."""

    columns: int = 800
    rows: int = 600
    form: ResultForm = PHILIPS
    wording: Wording = field(default_factory=Wording)
    font: Font = built_in_font
    text_size: float = 0.026
    caption_size: float = 0.034
    scan_area: tuple[float, float, float, float] = (0.14, 0.12, 0.86, 0.8)
    pane_gap: float = 0.01
    caption_at: tuple[float, float] = (0.05, 1.02)
    """In shares of the pane. The caption grows down from there if that is below the pane, and else up."""
    caption_colour: Colour = WHITE
    results_at: tuple[float, float] = (0.02, 0.99)
    """The result box's bottom corner on that side of the screen."""
    results_background: Colour | None = None
    caliper_colour: Colour = WHITE
    dotted_line: bool = True
    decimal_mark: str = "."
    banner_colour: Colour = _BLACK
    clock: str = "%d/%m/%Y  %H:%M:%S"
    settings: tuple[str, ...] = ("L12-5", "31Hz", "RS", "", "2D", "62%", "C 58", "P Low", "{depth}cm")
    settings_at: tuple[float, float] = (0.01, 0.13)
    orientation_mark: str = "P"

    def place(self, sizes_mm: Sequence[tuple[float, float]]) -> list[Region]:
        """Lay out panes of these widths and depths side by side at one scale, as large as they fit."""
        left, top, right, bottom = np.multiply(self.scan_area, (self.columns, self.rows) * 2).tolist()
        gap, width_mm = round(self.pane_gap * self.columns), sum(width for width, _ in sizes_mm)
        room = right - left - gap * (len(sizes_mm) - 1)
        scale = max(width_mm / room, max(depth for _, depth in sizes_mm) / (bottom - top))
        x, y = round(left + (room - width_mm / scale) / 2), round(top)
        regions = []
        for size in sizes_mm:
            width, height = (round(mm / scale) for mm in size)
            regions.append(Region(RegionKind.TISSUE, x, y, x + width, y + height, (scale, scale)))
            x += width + gap
        return regions

    def show(
        self,
        panes: Sequence[Pane],
        regions: Sequence[Region],
        banner: Sequence[str],
        time: datetime,
        *,
        ruler: bool,
    ) -> Pixels:
        """Render a still, with the panes in the regions from `place`. It is grey if the display is."""
        painter = _Painter(self)
        painter.surround(banner, time, panes[0].size_mm[1])
        for pane, region in zip(panes, regions, strict=True):
            painter.pane(pane, region)
        if ruler:
            painter.ruler(regions[-1], panes[-1].size_mm[1])
        painter.calipers(panes, regions)
        painter.results(panes)
        colours = self.caption_colour, self.caliper_colour, self.banner_colour, self.results_background
        is_grey = all(len(set(colour)) == 1 for colour in colours if colour)
        return painter.canvas.pixels[..., 0].copy() if is_grey else painter.canvas.pixels


def on_screen(position: Position, region: Region) -> Point:
    """Return the pixel that shows a position in a pane."""
    across, down = region.mm_per_pixel or (1.0, 1.0)
    return region.left + round(position[0] / across), region.top + round(position[1] / down)


class _Painter:
    def __init__(self, display: Display) -> None:
        self.canvas = Canvas(display.rows, display.columns, display.font)
        self._display = display
        self._size = round(display.text_size * display.rows)
        self._line = round(LINE_SPACING * self._size)
        self._stroke = max(1, round(display.rows / 500))
        self._arm = round(display.rows / 100)

    def surround(self, banner: Sequence[str], time: datetime, depth_mm: float) -> None:
        """Draw the banner, clock and settings."""
        canvas, display, size = self.canvas, self._display, self._size
        canvas.fill(0, 0, display.columns, 2 * self._line + 4, display.banner_colour)
        for row, text in enumerate(banner):
            canvas.text(text, size, 2 + row * self._line, size, WHITE)
        for row, text in enumerate((time.strftime(display.clock), "MI 0.7  TIs 0.1")):
            left = display.columns - size - canvas.width_of(text, size)
            canvas.text(text, left, 2 + row * self._line, size, WHITE)
        left, top = self._at(display.settings_at)
        for row, setting in enumerate(display.settings):
            text = setting.format(depth=self._decimal(depth_mm / 10, 1))
            canvas.text(text, left, top + row * self._line, size, _GREY)

    def pane(self, pane: Pane, region: Region) -> None:
        """Draw a pane's tissue, orientation mark and caption."""
        canvas, display = self.canvas, self._display
        width, height = region.right - region.left, region.bottom - region.top
        method = cv2.INTER_AREA if width < pane.pixels.shape[1] else cv2.INTER_CUBIC
        tissue = cv2.resize(pane.pixels, (width, height), interpolation=method)
        window = np.s_[region.top : region.bottom, region.left : region.right]
        canvas.pixels[window] = cv2.cvtColor(tissue, cv2.COLOR_GRAY2RGB)
        canvas.text(display.orientation_mark, region.left + 3, region.top + 1, self._size, WHITE)

        size = round(display.caption_size * display.rows)
        across, down = display.caption_at
        lines = self._wrapped(
            f"{display.wording.caption(pane.label)} {pane.remark}", size, (1 - across) * width
        )
        step = round(LINE_SPACING * size)
        left, top = region.left + round(across * width), region.top + round(down * height)
        if down < 1:
            top -= len(lines) * step
        for row, line in enumerate(lines):
            canvas.text(line, left, top + row * step, size, display.caption_colour)

    def ruler(self, region: Region, depth_mm: float) -> None:
        """Draw long, numbered ticks at each centimetre of depth, and short ones between."""
        for tick in range(int(depth_mm / 5) + 1):
            x, y = region.right + self._arm, on_screen((0, 5 * tick), region)[1]
            self.canvas.fill(x, y, self._arm * (2 - tick % 2) * 2 // 3, self._stroke + 1, _GREY)
            if tick % 2 == 0:
                self.canvas.text(str(tick // 2), x + 2 * self._arm, y - self._line // 2, self._size, _GREY)

    def calipers(self, panes: Sequence[Pane], regions: Sequence[Region]) -> None:
        canvas, form, colour = self.canvas, self._display.form, self._display.caliper_colour
        pairs = [
            (pair, region) for pane, region in zip(panes, regions, strict=True) for pair in pane.calipers
        ]
        for index, (pair, region) in enumerate(pairs):
            start, end = (on_screen(position, region) for position in pair.ends)
            for centre in (start, end):
                canvas.caliper(form.symbols[index], centre, self._arm, self._stroke, colour)
            if self._display.dotted_line:
                canvas.dotted_line(start, end, self._stroke, colour)
            if form.tags_calipers:
                size = round(0.85 * self._size)
                canvas.text(
                    form.tags[index], start[0] - self._arm - size // 2, start[1] - self._line, size, colour
                )

    def results(self, panes: Sequence[Pane]) -> None:
        canvas, display, size = self.canvas, self._display, self._size
        rows = [row.partition("\t")[::2] for row in self._result_rows(panes)]
        if not rows:
            return
        indent = self._line if display.form.symbol_leads else 0
        width = indent + size + max(sum(canvas.width_of(part, size) for part in row) for row in rows)
        left, bottom = self._at(display.results_at)
        left -= width if display.results_at[0] > 0.5 else 0
        top = bottom - len(rows) * self._line
        if display.results_background:
            canvas.fill(left - 4, top - 2, width + 8, bottom - top + 4, display.results_background)
        for index, (name, value) in enumerate(rows):
            y, colour = top + index * self._line, display.caliper_colour
            if indent:
                centre = left + size // 2, y + self._line // 2
                canvas.caliper(display.form.symbols[index], centre, size // 3, self._stroke, colour)
            canvas.text(name, left + indent, y, size, colour)
            canvas.text(value, left + width - canvas.width_of(value, size), y, size, colour)

    def _result_rows(self, panes: Sequence[Pane]) -> list[str]:
        form = self._display.form
        pairs = [(pane.label, pair) for pane in panes for pair in pane.calipers]
        rows = []
        for tag, (label, pair) in zip(form.tags, pairs, strict=False):
            printed = round(pair.mm * pair.misprint, 1)
            values = {"mm": self._decimal(printed, 1), "cm": self._decimal(printed / 10, 2)}
            rows.append(
                form.row.format(tag=tag, name=_preset(label), axis=_AXIS_LETTERS[pair.axis], **values)
            )
        if form.volume_row and {pair.axis for _, pair in pairs} == set(Axis):
            ml = math.pi / 6 * math.prod(pair.mm for _, pair in pairs) / 1000
            rows.append(form.volume_row.format(name=_preset(pairs[0][0]), ml=self._decimal(ml, 2)))
        return rows

    def _wrapped(self, text: str, size: int, width: float) -> list[str]:
        lines: list[str] = []
        for word in text.split():
            if lines and self.canvas.width_of(f"{lines[-1]} {word}", size) < width:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        return lines

    def _at(self, place: tuple[float, float]) -> Point:
        return round(place[0] * self._display.columns), round(place[1] * self._display.rows)

    def _decimal(self, value: float, digits: int) -> str:
        return f"{value:.{digits}f}".replace(".", self._display.decimal_mark)


def _preset(label: Label) -> str:
    """Return the name of the measurement in the scanner's menu, which is English in any department."""
    side = {Side.RIGHT: "Rt ", Side.LEFT: "Lt "}.get(label.side, "") if label.side else ""
    if label.structure is Structure.LOBE:
        return f"{side}Thyroid" if side else "Isthmus"
    if label.structure is Structure.NODULE:
        return f"{side}Nodule{label.number or ''}"
    return "Dist"
