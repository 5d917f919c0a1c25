"""What a system recommends for a nodule."""

import math
from collections.abc import Sequence
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from pipeline.tirads.description import DescriptionError
from pipeline.tirads.table import Category, Table

EXTENSION_NOTE = "Extrathyroidal extension calls for a clinician's attention at any size."


class Advice(StrEnum):
    FNA = "fna"
    FOLLOW_UP = "follow_up"
    NONE = "none"
    UNDETERMINED = "undetermined"

    @property
    def label(self) -> str:
        return _LABELS[self]


_LABELS = {
    Advice.FNA: "fine-needle aspiration",
    Advice.FOLLOW_UP: "follow-up",
    Advice.NONE: "no biopsy or follow-up",
    Advice.UNDETERMINED: "undetermined",
}


class Recommendation(NamedTuple):
    advice: Advice
    reason: str


def advise(
    table: Table,
    categories: Sequence[Category],
    size_mm: float | None,
    *,
    lower_bound: bool = False,
    extension: bool = False,
) -> Recommendation:
    """The advice that holds for each of the categories and for each size that the nodule may have."""
    if size_mm is not None and not 0 < size_mm < math.inf:
        raise DescriptionError(f"A nodule's size must be a positive number of millimetres, not {size_mm:g}.")
    if extension and table.fna_for_extension:
        return Recommendation(Advice.FNA, "Extrathyroidal extension overrides the size thresholds.")
    # Advice only ever rises with size, so the least and the greatest possible size decide.
    at_least = {advice_at(category, size_mm or 0) for category in categories}
    at_most = at_least
    if size_mm is None or lower_bound:
        at_most = {advice_at(category, math.inf) for category in categories}
    if len(at_least | at_most) == 1:
        return Recommendation(at_least.pop(), thresholds_of(*categories))
    if size_mm is None:
        reason = "The advice depends on the size, which is not known."
    elif len(at_least) > 1:
        reason = f"The advice differs between {categories[0].name} and {categories[-1].name} at this size."
    else:
        reason = "The size is a lower bound, and a larger nodule would get other advice."
    return Recommendation(Advice.UNDETERMINED, reason)


def advice_at(category: Category, size_mm: float) -> Advice:
    if category.fna and category.fna.is_met(size_mm):
        return Advice.FNA
    if category.follow_up and category.follow_up.is_met(size_mm):
        return Advice.FOLLOW_UP
    return Advice.NONE


def thresholds_of(*categories: Category) -> str:
    """Such as `TR4: biopsy from 15 mm, else follow-up from 10 mm.`"""
    return " ".join(
        f"{', '.join(category.name for category in alike)}: {steps}."
        for steps, alike in groupby(categories, _steps)
    )


def _steps(category: Category) -> str:
    steps = {"biopsy": category.fna, "follow-up": category.follow_up}
    return ", else ".join(f"{step} {size}" for step, size in steps.items() if size) or Advice.NONE.label
