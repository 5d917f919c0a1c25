"""What a system recommends for a nodule."""

import math
from enum import StrEnum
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

    @property
    def urgency(self) -> int:
        """A rank, from 0 for none. Undetermined advice needs a reader more than a follow-up does."""
        return (Advice.NONE, Advice.FOLLOW_UP, Advice.UNDETERMINED, Advice.FNA).index(self)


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
    category: Category,
    size_mm: float | None,
    *,
    lower_bound: bool = False,
    extension: bool = False,
) -> Recommendation:
    """Return the table's advice, if it holds for each size that the nodule may have."""
    if size_mm is not None and not 0 < size_mm < math.inf:
        raise DescriptionError(f"A nodule's size must be a positive number of millimetres, not {size_mm:g}.")
    if extension and table.fna_for_extension:
        return Recommendation(Advice.FNA, "Extrathyroidal extension overrides the size thresholds.")
    if extension and table.undetermined_for_extension and category.benign:
        return Recommendation(Advice.UNDETERMINED, "Extrathyroidal extension contradicts the benign pattern.")
    # Advice only ever rises with size, so the least and the greatest possible size decide.
    advice = advice_at(category, size_mm or 0)
    if (size_mm is not None and not lower_bound) or advice is advice_at(category, math.inf):
        return Recommendation(advice, thresholds_of(category))
    cause = "is not known" if size_mm is None else "is a lower bound"
    return Recommendation(
        Advice.UNDETERMINED, f"The advice depends on the size, which {cause}. {thresholds_of(category)}"
    )


def advice_at(category: Category, size_mm: float) -> Advice:
    """Return a category's advice for an exact size."""
    if category.fna and category.fna.is_met(size_mm):
        return Advice.FNA
    if category.follow_up and category.follow_up.is_met(size_mm):
        return Advice.FOLLOW_UP
    return Advice.NONE


def thresholds_of(category: Category) -> str:
    """Describe a category's thresholds, such as `TR4: biopsy from 15 mm, else follow-up from 10 mm.`"""
    steps = {"biopsy": category.fna, "follow-up": category.follow_up}
    words = ", else ".join(f"{step} {size}" for step, size in steps.items() if size) or Advice.NONE.label
    return f"{category.name}: {words}."
