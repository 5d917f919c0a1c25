"""Reads a frame's annotations: each pane's caption, and what its calipers measure. The entry point."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import cast

import cv2
import numpy as np

from pipeline.annotations.calipers import find_calipers, group_calipers
from pipeline.annotations.captions import nearest_pane, pane_captions
from pipeline.annotations.measured import MeasuredStructure, add_distances, add_spare_values
from pipeline.annotations.recogniser import ReadLine, Recogniser
from pipeline.annotations.result_box import printed_values, split_result_lines
from pipeline.annotations.text_lines import TextLine, find_text_lines
from pipeline.annotations.vocabulary import Vocabulary, tokens_of
from pipeline.core.annotations import Label
from pipeline.core.arrays import Pixels
from pipeline.core.findings import ScaleSource
from pipeline.dicom.header import Header
from pipeline.views.box import Box
from pipeline.views.view import Scale, View, pixel_aspect

BANNER_SHARE = 0.09
"""Of the frame's height. The banner holds names and a clock, and is not read."""
MIN_TEXT_CONFIDENCE = 0.8
MAX_LINES = 120


@dataclass(frozen=True)
class PaneAnnotations:
    caption: Label
    measured: Sequence[MeasuredStructure] = ()
    scale: Scale | None = None
    """From calipers and their printed values. It gives sizes, and never reaches a grade."""
    text: Sequence[Box] = ()
    """Where the frame's lines of text are."""


@dataclass(frozen=True)
class ScreenReader:
    recogniser: Recogniser
    vocabulary: Vocabulary

    def read(self, frame: Pixels, views: Sequence[View], header: Header) -> list[PaneAnnotations]:
        """Return the annotations of each of a frame's views."""
        grey = frame if frame.ndim == 2 else cast(Pixels, cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY))
        panes = [view.box for view in views]
        found = find_text_lines(grey, views)
        lines = [self.recogniser.read(line) for line in _worth_reading(found, views, len(grey))]
        rows, others = split_result_lines([line for line in lines if line.text.strip()])
        captions = pane_captions(others, panes, self.vocabulary, tokens_of(header.patient.name))
        values = printed_values(rows, self.vocabulary)

        words = [line.box for line in lines if _is_text(line)]
        structures = []
        for index, view in enumerate(views):
            ignored = [box.shifted(-view.left, -view.top) for box in words]
            pairs = find_calipers(frame[view.box.slices], view.marks, ignored)
            structures += [MeasuredStructure(index, group) for group in group_calipers(pairs)]

        aspects = [pixel_aspect(view, header.pixel_aspect) for view in views]
        matching, spare = add_distances(structures, values, views, aspects)
        add_spare_values(structures, [(nearest_pane(value.box, panes), value) for value in spare], captions)

        annotations = []
        for index, (caption, aspect) in enumerate(zip(captions, aspects, strict=True)):
            own = [structure for structure in structures if structure.pane == index]
            across = matching.mm_per_pixel if any(structure.calipers for structure in own) else None
            scale = Scale(across, across * aspect, ScaleSource.CALIPERS) if across else None
            annotations.append(PaneAnnotations(caption, own, scale, words))
        return annotations


def compile_kernels() -> None:
    """Run the compiled loops once. Their first use on a node takes seconds, too long for a batch's lease."""
    pane = np.zeros((120, 160), np.uint8)
    for x in (30, 110):
        cv2.drawMarker(pane, (x, 60), (255,), cv2.MARKER_CROSS, 12)
    find_calipers(pane, pane > 0)
    find_text_lines(pane, [])


def _is_text(line: ReadLine) -> bool:
    """Calipers with their digits, and rows of bright foci, are read as a few doubtful characters."""
    pairs = zip(line.text, line.confidences, strict=True)
    return (
        sum(character.isalnum() and confidence >= MIN_TEXT_CONFIDENCE for character, confidence in pairs) >= 3
    )


def _worth_reading(lines: Sequence[TextLine], views: Sequence[View], rows: int) -> list[TextLine]:
    banner_end = min(BANNER_SHARE * rows, *(view.top for view in views))
    below = [line for line in lines if (line.box.top + line.box.bottom) / 2 > banner_end]
    if len(below) > MAX_LINES:
        return []
    scan = reduce(or_, (view.box for view in views))
    return [line for line in below if not _is_ruler_label(line.box, scan)]


def _is_ruler_label(line: Box, scan: Box) -> bool:
    """These move with the depth, and so would be read again and again."""
    gap = max(scan.left - line.right, line.left - scan.right)
    return 0 <= gap < 2 * line.height and line.width < 2.5 * line.height and line.top < scan.bottom
