"""Shorthand for the content items of a structured report."""

from collections.abc import Iterable, Iterator

from highdicom import sr
from pydicom.sr.coding import Code

from worker.delivery import concepts
from worker.store.report_findings import Size

CONTAINS = sr.RelationshipTypeValues.CONTAINS


def container_item(name: Code, items: Iterable[sr.ContentItem]) -> sr.ContainerContentItem:
    container = sr.ContainerContentItem(name, is_content_continuous=False, relationship_type=CONTAINS)
    container.ContentSequence = sr.ContentSequence(list(items))
    return container


def code_item(name: Code, value: Code) -> sr.ContentItem:
    return sr.CodeContentItem(name, value, CONTAINS)


def text_item(name: Code, value: str) -> sr.ContentItem:
    return sr.TextContentItem(name, value.replace("\n", "\r\n"), CONTAINS)


def number_item(name: Code, value: float, unit: Code) -> sr.ContentItem:
    return sr.NumContentItem(name, value, unit, None, CONTAINS)


def percent_item(name: Code, probability: float) -> sr.ContentItem:
    return number_item(name, round(100.0 * probability, 1), concepts.PERCENT)


def size_items(size: Size) -> Iterator[sr.ContentItem]:
    """Yield each dimension under its axis, and the volume."""
    for mm, axis in zip(size.mm, size.axes, strict=True):
        yield number_item(concepts.AXES[axis], mm, concepts.MILLIMETRE)
    if size.volume_ml is not None:
        yield number_item(concepts.VOLUME, size.volume_ml, concepts.MILLILITRE)
