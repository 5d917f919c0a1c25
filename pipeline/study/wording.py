"""A nodule's size, risk and doubts in words, the same wherever they are shown."""

from collections.abc import Sequence

from pipeline.core.anatomy import Side, Structure
from pipeline.core.annotations import Origin
from pipeline.study.result import (
    Alternative,
    Dimension,
    Grade,
    Location,
    Nodule,
    RecordedStructure,
    Risk,
    Source,
)
from pipeline.tirads.uncertainty import in_words

MAX_ALTERNATIVES = 2
ORIGINS = {
    Origin.READER: "the reader",
    Origin.SR: "the scanner's report",
    Origin.SCREEN: "the screen",
    Origin.CALIPERS: "the calipers",
    Origin.OUTLINE: "the outline",
}


def percent(share: float) -> str:
    """Format a probability. Rounding never claims certainty."""
    if 0.995 <= share < 1:
        return ">99%"
    if 0 < share < 0.005:
        return "<1%"
    return f"{share:.0%}"


def size_in_words(dimensions_mm: Sequence[float], *, at_least: bool) -> str:
    if not dimensions_mm:
        return "size not known"
    return f"{'at least ' if at_least else ''}{' x '.join(f'{mm:g}' for mm in dimensions_mm)} mm"


def measured_dimensions(nodule: Nodule) -> tuple[Dimension, ...]:
    """Return the dimensions if they say more than the size: there are several, and a person measured one."""
    by_person = any(dimension.source.origin is not Origin.OUTLINE for dimension in nodule.dimensions)
    return nodule.dimensions if by_person and len(nodule.dimensions) > 1 else ()


def dimensions_in_words(dimensions: Sequence[Dimension], *, at_least: bool = False) -> str:
    return size_in_words([round(dimension.mm, 1) for dimension in dimensions], at_least=at_least)


def place_in_words(location: Location) -> str:
    """Return a nodule's side and level, as in `right upper`. Empty if neither is stated."""
    return " ".join(filter(None, [location.side, location.level]))


def structure_in_words(structure: RecordedStructure) -> str:
    """Name a structure with its place, as in `Right lobe` or `Lymph node 1, left, level 3`."""
    location = structure.location
    if structure.kind is Structure.LOBE and location.side:
        return location.side.label.capitalize()
    kind = (
        "Other structure"
        if structure.kind is Structure.OTHER
        else structure.kind.replace("_", " ").capitalize()
    )
    parts = (
        f"{kind} {location.number}" if location.number else kind,
        "midline" if location.side is Side.ISTHMUS else location.side,
        location.neck_level and f"level {location.neck_level}",
    )
    return ", ".join(filter(None, parts))


def doubts_about(dimensions: Sequence[Dimension]) -> list[str]:
    """Return a sentence for each dimension whose records disagree, and one for those that are unchecked."""
    sentences = []
    for dimension in dimensions:
        if other := dimension.disagrees_with:
            sentences.append(
                f"Check the {dimension.axis or 'size'}: {dimension.mm:g} mm by "
                f"{ORIGINS[dimension.source.origin]}, but {other.mm:g} mm by {ORIGINS[other.source.origin]}."
            )
    if unchecked := [f"{dimension.mm:g} mm" for dimension in dimensions if dimension.unchecked]:
        sentences.append(f"Read from the screen, and not confirmed by calipers: {', '.join(unchecked)}.")
    return sentences


def risk_in_words(risk: Risk) -> str:
    assumed = f", at a prevalence of {100 * risk.prevalence:.3g}%" if risk.prevalence else ""
    return f"Probability of {risk.meaning}: {percent(risk.probability)}{assumed}."


def doubt_in_words(grade: Grade) -> str:
    """Say how likely a biopsy is, and what would change the advice. Empty where there is no doubt."""
    sentences = []
    if grade.biopsy_probability is not None and grade.source is not Source.READER:
        sentences.append(f"Probability of a biopsy at this size: {percent(grade.biopsy_probability)}.")
    return " ".join([*sentences, *map(_alternative, grade.alternatives[:MAX_ALTERNATIVES])])


def _alternative(other: Alternative) -> str:
    chance = "not assessed" if other.probability is None else percent(other.probability)
    change = f"{'With' if other.present else 'Without'} {in_words(other.descriptor)} ({chance})"
    return f"{change}: {other.category}, {other.advice.label}."
