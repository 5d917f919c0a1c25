"""Finds the distances in a measurement report's content tree, each with what it measures."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

from pipeline.annotations.report_names import Context, Organ, is_modifier
from pipeline.annotations.vocabulary import CodeRole, Vocabulary
from pipeline.core.anatomy import Axis, Side, Structure
from pipeline.core.annotations import Label
from pipeline.dicom.content_tree import ContentItem

MAX_MM = 200
MM_PER_UNIT = {"mm": 1, "cm": 10}

_NUMBER = r"\d{1,3}(?:[.,]\d{1,6})?"
_WRITTEN = re.compile(rf"({_NUMBER}(?: ?[x\u00d7*] ?{_NUMBER}){{0,2}}) ?(mm|cm)", re.IGNORECASE)
"""How a Basic Text SR, which has no numeric items, gives a value."""


class Rank(IntEnum):
    """Of several values for one distance, the highest in rank is taken."""

    CALCULATED = 0
    MEASURED = 1
    SELECTED = 2


@dataclass(frozen=True)
class ReportedValue:
    label: Label
    mm: float
    axis: Axis | None
    name: tuple[str, ...]
    rank: Rank
    container: int | None = None
    """Identifies the innermost container that holds it together with a different distance."""

    @property
    def distance(self) -> Axis | tuple[str, ...]:
        """What the repeats of one distance have in common."""
        return self.axis or self.name


def values_in(item: ContentItem, outer: Context, vocabulary: Vocabulary) -> list[ReportedValue]:
    """Return the thyroid's and the neck's distances in an item and below it, in the report's order."""
    context = outer.within(item, vocabulary)
    values = list(_own_values(item, context, vocabulary))
    # The children of a volume are the distances that it came from, and do not share its name.
    inherited = context if item.value_type == "CONTAINER" else replace(outer, label=context.label)
    for child in item.children:
        if _may_hold_values(child) and not is_modifier(child, vocabulary):
            values += values_in(child, inherited, vocabulary)
    if len({value.distance for value in values}) > 1:
        return [replace(value, container=value.container or id(item)) for value in values]
    return values


def _may_hold_values(item: ContentItem) -> bool:
    return bool(item.children or _lengths_mm(item))


def _own_values(item: ContentItem, context: Context, vocabulary: Vocabulary) -> Iterator[ReportedValue]:
    lengths, label, axis = _lengths_mm(item), context.label, context.axis
    if context.organ is not Organ.THYROID or not context.is_diameter:
        return
    if label.structure in (None, Structure.LOBE) and label.neck_level:
        label = replace(label, structure=Structure.LYMPH_NODE)
    if label.structure is Structure.LOBE:
        label = Label(label.side, structure=Structure.LOBE)
        axis = axis or (Axis.DEPTH if label.side is Side.ISTHMUS else None)
        # A bare distance in a lobe's section may be a nodule's.
        if not (label.side and context.may_be_lobe and (axis or len(lengths) == len(Axis))):
            return
    if label.structure:
        rank = _rank(item, vocabulary)
        for place, mm in enumerate(lengths):
            name = (*context.name, str(place))
            yield ReportedValue(label, mm, axis if len(lengths) == 1 else None, name, rank)


def _lengths_mm(item: ContentItem) -> list[float]:
    """Return an item's lengths. Scanners write zero for what was not measured."""
    numbers, unit = ([] if item.number is None else [item.number]), item.unit
    if item.value_type == "TEXT" and (match := _WRITTEN.fullmatch(item.value.meaning)):
        numbers, unit = [float(text.replace(",", ".")) for text in re.findall(_NUMBER, match[1])], match[2]
    lengths = (round(number * MM_PER_UNIT.get(unit.lower(), 0), 2) for number in numbers)
    return [mm for mm in lengths if 0 < mm <= MAX_MM]


def _rank(item: ContentItem, vocabulary: Vocabulary) -> Rank:
    roles = {vocabulary.role_of(*child.concept): child for child in item.children}
    if CodeRole.SELECTION in roles:
        return Rank.SELECTED
    derivation = roles.get(CodeRole.DERIVATION)
    if derivation and vocabulary.role_of(*derivation.value) is not CodeRole.MEASURED:
        return Rank.CALCULATED
    return Rank.MEASURED
