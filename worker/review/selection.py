"""Which nodules a report names, and which it sends to biopsy. Only ACR limits them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from pipeline.core.descriptors import System
from pipeline.study.nodule import GradingContext
from pipeline.study.result import Grade, Nodule
from pipeline.tirads.advice import Advice
from pipeline.tirads.table import Score, load_table
from pipeline.tirads.uncertainty import likeliest_description
from worker.review.regrading import nodule_of
from worker.review.state import Nodules

MAX_REPORTED = 4
MAX_BIOPSIES = 2
THIRD_BIOPSY = "It meets the size for biopsy, but ACR advises at most two, and two others come before it."


@dataclass(frozen=True)
class Selection:
    nodules: dict[int, Nodule]
    """All of them, with the advice that the limit on biopsies leaves."""
    reported: tuple[int, ...]

    @classmethod
    def of(cls, nodules: Mapping[int, Nodule]) -> Self:
        """Biopsies are chosen first, so that four tiny nodules cannot crowd out the one that needs one."""
        if any(nodule.grade.system is not System.ACR for nodule in nodules.values()):
            return cls(dict(nodules), tuple(nodules))
        ranked = sorted(nodules, key=lambda number: _precedence(nodules[number]), reverse=True)
        due = [number for number in ranked if nodules[number].grade.advice is Advice.FNA]
        biopsied, passed_over = due[:MAX_BIOPSIES], due[MAX_BIOPSIES:]
        chosen = [*biopsied, *(number for number in ranked if number not in biopsied)][:MAX_REPORTED]
        return cls(
            {
                number: _followed(nodules[number]) if number in passed_over else nodules[number]
                for number in ranked
            },
            tuple(number for number in ranked if number in chosen),
        )


def with_limit(nodules: Nodules) -> Nodules:
    """So that the page and SQL give the advice that the report will."""
    standing = {number: each.nodule for number, each in nodules.items() if each.stands}
    limited = Selection.of(standing).nodules
    return {
        number: replace(each, nodule=limited.get(number, each.nodule)) for number, each in nodules.items()
    }


def without_limit(nodules: Nodules, terms: GradingContext) -> Nodules:
    """Each with its own advice again, since any change may free a biopsy."""
    return {
        number: replace(each, nodule=nodule_of(each.found, each.edits, terms))
        if each.nodule.grade.biopsy_limited
        else each
        for number, each in nodules.items()
    }


def own_advice(nodule: Nodule) -> Advice | None:
    return Advice.FNA if nodule.grade.biopsy_limited else nodule.grade.advice


def acr_score(nodule: Nodule) -> Score:
    """Count ACR's points for the descriptors shown."""
    return load_table(System.ACR).score(likeliest_description(nodule.descriptors))


def _precedence(nodule: Nodule) -> tuple[float, ...]:
    grade = nodule.grade
    level = list(grade.probabilities).index(grade.category)
    return level, acr_score(nodule).points or 0, nodule.size.largest_mm if nodule.size else 0


def _followed(nodule: Nodule) -> Nodule:
    def limited(grade: Grade) -> Grade:
        if grade.system is not System.ACR or grade.advice is not Advice.FNA:
            return grade
        (rescan,) = (each.rescan for each in load_table(System.ACR).categories if each.name == grade.category)
        return replace(
            grade,
            advice=Advice.FOLLOW_UP,
            advice_reason=f"{THIRD_BIOPSY} Rescan {rescan}.",
            biopsy_probability=None,
            alternatives=(),
            biopsy_limited=True,
        )

    return replace(nodule, grade=limited(nodule.grade), grades=tuple(map(limited, nodule.grades)))
