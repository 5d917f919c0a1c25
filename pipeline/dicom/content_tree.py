"""Parses the content tree of a structured report (SR), within limits."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from pydicom import uid

from pipeline.dicom import limits
from pipeline.dicom.attributes import Attributes
from pipeline.dicom.dataset import DicomFile
from pipeline.dicom.refusals import refusing

SR_CLASSES = frozenset(
    {
        uid.BasicTextSRStorage,
        uid.EnhancedSRStorage,
        uid.ComprehensiveSRStorage,
        uid.Comprehensive3DSRStorage,
    }
)


class Code(NamedTuple):
    scheme: str = ""
    value: str = ""
    meaning: str = ""


@dataclass(frozen=True)
class ContentItem:
    """One node of the tree."""

    value_type: str
    """Such as CONTAINER, NUM, CODE or TEXT."""
    concept: Code
    value: Code
    """Of a CODE item. That of a TEXT item has the text as its meaning."""
    number: float | None
    unit: str
    children: tuple["ContentItem", ...]

    def walk(self) -> Iterator["ContentItem"]:
        """Yield this item and all those below it."""
        yield self
        for child in self.children:
            yield from child.walk()


def content_tree(dicom: DicomFile) -> ContentItem:
    """Return the root item. Refuse a report that is damaged, too large or too deep."""
    if dicom.damage:
        raise dicom.damage
    with refusing("the report"):
        return _item(dicom.attributes, 0, count(1))


def code_in(attributes: Attributes, keyword: str) -> Code:
    """Return the code in a code sequence, or an empty one."""
    for item in attributes.items(keyword):
        value = item.code("CodeValue") or item.code("LongCodeValue")
        return Code(item.code("CodingSchemeDesignator"), value, item.text("CodeMeaning"))
    return Code()


def _item(attributes: Attributes, depth: int, counter: Iterator[int]) -> ContentItem:
    limits.check("levels in the report", depth, limits.REPORT_DEPTH)
    limits.check("items in the report", next(counter), limits.REPORT_ITEMS)
    limits.check("bytes in the report", attributes.length("ContentSequence"), limits.REPORT_BYTES)
    children = attributes.checked_items("ContentSequence")
    limits.check("items in the report", len(children), limits.REPORT_ITEMS)

    value_type = attributes.code("ValueType")
    value, number, unit = Code(), None, ""
    if value_type == "CODE":
        value = code_in(attributes, "ConceptCodeSequence")
    elif value_type == "TEXT":
        value = Code(meaning=attributes.text("TextValue"))
    for measured in attributes.checked_items("MeasuredValueSequence")[:1]:
        number = next(iter(measured.numbers("NumericValue")), None)
        unit = code_in(measured, "MeasurementUnitsCodeSequence").value
    concept = code_in(attributes, "ConceptNameCodeSequence")
    below = tuple(_item(child, depth + 1, counter) for child in children)
    return ContentItem(value_type, concept, value, number, unit, below)
