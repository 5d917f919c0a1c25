"""Reads the values that a scanner prints for its calipers, such as "+ Dist 1.43 cm" or "D1=12.3 mm"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pipeline.annotations.labels import axis_of, measurement_label
from pipeline.annotations.recogniser import ReadLine
from pipeline.annotations.vocabulary import Meaning, Vocabulary, Word
from pipeline.core.anatomy import Axis
from pipeline.core.annotations import Label
from pipeline.views.box import Box

MIN_MM, MAX_MM = 0.5, 150.0
FINEST_DEPTH_MM = 1.0
"""The depth of an image is printed no more precisely than this. A measurement is."""
MAX_NAME_GAP = 14
"""Between a measurement's name and its value, in line heights."""

_NUMBER = r"\d{1,3}(?: ?[.,] ?\d{1,2})?"
_UNIT = r"(?:[cm] ?m|厘米|毫米)"
_VALUE = re.compile(
    rf"(?<![\d.,])({_NUMBER}(?: ?{_UNIT}? ?[x\u00d7*] ?{_NUMBER}){{0,2}}) ?({_UNIT})(?![/²³\w^])",
    re.IGNORECASE,
)
"""A number, or up to three joined by x, and a unit that is no area, volume or speed."""
_INDEX_BEFORE_VALUE = re.compile(r"(?<![\d.,])([1-9])(\d[.,]\d\d ?cm)", re.IGNORECASE)
_HAS_UNIT = re.compile(r"\d ?(?:[cm]m|ml|cc)", re.IGNORECASE)


@dataclass(frozen=True)
class PrintedValue:
    mm: float
    precision_mm: float
    label: Label
    axis: Axis | None
    is_measurement: bool
    """Its line shows it to be one. A bare "4.0 cm" may be the depth of the image."""
    confidence: float
    box: Box


def split_result_lines(lines: Sequence[ReadLine]) -> tuple[list[ReadLine], list[ReadLine]]:
    """Return the rows of result boxes, each joined into one line, and the other lines."""
    results: list[ReadLine] = []
    others: list[ReadLine] = []
    for line in sorted(lines, key=lambda line: line.box.left):
        # A name, its value and the unit may each stand in a column of its own.
        if re.fullmatch(r"(?i)\W*(?:[cm]m|ml|cc)[23²³]?\W*", line.text):
            line = _joined_to_left(line, others)
        if not _HAS_UNIT.search(line.text) and not _VALUE.search(line.text):
            others.append(line)
        elif re.match(r"[\s=:]*[\d.,]+ ?[a-zA-Z]{2}\W*\d?$", line.text):
            results.append(_joined_to_left(line, others))
        else:
            results.append(line)
    return sorted(results, key=lambda line: line.box.top), others


def _joined_to_left(line: ReadLine, others: list[ReadLine]) -> ReadLine:
    """Join a line to its nearest neighbour on the left, and take that out of `others`."""
    middle = (line.box.top + line.box.bottom) / 2
    for other in reversed(others):
        gap = line.box.left - other.box.right
        if other.box.top < middle < other.box.bottom and gap <= MAX_NAME_GAP * line.box.height:
            others.remove(other)
            confidences = (*other.confidences, 1.0, *line.confidences)
            return ReadLine(other.box | line.box, f"{other.text} {line.text}", confidences)
    return line


def printed_values(rows: Sequence[ReadLine], vocabulary: Vocabulary) -> list[PrintedValue]:
    """Return the distances in the rows of result boxes, which are given from top to bottom."""
    values: list[PrintedValue] = []
    for row in rows:
        for value in _values_in(row, vocabulary):
            above = values[-1] if values else None
            if above and value.axis and not value.label and _is_next_row(above.box, value.box):
                value = replace(value, label=above.label)  # Only the first of L, W and H may be named.
            values.append(value)
    # GE writes L for every length. It is an axis only beside a W or an H, or after a structure's name.
    lengths = [value for value in values if value.axis is Axis.LENGTH and not value.label.structure]
    if len(lengths) > 1 or not any(value.axis in (Axis.WIDTH, Axis.DEPTH) for value in values):
        values = [replace(value, axis=None) if value in lengths else value for value in values]
    return values


def _is_next_row(above: Box, below: Box) -> bool:
    return (
        below.top - above.bottom < 1.5 * below.height
        and below.left < above.right
        and above.left < below.right
    )


def _values_in(row: ReadLine, vocabulary: Vocabulary) -> Iterator[PrintedValue]:
    # The space after a caliper's number can be lost: "11.23 cm". Nothing in a neck's image is that long.
    text = (
        _INDEX_BEFORE_VALUE.sub(r" \2", row.text) if re.match(r"\W*D?[1-9]\d[.,]\d\d", row.text) else row.text
    )
    start = 0
    for match in _VALUE.finditer(text):
        name, start = text[start : match.start()], match.end()
        words = vocabulary.words_in(name)
        label = measurement_label(words)
        if _is_other_quantity(name, words, label):
            continue
        numbers = [re.sub(",", ".", number).replace(" ", "") for number in re.findall(_NUMBER, match[1])]
        factor = 10 if match[2][0] in "cC厘" else 1
        axis = axis_of(words) if len(numbers) == 1 else None
        named = bool(label or axis) or any(Meaning.DISTANCE in word.meanings for word in words)
        for number in numbers:
            mm, precision = float(number) * factor, factor / 10 ** len(number.partition(".")[2])
            is_measurement = named or len(numbers) > 1 or precision < FINEST_DEPTH_MM
            if MIN_MM <= mm <= MAX_MM:
                digits = [row.confidences[at] for at in range(*match.span(1)) if text[at].isdigit()]
                yield PrintedValue(round(mm, 2), precision, label, axis, is_measurement, min(digits), row.box)


def _is_other_quantity(name: str, words: Sequence[Word], label: Label) -> bool:
    meanings = {meaning for word in words for meaning in word.meanings}
    is_depth = Meaning.IMAGE_DEPTH in meanings or name.strip(" =:") == "d"  # GE's d: the cursor's depth.
    return Meaning.NOT_A_DISTANCE in meanings or (is_depth and not label)
