"""What a reader should notice before signing. None of it stops a signature."""

from collections.abc import Callable, Iterator, Mapping

from pipeline.study.pooling import pool_size
from pipeline.study.result import Nodule
from pipeline.study.risk import is_high
from pipeline.study.wording import risk_in_words
from pipeline.tirads.advice import Advice
from pipeline.tirads.description import GROUPS
from pipeline.tirads.uncertainty import in_words
from worker.review.state import Nodules, ReviewedNodule, listed

FAR_OFF = 4
"""How many times larger or smaller than its outline a typed size is doubted. Centimetres are off by ten."""
TINY_MM = 4

_LOOSE_ENDS: Mapping[str, Callable[[ReviewedNodule], bool]] = {
    "The advice is undetermined": lambda each: (
        each.nodule.grade.advice is Advice.UNDETERMINED
        and (each.nodule.size is None or each.nodule.size.lower_bound)
    ),
    "Some descriptors were not assessed, so the grade may be wrong": lambda each: any(
        name in GROUPS for name in each.nodule.not_assessed
    ),
    "No side is stated": lambda each: each.edits.side is None,
}


def cautions_of(standing: Nodules) -> Iterator[str]:
    for number, each in standing.items():
        doubts = size_doubt(each), prior_doubt(each, standing), *_dropped_by_signing(each.nodule)
        yield from (f"Nodule {number}: {doubt}" for doubt in doubts if doubt)
    for words, holds in _LOOSE_ENDS.items():
        if numbers := sorted(number for number, each in standing.items() if holds(each)):
            yield f"{words}: {listed(numbers)}."


def _dropped_by_signing(nodule: Nodule) -> Iterator[str]:
    """The model's doubts that bear on the advice. The signed text has none, so this is the last word."""
    grade, risk = nodule.grade, nodule.risk
    if risk and is_high(risk) and grade.advice is not Advice.FNA:
        yield f"{risk_in_words(risk)} Check the descriptors, since signing confirms {grade.category}."
    unseen = [other.descriptor for other in grade.alternatives if other.probability is None]
    if words := [in_words(name) for name in unseen if name in nodule.not_assessed]:
        yield f"Signing rules out what the model cannot see: {', '.join(words)}."


def prior_doubt(each: ReviewedNodule, standing: Nodules) -> str | None:
    """Say so if another nodule has the same prior. At most one can be that nodule."""
    priors = {number: other.edits.prior for number, other in standing.items()}
    places = {number: (prior.study_uid, prior.number) for number, prior in priors.items() if prior}
    ours = places.pop(each.number, None)
    others = sorted(number for number, place in places.items() if place == ours)
    return f"The same prior is linked to {listed(others)}. Check which one it is." if others else None


def size_doubt(each: ReviewedNodule) -> str | None:
    """Scanners show centimetres, and 1.4 typed for 14 turns a biopsy into none."""
    if not each.edits.dimensions_mm:
        return None
    typed = each.edits.dimensions_mm[0]
    outlined = pool_size([view.detection for view in each.nodule.views])
    if outlined is None:
        return f"Check that the typed size, {typed:g}, is in millimetres." if typed < TINY_MM else None
    if 1 / FAR_OFF <= typed / outlined.largest_mm <= FAR_OFF:
        return None
    return f"Check the typed size, {typed:g} mm: the outline measures {outlined.largest_mm:g} mm."
