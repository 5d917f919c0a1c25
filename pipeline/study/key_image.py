"""The key image: a frame with a nodule's outline, above a panel that says what was found."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

import cv2
import numpy as np

from pipeline.bundle.manifest import BundleStatus
from pipeline.core.arrays import Pixels
from pipeline.core.findings import Detection
from pipeline.study.result import Grade, Nodule, Source, volume_ml
from pipeline.study.wording import (
    ORIGINS,
    dimensions_in_words,
    doubt_in_words,
    measured_dimensions,
    place_in_words,
    risk_in_words,
)
from pipeline.tirads.table import load_table
from pipeline.tirads.uncertainty import in_words

Colour = tuple[int, int, int]

BLACK: Colour = (0, 0, 0)
PANEL: Colour = (20, 24, 31)
MUTED: Colour = (150, 160, 175)
FAINT: Colour = (70, 78, 92)
WHITE: Colour = (238, 241, 245)
CAUTION: Colour = (255, 196, 61)
SUSPICION: tuple[Colour, ...] = (
    (86, 200, 250),
    (120, 220, 170),
    (250, 215, 90),
    (255, 155, 70),
    (255, 100, 100),
)

WIDTH = 720
"""The layout's own units. A wider frame scales the whole layout, so that it reads alike at any resolution."""
MARGIN = 16
BANNER_HEIGHT = 26
HEADING_HEIGHT = 72
LINE_HEIGHT = 19
LINE_LENGTH = 100
BAR_PITCH = 34
TITLE_WIDTH = 760
"""The largest product of the title's length and its font size that stays clear of the bars."""


def draw_key_image(
    frame: Pixels,
    nodule: Nodule,
    *,
    name: str,
    review: str,
    bundle_status: BundleStatus,
    synthetic: bool = False,
    nodes_assessed: bool = False,
) -> Pixels:
    """Draw the key image in RGB, from the grey or RGB frame of `nodule.key_view`.

    Only outlines and tags cover the scan. The review state and the bundle's status are in the pixels, since a
    picture is often copied without its header.
    """
    colour = MUTED if nodule.undescribed else _colour(nodule.grade)
    scan = _outlined(frame, _in_key_frame(nodule), name, colour)
    lines = _lines(nodule, nodes_assessed)
    panel = _Canvas.blank(scan.shape[1], BANNER_HEIGHT + HEADING_HEIGHT + LINE_HEIGHT * len(lines) + 10)
    _draw_banner(panel, [review, f"{bundle_status} model", *(["synthetic"] if synthetic else [])])
    _draw_heading(panel, _heading(nodule, name), colour)
    if not nodule.undescribed:
        _draw_probabilities(panel, nodule.grade, colour)
    for row, (line, line_colour) in enumerate(lines):
        panel.text(line, MARGIN, BANNER_HEIGHT + HEADING_HEIGHT + LINE_HEIGHT * row + 12, 13, line_colour)
    return np.vstack([scan, panel.pixels])


def key_image_content(nodule: Nodule, name: str, *, nodes_assessed: bool) -> list[object]:
    """Return what the key image shows of a nodule, as plain values. Equal content gives an equal picture."""
    sop_uid = nodule.key_view and nodule.key_view.sop_uid
    outlines = [(detection.frame, detection.outline) for detection in _in_key_frame(nodule)]
    bars = {category: round(share, 4) for category, share in nodule.grade.probabilities.items()}
    return [sop_uid, outlines, _heading(nodule, name), bars, _lines(nodule, nodes_assessed)]


@dataclass(frozen=True)
class _Canvas:
    """Draws in layout units."""

    pixels: Pixels
    scale: float
    font: cv2.FontFace = field(default_factory=lambda: cv2.FontFace("sans"))

    @classmethod
    def blank(cls, columns: int, height: float) -> "_Canvas":
        scale = columns / WIDTH
        return cls(np.full((round(height * scale), columns, 3), PANEL, np.uint8), scale)

    def box(self, left: float, top: float, width: float, height: float, colour: Colour) -> None:
        cv2.rectangle(
            self.pixels, self._at(left, top), self._at(left + width, top + height), colour, cv2.FILLED
        )

    def text(
        self, text: str, x: float, baseline: float, size: float, colour: Colour, align: float = 0
    ) -> None:
        """`align` is 0 for text that starts at `x`, 0.5 for centred text and 1 for text that ends there."""
        height, weight = round(size * self.scale), 600 if colour == BLACK else 400
        _, _, width, _ = cv2.getTextSize((0, 0), text, (0, 0), self.font, height, weight)
        origin = self._at(x - align * width / self.scale, baseline)
        cv2.putText(self.pixels, text, origin, colour, self.font, height, weight)

    def _at(self, x: float, y: float) -> tuple[int, int]:
        return round(x * self.scale), round(y * self.scale)


def _colour(grade: Grade) -> Colour:
    names = list(grade.probabilities)
    return SUSPICION[round(names.index(grade.category) / (len(names) - 1) * (len(SUSPICION) - 1))]


def _in_key_frame(nodule: Nodule) -> list[Detection]:
    if nodule.key_view is None:
        return []
    key_uid, key = nodule.key_view
    return [detection for uid, detection in nodule.views if uid == key_uid and detection.frame == key.frame]


def _outlined(frame: Pixels, detections: Sequence[Detection], tag: str, colour: Colour) -> Pixels:
    zoom = max(1.0, WIDTH / max(frame.shape[:2]))
    rows, columns = (max(1, round(side * zoom)) for side in frame.shape[:2])
    zoomed = cv2.resize(frame, (columns, rows), interpolation=cv2.INTER_CUBIC)
    rgb = cv2.cvtColor(zoomed, cv2.COLOR_GRAY2RGB) if frame.ndim == 2 else zoomed
    pixels = cast(Pixels, cv2.copyMakeBorder(rgb, 0, 0, 0, max(0, WIDTH - columns), cv2.BORDER_CONSTANT))
    canvas = _Canvas(pixels, pixels.shape[1] / WIDTH)
    for detection in detections:
        points = (np.array(detection.outline) + 0.5) * zoom - 0.5
        sixteenths = [np.rint(points * 16).astype(np.int32)]
        cv2.polylines(
            pixels, sixteenths, True, colour, max(1, round(1.5 * canvas.scale)), cv2.LINE_AA, shift=4
        )
        x, y = points[points[:, 1].argmin()] / canvas.scale
        _draw_tag(canvas, tag, x, y, colour)
    return pixels


def _draw_tag(canvas: _Canvas, tag: str, x: float, y: float, colour: Colour) -> None:
    """Draw the number above the outline's highest point, clear of the margin that the reader must judge."""
    width, top = 10 + 9 * len(tag), max(0, y - 28)
    canvas.box(x - width / 2, top, width, 18, colour)
    canvas.text(tag, x, top + 14, 14, BLACK, align=0.5)


def _draw_banner(panel: _Canvas, states: Sequence[str]) -> None:
    panel.box(0, 0, WIDTH, BANNER_HEIGHT, CAUTION)
    panel.text("  |  ".join(states).upper(), MARGIN, 18, 14, BLACK)
    panel.text("thyrad is not a certified device", WIDTH - MARGIN, 18, 12, BLACK, align=1)


def _heading(nodule: Nodule, name: str) -> tuple[str, str, str]:
    """Return the category, the title and the line below it."""
    title = ", ".join(filter(None, [f"Nodule {name}", place_in_words(nodule.location), _size(nodule)]))
    if nodule.undescribed:
        return "?", title, "Not described yet"
    grade = nodule.grade
    span = " to ".join(dict.fromkeys(grade.range))
    system = f"{load_table(grade.system).name} by {grade.source}"
    if grade.source is not Source.READER or span != grade.category:
        system += f", 90% range {span}"
    return grade.category, title, system


def _draw_heading(panel: _Canvas, heading: tuple[str, str, str], colour: Colour) -> None:
    (category, title, system), top = heading, BANNER_HEIGHT + 14
    panel.box(MARGIN, top, 72, 46, colour)
    panel.text(category, MARGIN + 36, top + 33, 28, BLACK, align=0.5)
    panel.text(title, MARGIN + 86, top + 18, min(20, TITLE_WIDTH / len(title)), WHITE)
    panel.text(system, MARGIN + 86, top + 41, 14, MUTED)


def _measured(nodule: Nodule) -> str:
    """Return the dimensions and their origins, if anyone measured more than the title says."""
    origins = dict.fromkeys(dimension.source.origin for dimension in measured_dimensions(nodule))
    if not origins:
        return ""
    volume = volume_ml(nodule.dimensions)
    size = dimensions_in_words(nodule.dimensions) + (f" ({volume:.2f} mL)" if volume else "")
    return f"{size}, by {' and '.join(ORIGINS[origin] for origin in origins)}."


def _size(nodule: Nodule) -> str:
    if nodule.size is None:
        return "size not known"
    return f"{'at least ' if nodule.size.lower_bound else ''}{nodule.size.largest_mm:.1f} mm"


def _draw_probabilities(panel: _Canvas, grade: Grade, colour: Colour) -> None:
    names = list(grade.probabilities)
    first, last = map(names.index, grade.range)
    floor, tallest = BANNER_HEIGHT + 46, max(grade.probabilities.values())
    for place, (name, probability) in enumerate(grade.probabilities.items()):
        centre = WIDTH - MARGIN - BAR_PITCH * (len(names) - place - 0.5)
        height = 24 * probability / tallest
        in_range = first <= place <= last
        panel.box(centre - 13, floor - height, 26, height, colour if in_range else FAINT)
        panel.text(f"{probability:.0%}", centre, floor - height - 4, 10, MUTED, align=0.5)
        panel.text(name, centre, floor + 14, 11, WHITE if in_range else MUTED, align=0.5)


def _lines(nodule: Nodule, nodes_assessed: bool) -> list[tuple[str, Colour]]:
    if nodule.undescribed:
        return [("A reader must give its descriptors before it has a level or advice.", CAUTION)]
    grade = nodule.grade
    advice = f"Advice: {grade.advice.label}. " if grade.advice else ""
    paragraphs = [
        (_measured(nodule), WHITE),
        (advice + grade.advice_reason, WHITE),
        (doubt_in_words(grade), MUTED),
    ]
    if nodule.risk:
        paragraphs.append((risk_in_words(nodule.risk), WHITE))
    paragraphs += [(note, CAUTION) for note in nodule.notes]
    if unassessed := [*map(in_words, nodule.not_assessed), *([] if nodes_assessed else ["lymph nodes"])]:
        paragraphs.append((f"Not assessed: {', '.join(unassessed)}.", MUTED))
    return [(line, colour) for text, colour in paragraphs for line in textwrap.wrap(text, LINE_LENGTH)]
