"""Reads lines of text. Most lines of a study repeat, and each is read only once."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from pipeline.annotations.text_graph import COLUMNS_PER_STEP, ROWS, WIDTHS, alphabet
from pipeline.annotations.text_lines import TextLine
from pipeline.backends.backend import Backend, run_finite
from pipeline.core.arrays import Pixels
from pipeline.core.errors import BackendError
from pipeline.core.graphs import Graph
from pipeline.views.box import Box

MAX_CACHED_LINES = 1024
TEST_LINE = "RT 5"
MIN_SQUEEZE = 0.8
"""A line may be narrowed this much to fit a cheaper graph."""
STRETCH = 1.3
"""The network skips letters that are too close together: IZQ becomes IQ. Two kinds of line are widened."""
SHORT_LINE_COLUMNS = 90
MAX_CHARACTERS_PER_STEP, MIN_CROWDED_CONFIDENCE = 0.4, 0.7
"""A doubtful line in a condensed font is read again."""

Text = tuple[str, tuple[float, ...]]


class ReadLine(NamedTuple):
    """A line as it was read. It may be a name, so it is never stored or logged."""

    box: Box
    text: str
    confidences: tuple[float, ...]
    """One for each character."""


class Recogniser:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        # Only the same pixels share a reading, so that no result depends on what was read before it.
        self._read_once = lru_cache(MAX_CACHED_LINES)(self._read)

    def read(self, line: TextLine) -> ReadLine:
        return ReadLine(line.box, *self._read_once(line.pixels.tobytes(), len(line.pixels)))

    def _read(self, pixels: bytes, rows: int) -> Text:
        line = np.frombuffer(pixels, np.uint8).reshape(rows, -1)
        columns = line.shape[1] * ROWS / rows
        if columns < SHORT_LINE_COLUMNS:
            columns *= STRETCH
        text, confidences = read = self._read_at(line, columns)
        is_crowded = len(text) * COLUMNS_PER_STEP > MAX_CHARACTERS_PER_STEP * columns
        if is_crowded and min(confidences) < MIN_CROWDED_CONFIDENCE:
            return self._read_at(line, STRETCH * columns)
        return read

    def _read_at(self, line: Pixels, columns: float) -> Text:
        graph = next((graph for graph in WIDTHS if WIDTHS[graph] >= MIN_SQUEEZE * columns), Graph.TEXT_XL)
        return _recognise(line, round(columns), self._backend, graph)


def checked_text_backend(backend: Backend) -> Backend:
    """Return the backend if it reads a known line correctly, at every width."""
    line = np.zeros((ROWS, min(WIDTHS.values())), np.uint8)
    cv2.putText(line, TEST_LINE, (4, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255,), 1, cv2.LINE_AA)
    for graph in WIDTHS:
        if _recognise(line, line.shape[1], backend, graph)[0].replace(" ", "") != TEST_LINE.replace(" ", ""):
            raise BackendError(f"The text recogniser misreads its test line on {backend.description}.")
    return backend


def _recognise(line: Pixels, columns: int, backend: Backend, graph: Graph) -> Text:
    columns = min(columns, WIDTHS[graph])
    padded = np.zeros((1, 1, ROWS, WIDTHS[graph]), np.uint8)
    method = cv2.INTER_AREA if len(line) > ROWS else cv2.INTER_CUBIC
    padded[0, 0, :, :columns] = cv2.resize(line, (columns, ROWS), interpolation=method)
    outputs = run_finite(backend, graph if graph in backend.signatures else Graph.TEXT, {"lines": padded})
    return _decode(np.rint(outputs["classes"][0]).astype(int).tolist(), outputs["confidence"][0].tolist())


def _decode(classes: list[int], confidences: list[float]) -> Text:
    """Greedy CTC decoding: drop the blanks, and join the steps that repeat a class."""
    characters: list[str] = []
    best: list[float] = []
    for previous, current, confidence in zip([0, *classes], classes, confidences, strict=False):
        if current and current == previous:
            best[-1] = max(best[-1], confidence)
        elif current:
            characters.append(alphabet()[current])
            best.append(confidence)
    return "".join(characters), tuple(best)
