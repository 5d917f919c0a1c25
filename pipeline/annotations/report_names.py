"""Reads what the names and modifiers in a measurement report say: the organ, the structure and the axis."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from pipeline.annotations.labels import axis_of, combined, label_of, measurement_label
from pipeline.annotations.vocabulary import CodeRole, Meaning, Vocabulary, Word
from pipeline.core.anatomy import HORIZONTAL_AXIS, Axis, Side, Structure
from pipeline.core.annotations import Label
from pipeline.dicom.content_tree import Code, ContentItem
from pipeline.dicom.examination import other_examination

MAX_NAME_CHARACTERS = 80
"""Longer text is prose."""
MAX_ABBREVIATION_LETTERS = 3

_MODIFIERS = {CodeRole.SITE, CodeRole.SIDE, CodeRole.NAME, CodeRole.IDENTIFIER}
_ALSO_IN_THE_NECK = {None, "lymph node", "salivary gland"}
_OUTSIDE_THE_GLAND = {Structure.LYMPH_NODE, Structure.OTHER}
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Organ(Enum):
    UNKNOWN = auto()
    THYROID = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Context:
    """What an item and the items above it say. An item's own modifiers override those that it inherits."""

    organ: Organ
    label: Label = Label()
    axis: Axis | None = None
    name: tuple[str, ...] = ()
    """The words of all the names so far, which tell a repeated distance from another one."""
    is_diameter: bool = True
    """False for a circumference, a mean diameter or another calculation."""
    may_be_lobe: bool = True
    """False for a name such as "Skin L", whose subject is not known."""

    def within(self, item: ContentItem, vocabulary: Vocabulary) -> "Context":
        """Return the context of an item, given that this is its parent's."""
        context, labels = self, []
        for role, code in [(vocabulary.role_of(*item.concept), item.concept), *_modifiers(item, vocabulary)]:
            text = vocabulary.text_of(*code)
            if len(text) > MAX_NAME_CHARACTERS:
                continue
            words = vocabulary.words_in(_CAMEL_CASE.sub(" ", text))
            labels.append(label := _label(role, words))
            context = replace(context, organ=_organ(context.organ, role, text, words, label))
            if role is CodeRole.CALCULATION:
                context = replace(context, is_diameter=False)
            elif role is CodeRole.NAME or (code is item.concept and item.value_type != "CONTAINER"):
                context = context._named(words, label)
        return replace(context, label=_inherited(labels, self.label))

    def _named(self, words: Sequence[Word], label: Label) -> "Context":
        """Add the name of a measurement."""
        # A length that is named after a volume is one of the volume's diameters.
        derived = any(Meaning.NOT_A_DISTANCE in word.meanings and word.text[:3] != "VOL" for word in words)
        axis = _axis(words)
        return replace(
            self,
            axis=axis or self.axis,
            may_be_lobe=bool(label.structure or not _has_unknown(words)) if axis else self.may_be_lobe,
            name=(*self.name, *(word.text for word in words)),
            is_diameter=self.is_diameter and not derived,
        )


def is_modifier(item: ContentItem, vocabulary: Vocabulary) -> bool:
    """Return whether the item describes its parent."""
    return item.value_type != "CONTAINER" and vocabulary.role_of(*item.concept) in _MODIFIERS


def _modifiers(item: ContentItem, vocabulary: Vocabulary) -> Iterator[tuple[CodeRole | None, Code]]:
    """Yield the role and the value of each modifier. A finding site may have a laterality of its own."""
    for child in item.children:
        if is_modifier(child, vocabulary):
            value = child.value if child.number is None else Code(meaning=f"{child.number:g}")
            yield vocabulary.role_of(*child.concept), value
            yield from _modifiers(child, vocabulary)


def _label(role: CodeRole | None, words: Sequence[Word]) -> Label:
    if role is CodeRole.IDENTIFIER and len(words) == 1 and words[0].text.isdecimal():
        words = [Word("#", frozenset({Meaning.NUMBER}), weak=False), *words]
        return Label(number=label_of(words).number)
    if role is CodeRole.SIDE:
        return Label(side=label_of(words).side)
    label = label_of(words) if role in (CodeRole.SITE, CodeRole.IDENTIFIER) else measurement_label(words)
    if not label.structure and any(Meaning.GLAND in word.meanings for word in words):
        return replace(label, structure=Structure.LOBE)
    return label


def _inherited(labels: Sequence[Label], outer: Label) -> Label:
    """Join an item's own labels with its parent's. A nodule in a lobe is a nodule, whichever comes first."""
    own = combined(labels)
    label = replace(own.over(outer), structure=combined([own, outer]).structure, plane=None)
    if own.side is None and any(other.side for other in labels):  # They name both sides.
        label = replace(label, side=None)
    # Some scanners file the isthmus under a side.
    lobe = next((other for other in (*reversed(labels), outer) if other.structure is Structure.LOBE), None)
    if label.structure is Structure.LOBE and lobe and lobe.side is Side.ISTHMUS:
        return replace(label, side=Side.ISTHMUS)
    return label


def _axis(words: Sequence[Word]) -> Axis | None:
    """Return the axis in a name. "Rt Lobe Sag" and "Rt Lobe Trans" give it by the plane."""
    if len(words) > 1 and words[0].text == "L" and words[1].text.isalpha():
        words = words[1:]  # A side
    plane = label_of(words[-1:]).plane
    return axis_of(words) or (HORIZONTAL_AXIS.get(plane) if plane else None)


def _has_unknown(words: Sequence[Word]) -> bool:
    return any(word.is_unknown and len(word.text) > MAX_ABBREVIATION_LETTERS for word in words)


def _organ(outer: Organ, role: CodeRole | None, text: str, words: Sequence[Word], label: Label) -> Organ:
    """Decide which organ a name is about. The liver has lobes too, and the aorta an isthmus."""
    if role is CodeRole.OTHER_ORGAN:
        return Organ.OTHER
    if gland := [word.text for word in words if Meaning.GLAND in word.meanings]:
        # In another organ's report, SD is a standard deviation and THY may be the thymus.
        abbreviated = all(word.isascii() and len(word) <= MAX_ABBREVIATION_LETTERS for word in gland)
        return outer if abbreviated and outer is Organ.OTHER else Organ.THYROID
    if other_examination(text) not in _ALSO_IN_THE_NECK:
        return Organ.OTHER
    if role is CodeRole.SITE and _has_unknown(words) and label.structure not in _OUTSIDE_THE_GLAND:
        return Organ.OTHER
    return outer
