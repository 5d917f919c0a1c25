"""Warnings that a reader should see before signing. None of them prevents a signature."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from pipeline.core.anatomy import Axis
from pipeline.core.annotations import Origin
from pipeline.core.descriptors import Shape
from pipeline.study.dimensions import dimensions_of
from pipeline.study.pooling import pool_size
from pipeline.study.result import Nodule, RecordedStructure
from pipeline.study.risk import is_high
from pipeline.study.wording import doubts_about, risk_in_words, structure_in_words
from pipeline.tirads.advice import Advice
from pipeline.tirads.description import GROUPS
from pipeline.tirads.uncertainty import in_words, shown_values
from worker.review.state import Nodules, ReviewedNodule, names_of, nodule_list
from worker.store.entries import dimensions_by_field

MAX_SIZE_RATIO = 4
"""A typed size may differ from the outline's by this factor. A size in centimetres differs by ten."""
MIN_PLAUSIBLE_MM = 4

_COMPLETENESS_CHECKS: Mapping[str, Callable[[ReviewedNodule], bool]] = {
    "The advice is undetermined": lambda reviewed: (
        not reviewed.undescribed
        and reviewed.nodule.grade.advice is Advice.UNDETERMINED
        and (reviewed.nodule.size is None or reviewed.nodule.size.lower_bound)
    ),
    "Some descriptors were not assessed, so the grade may be wrong": lambda reviewed: any(
        name in GROUPS for name in reviewed.nodule.not_assessed
    ),
    "No side is stated": lambda reviewed: reviewed.side is None,
}


def cautions_of(active: Nodules, structures: Sequence[RecordedStructure] = ()) -> Iterator[str]:
    """Yield the warnings about a study's active nodules, and about the other structures' measurements."""
    for reviewed in active.values():
        doubts = [size_doubt(reviewed), *doubts_about(reviewed.dimensions), prior_doubt(reviewed, active)]
        doubts += [shape_doubt(reviewed), *_dropped_by_signing(reviewed.nodule)]
        yield from (f"{reviewed.title}: {doubt}" for doubt in doubts if doubt)
    for text, applies in _COMPLETENESS_CHECKS.items():
        if names := [name for number, name in names_of(active).items() if applies(active[number])]:
            yield f"{text}: {nodule_list(names)}."
    for structure in structures:
        yield from (
            f"{structure_in_words(structure)}: {doubt}" for doubt in doubts_about(structure.dimensions)
        )


def _dropped_by_signing(nodule: Nodule) -> Iterator[str]:
    """Yield the model's uncertainties that affect the advice. The signed text omits them."""
    if nodule.undescribed:
        return
    grade, risk = nodule.grade, nodule.risk
    if risk and is_high(risk) and grade.advice is not Advice.FNA:
        yield f"{risk_in_words(risk)} Check the descriptors, since signing confirms {grade.category}."
    unseen = [other.descriptor for other in grade.alternatives if other.probability is None]
    if text := [in_words(name) for name in unseen if name in nodule.not_assessed]:
        yield f"Signing rules out what the model cannot see: {', '.join(text)}."


def prior_doubt(reviewed: ReviewedNodule, active: Nodules) -> str | None:
    """Return a warning if another nodule is linked to the same prior. Only one link can be right."""
    priors = {number: other.edits.prior for number, other in active.items()}
    places = {number: (prior.study_uid, prior.number) for number, prior in priors.items() if prior}
    ours = places.pop(reviewed.number, None)
    others = [active[number].name for number, place in sorted(places.items()) if place == ours]
    return f"The same prior is linked to {nodule_list(others)}. Check which one it is." if others else None


def shape_doubt(reviewed: ReviewedNodule) -> str | None:
    """Return a warning if the model's shape contradicts the measured width and depth."""
    mm = {found.axis: found.mm for found in reviewed.dimensions if found.source.origin is not Origin.OUTLINE}
    shown = shown_values(reviewed.nodule.descriptors).get("shape")
    if reviewed.edits.descriptors.shape or not shown or not {Axis.WIDTH, Axis.DEPTH} <= mm.keys():
        return None
    depth, width = mm[Axis.DEPTH], mm[Axis.WIDTH]
    if Shape.TALLER in shown:  # In any view, so the length counts too.
        words, contradicts = "taller than wide", depth <= min(width, mm.get(Axis.LENGTH, width))
    else:
        words, contradicts = "wider than tall", depth > width
    measured = f"it measures {width:g} mm wide and {depth:g} mm deep"
    return f"Check the shape: {words} is shown, but {measured}." if contradicts else None


def size_doubt(reviewed: ReviewedNodule) -> str | None:
    """Return a warning if the typed size is implausible.

    Scanners show centimetres, and 1.4 typed for 14 turns a biopsy into none.
    """
    if not reviewed.edits.dimensions_mm:
        return _correction_doubt(reviewed)
    typed = reviewed.edits.dimensions_mm[0]
    outlined = pool_size(reviewed.nodule.views, reviewed.nodule.measurements)
    if outlined is None:
        return (
            f"Check that the typed size, {typed:g}, is in millimetres." if typed < MIN_PLAUSIBLE_MM else None
        )
    if 1 / MAX_SIZE_RATIO <= typed / outlined.largest_mm <= MAX_SIZE_RATIO:
        return None
    measured = "the outline measures" if reviewed.nodule.views else "the sonographer measured"
    return f"Check the typed size, {typed:g} mm: {measured} {outlined.largest_mm:g} mm."


def _correction_doubt(reviewed: ReviewedNodule) -> str | None:
    """Return a warning if a corrected dimension is far from the one that it replaces, or from the others."""
    recorded = dimensions_by_field(dimensions_of(reviewed.nodule.views, reviewed.nodule.measurements))
    for axis, typed in reviewed.edits.corrected_mm.items():
        others = (
            [recorded[axis].mm] if axis in recorded else [dimension.mm for dimension in recorded.values()]
        )
        if others and not any(1 / MAX_SIZE_RATIO <= typed / mm <= MAX_SIZE_RATIO for mm in others):
            return f"Check the typed {axis}, {typed:g} mm: {others[0]:g} mm was measured."
    return None
