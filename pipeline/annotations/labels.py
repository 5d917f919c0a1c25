"""Turns the words of a caption, or of a measurement's name, into a label."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TypeVar

from pipeline.annotations.vocabulary import Meaning, Word
from pipeline.core.anatomy import Axis, Level, Plane, Side, Structure
from pipeline.core.annotations import Label

Value = TypeVar("Value", Side, Level, Plane, Axis)
Part = TypeVar("Part")

MAX_NUMBER = 20
_ROMAN = {"I": "1", "II": "2", "III": "3", "IV": "4", "V": "5", "VI": "6", "VII": "7"}
_NECK_LEVEL = re.compile(r"(VII|VI|IV|V|III|II|I|[1-7])(?: ?([AB]))?\b(?: (VII|VI|IV|V|III|II|[2-7])\b)?")
_STRUCTURES_BY_PRECEDENCE = (
    (Meaning.LYMPH_NODE, Structure.LYMPH_NODE),
    (Meaning.THYROID_BED, Structure.THYROID_BED),
    (Meaning.OTHER, Structure.OTHER),
    (Meaning.NODULE, Structure.NODULE),
    (Meaning.LOBE, Structure.LOBE),
)
_NUMBERED = {Meaning.NUMBER, Meaning.NODULE, Meaning.LYMPH_NODE}


def label_of(words: Sequence[Word]) -> Label:
    """Return what the words say. A part on which they contradict each other is left unsaid."""
    meanings = {meaning for word in words for meaning in word.meanings}
    side, number, neck_level = _side(words), _number(words), _neck_level(words)
    structure = next((found for meaning, found in _STRUCTURES_BY_PRECEDENCE if meaning in meanings), None)
    if number and not neck_level and structure in (None, Structure.LOBE):
        structure = Structure.NODULE
    if not structure and (side is Side.ISTHMUS or (side and Meaning.GLAND in meanings)):
        structure = Structure.LOBE
    return Label(side, _only(words, Level), _only(words, Plane), structure, number, neck_level)


def axis_of(words: Sequence[Word]) -> Axis | None:
    """Return the axis that a measurement's name gives."""
    if any(Meaning.IMAGE_DEPTH in word.meanings for word in words):
        return Axis.DEPTH
    # The last such word, since the L of "L Lobe W" is a side.
    return next(filter(None, (_only([word], Axis) for word in reversed(words))), None)


def measurement_label(words: Sequence[Word]) -> Label:
    """Return the label in a measurement's name, such as "Rt Nodule1 L", where the last L is no side."""
    if words and Meaning.LENGTH in words[-1].meanings:
        words = words[:-1]
    elif len(words) > 1 and words[-2].text == "L" and words[-1].text.isdigit():
        words = words[:-2]  # "L1 1.23 cm" is the first length.
    if not any(word.meanings and not word.weak for word in words):
        return Label()
    return label_of(words)


def combined(labels: Iterable[Label]) -> Label:
    """Join the labels of several lines. A part on which they differ is left unsaid."""
    labels = list(labels)
    structures = {label.structure for label in labels}
    sides = {label.side for label in labels}
    return Label(
        side=_unanimous(sides - {Side.ISTHMUS} if sides & {Side.RIGHT, Side.LEFT} else sides),
        level=_unanimous(label.level for label in labels),
        plane=_unanimous(label.plane for label in labels),
        structure=next((found for _, found in _STRUCTURES_BY_PRECEDENCE if found in structures), None),
        number=_unanimous(label.number for label in labels),
        neck_level=_unanimous(label.neck_level for label in labels),
    )


def _unanimous(values: Iterable[Part | None]) -> Part | None:
    stated = {value for value in values if value is not None}
    return stated.pop() if len(stated) == 1 else None


def _stated(words: Sequence[Word], kind: type[Value]) -> set[Value]:
    """Return the values of one kind that the words name. Weak words count only if no other word does."""
    for weak in (False, True):
        meanings = {str(meaning) for word in words if word.weak is weak for meaning in word.meanings}
        if values := {value for value in kind if value in meanings}:
            return values
    return set()


def _only(words: Sequence[Word], kind: type[Value]) -> Value | None:
    return _unanimous(_stated(words, kind))


def _side(words: Sequence[Word]) -> Side | None:
    """Where a lobe meets the isthmus ("RT ISTHMUS"), the side is the lobe's."""
    sides = _stated(words, Side)
    return _unanimous(sides - {Side.ISTHMUS} if len(sides) > 1 else sides)


def _number(words: Sequence[Word]) -> int | None:
    numbers = set()
    for word, following in pairwise(words):
        introduces = word.meanings & _NUMBERED or word.text in ("R", "L")
        if introduces and following.text.isdecimal() and 1 <= int(following.text[:3]) <= MAX_NUMBER:
            numbers.add(int(following.text))
    return _unanimous(numbers)


def _neck_level(words: Sequence[Word]) -> str | None:
    """Read "LEVEL 3", "NIVEL IIA", "LEVEL 2-4" or "VI区"."""
    for index, word in enumerate(words):
        if Meaning.NECK_LEVEL not in word.meanings:
            continue
        after = " ".join(word.text for word in words[index + 1 : index + 4])
        before = words[index - 1].text if index else ""
        if match := _NECK_LEVEL.match(after) or _NECK_LEVEL.fullmatch(before):
            first, letter, last = (_ROMAN.get(part, part) for part in match.groups(""))
            return f"{first}{letter}-{last}" if last else f"{first}{letter}"
    return None
