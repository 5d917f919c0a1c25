"""The form in which a reader corrects a nodule's size."""

from typing import NamedTuple

from pipeline.core.anatomy import Axis
from pipeline.core.annotations import Origin
from pipeline.study.result import Dimension
from worker.review.state import ReviewedNodule
from worker.store.entries import dimensions_by_field


class SizeForm(NamedTuple):
    action: str
    fields: dict[Axis, Dimension]
    """What the fields start with."""


def size_form(reviewed: ReviewedNodule) -> SizeForm:
    """Fill in the known dimensions, so that the reader changes only the wrong one.

    Outlines in one plane are too little to build on: there the fields start empty, and replace the size.
    """
    dimensions = reviewed.dimensions
    if reviewed.edits.dimensions_mm:
        return SizeForm("set_size", dimensions_by_field(dimensions))
    if len(dimensions) < len(Axis) and all(found.source.origin is Origin.OUTLINE for found in dimensions):
        return SizeForm("set_size", {})
    return SizeForm("set_dimensions", dimensions_by_field(dimensions))
