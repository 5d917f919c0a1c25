"""Selects the nodules that a report describes and sends to biopsy. Only ACR TI-RADS limits them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from pipeline.core.descriptors import System
from pipeline.study.nodule import GradingContext
from pipeline.study.result import Grade, Nodule
from pipeline.tirads.advice import Advice
from pipeline.tirads.table import load_table
from worker.results.rows import acr_score
from worker.review.regrading import grade_nodule
from worker.review.state import Nodules

MAX_REPORTED = 4
MAX_BIOPSIES = 2
THIRD_BIOPSY = "It meets the size for biopsy, but ACR advises at most two, and two others come before it."


@dataclass(frozen=True)
class ReportSelection:
    """The nodules in order of precedence, and the numbers of those that the report describes."""

    nodules: dict[int, Nodule]
    """All nodules, with the limit on biopsies applied to their advice."""
    reported: tuple[int, ...]

    @classmethod
    def of(cls, nodules: Mapping[int, Nodule]) -> Self:
        """Select the biopsies first, so that four tiny nodules cannot displace one that needs a biopsy."""
        if any(nodule.grade.system is not System.ACR for nodule in nodules.values()):
            return cls(dict(nodules), tuple(nodules))
        ranked = sorted(nodules, key=lambda number: _precedence(nodules[number]), reverse=True)
        described = [number for number in ranked if not nodules[number].undescribed]
        due = [number for number in described if nodules[number].grade.advice is Advice.FNA]
        biopsied, passed_over = due[:MAX_BIOPSIES], due[MAX_BIOPSIES:]
        chosen = [*biopsied, *(number for number in ranked if number not in biopsied)][:MAX_REPORTED]
        return cls(
            {
                number: _with_follow_up(nodules[number]) if number in passed_over else nodules[number]
                for number in ranked
            },
            tuple(number for number in ranked if number in chosen),
        )


def apply_biopsy_limit(nodules: Nodules) -> Nodules:
    """Apply ACR's limit of two biopsies, so that the page and SQL give the same advice as the report."""
    active = {number: reviewed.nodule for number, reviewed in nodules.items() if reviewed.is_active}
    limited = ReportSelection.of(active).nodules
    return {
        number: replace(reviewed, nodule=limited.get(number, reviewed.nodule))
        for number, reviewed in nodules.items()
    }


def remove_biopsy_limit(nodules: Nodules, grading: GradingContext) -> Nodules:
    """Give each nodule its own advice again, since any edit may change which two are biopsied."""
    unlimited = dict(nodules)
    for number, reviewed in nodules.items():
        if reviewed.nodule.grade.biopsy_limited:
            unlimited[number] = replace(
                reviewed,
                nodule=grade_nodule(
                    reviewed.model_views, reviewed.edits, grading, reviewed.nodule.measurements
                ),
            )
    return unlimited


def advice_before_biopsy_limit(nodule: Nodule) -> Advice | None:
    """Return the advice that this nodule would get if it were the only one."""
    return Advice.FNA if nodule.grade.biopsy_limited else nodule.grade.advice


def _precedence(nodule: Nodule) -> tuple[float, ...]:
    grade = nodule.grade
    level = -1 if nodule.undescribed else list(grade.probabilities).index(grade.category)
    return level, acr_score(nodule).points or 0, nodule.size.largest_mm if nodule.size else 0


def _with_follow_up(nodule: Nodule) -> Nodule:
    """Change a nodule's ACR advice from FNA to follow-up."""

    def limited(grade: Grade) -> Grade:
        if grade.system is not System.ACR or grade.advice is not Advice.FNA:
            return grade
        (rescan,) = (
            category.rescan
            for category in load_table(System.ACR).categories
            if category.name == grade.category
        )
        return replace(
            grade,
            advice=Advice.FOLLOW_UP,
            advice_reason=f"{THIRD_BIOPSY} Rescan {rescan}.",
            biopsy_probability=None,
            alternatives=(),
            biopsy_limited=True,
        )

    return replace(nodule, grade=limited(nodule.grade), grades=tuple(map(limited, nodule.grades)))
