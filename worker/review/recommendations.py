"""Gives each nodule one recommendation, from the table's advice, its growth and its pathology.

The grade keeps the table's advice (rule 5). This is what the report and the follow-up list say.
"""

from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum

from pipeline.core.descriptors import System
from pipeline.tirads import schedule
from pipeline.tirads.advice import Advice
from pipeline.tirads.table import Category, load_table
from worker.review.history import EarlierScan, NoduleHistory, Sample
from worker.review.selection import MAX_BIOPSIES, ReportSelection, advice_before_biopsy_limit
from worker.review.state import Nodules
from worker.store.edits import PathologyKind, PathologyResult
from worker.store.states import RecommendationKind as Kind

BETHESDA_ATYPIA = 3


class RecommendationReason(StrEnum):
    """What decided a recommendation."""

    TABLE = "table"
    """The category and the size. Any kind but a referral."""
    UNDER_18 = "under_18"
    """With `not_given`."""
    BIOPSY_LIMIT = "biopsy_limit"
    """A rescan, since ACR biopsies at most two nodules."""
    GROWTH = "growth"
    """A rescan: it has grown, and is below the size for biopsy."""
    LEVEL_RISEN = "level_risen"
    """A rescan."""
    GROWTH_UNKNOWN = "growth_unknown"
    """A rescan: the schedule is over, but the sizes do not show that it is stable."""
    STABLE = "stable"
    """None, after five years without growth."""
    BENIGN = "benign"
    """A rescan in place of a biopsy; or none, after benign histology or two benign cytologies."""
    CHANGED_SINCE_BENIGN = "changed_since_benign"
    """A repeat biopsy: it has grown, or its level has risen, since a benign result."""
    NONDIAGNOSTIC = "nondiagnostic"
    """A repeat biopsy; or a referral, after two such results."""
    INDETERMINATE = "indeterminate"
    """A repeat biopsy or molecular test after one Bethesda III; or else a referral."""
    MALIGNANT = "malignant"
    """A referral."""


@dataclass(frozen=True)
class NoduleRecommendation:
    kind: Kind
    reason: RecommendationReason = RecommendationReason.TABLE
    due_on: date | None = None
    """The date of the next scan. None for other kinds, and for a study without a date."""
    months: int | None = None
    """From this scan to the next."""
    later_months: tuple[int, ...] = ()
    """From this scan to each scheduled scan after the next."""
    sample: Sample | None = None
    """The pathology result that decided it."""


@dataclass(frozen=True)
class StudyRecommendation:
    """The most pressing kind among a study's nodules, and the study's next scan."""

    kind: Kind
    nodules: tuple[int, ...]
    """The nodules that need that."""
    due_on: date | None
    months: int | None
    """The soonest rescan of any nodule, whatever `kind` is."""


def recommend(nodules: Nodules, scanned_on: date | None) -> dict[int, NoduleRecommendation]:
    """Return the recommendation for each active nodule, by its number, in ACR's order of precedence."""
    active = {number: reviewed.nodule for number, reviewed in nodules.items() if reviewed.is_active}
    recommendations: dict[int, NoduleRecommendation] = {}
    biopsies = 0
    for number in ReportSelection.of(active).nodules:
        history = nodules[number].history
        recommendation = _recommend_alone(history, scanned_on)
        # A nodule that needs no second biopsy leaves its place to the next. A repeat is never passed over.
        if recommendation.kind is Kind.BIOPSY:
            biopsies += 1
            limited = biopsies > MAX_BIOPSIES and history.nodule.grade.system is System.ACR
            if limited and recommendation.sample is None:
                recommendation = _rescan(history, scanned_on, RecommendationReason.BIOPSY_LIMIT)
        recommendations[number] = recommendation
    return recommendations


def recommend_for_study(recommendations: dict[int, NoduleRecommendation]) -> StudyRecommendation:
    """Combine the results of `recommend`."""
    kind = min((one.kind for one in recommendations.values()), key=list(Kind).index, default=Kind.NONE)
    numbers = tuple(number for number, one in recommendations.items() if one.kind is kind)
    rescans = [one for one in recommendations.values() if one.kind is Kind.RESCAN]
    soonest = min(rescans, key=lambda one: one.months or 0, default=NoduleRecommendation(Kind.NONE))
    return StudyRecommendation(kind, numbers, soonest.due_on, soonest.months)


def _recommend_alone(history: NoduleHistory, scanned_on: date | None) -> NoduleRecommendation:
    advice = advice_before_biopsy_limit(history.nodule)
    if advice is None:
        return NoduleRecommendation(Kind.NOT_GIVEN, RecommendationReason.UNDER_18)
    if history.nodule.undescribed:
        return NoduleRecommendation(Kind.UNDETERMINED)
    sample = _deciding_sample(history.samples)
    if sample and (by_pathology := _by_pathology(history, sample, advice, scanned_on)):
        return replace(by_pathology, sample=sample)
    if advice is Advice.FNA:
        return NoduleRecommendation(Kind.BIOPSY)
    if advice is Advice.UNDETERMINED:
        return NoduleRecommendation(Kind.UNDETERMINED)
    has_changed = history.level_has_risen or any(_has_grown(history, scan) for scan in history.scans)
    if advice is Advice.FOLLOW_UP or (has_changed and not _category(history).benign):
        return _rescan(history, scanned_on, RecommendationReason.TABLE)
    return NoduleRecommendation(Kind.NONE)


def _deciding_sample(samples: list[Sample]) -> Sample | None:
    """Choose a malignant result, or else histology, or else Bethesda IV or V, or else the newest."""

    def weight(sample: Sample) -> tuple[bool, ...]:
        pathology = sample.pathology
        return (
            pathology.result is PathologyResult.MALIGNANT,
            pathology.result is not PathologyResult.NONDIAGNOSTIC,
            pathology.kind is PathologyKind.HISTOLOGY,
            (pathology.bethesda or 0) > BETHESDA_ATYPIA,
        )

    return max(samples, key=weight, default=None)


def _by_pathology(
    history: NoduleHistory, sample: Sample, advice: Advice, scanned_on: date | None
) -> NoduleRecommendation | None:
    """Return what a pathology result calls for, or None if the table's advice stands."""
    pathology = sample.pathology
    twice = sum(other.pathology.result is pathology.result for other in history.samples) > 1
    repeat = Kind.REFERRAL if twice else Kind.BIOPSY
    match pathology.result:
        case PathologyResult.MALIGNANT:
            return NoduleRecommendation(Kind.REFERRAL, RecommendationReason.MALIGNANT)
        case PathologyResult.INDETERMINATE:
            kind = repeat if pathology.bethesda == BETHESDA_ATYPIA else Kind.REFERRAL
            return NoduleRecommendation(kind, RecommendationReason.INDETERMINATE)
        case PathologyResult.NONDIAGNOSTIC:
            due = advice is Advice.FNA
            return NoduleRecommendation(repeat, RecommendationReason.NONDIAGNOSTIC) if due else None
    scan = sample.scan
    if scan and (_has_grown(history, scan) or history.has_risen_since(scan)):
        due = advice is Advice.FNA
        return NoduleRecommendation(Kind.BIOPSY, RecommendationReason.CHANGED_SINCE_BENIGN) if due else None
    if advice is Advice.NONE:
        return None
    if twice or pathology.kind is PathologyKind.HISTOLOGY:
        return NoduleRecommendation(Kind.NONE, RecommendationReason.BENIGN)
    return _rescan(history, scanned_on, RecommendationReason.BENIGN)


def _rescan(
    history: NoduleHistory, scanned_on: date | None, reason: RecommendationReason
) -> NoduleRecommendation:
    """Return the next scan of a nodule that is followed, or the end of its follow-up."""
    category = _category(history)
    if scanned_on is None:
        months, *later = category.rescan_months
        return NoduleRecommendation(Kind.RESCAN, reason, None, months, tuple(later))
    dates = schedule.remaining_scans(category, history.first_scan_date or scanned_on, scanned_on)
    change = None
    if history.scans and _has_grown(history, history.scans[0]):
        change = RecommendationReason.GROWTH
    elif history.level_has_risen:
        change = RecommendationReason.LEVEL_RISEN
    elif not dates:
        change = _why_not_stable(history, scanned_on)
        # A nodule that is due a biopsy, and has had none, is never discharged.
        if change is None and reason is not RecommendationReason.BIOPSY_LIMIT:
            return NoduleRecommendation(Kind.NONE, RecommendationReason.STABLE)
    if change or not dates:
        dates = [schedule.add_months(scanned_on, schedule.shortest_interval(category))]
    if change and reason is RecommendationReason.TABLE:
        reason = change
    months, *later = (schedule.months_between(scanned_on, day) for day in dates)
    return NoduleRecommendation(Kind.RESCAN, reason, dates[0], months, tuple(later))


def _why_not_stable(history: NoduleHistory, scanned_on: date) -> RecommendationReason | None:
    """Compare with each scan back to the newest that is five years old."""
    significant = None
    for scan in history.scans:
        growth = history.growth_since(scan.prior)
        significant = growth.significant if growth else None
        if significant:
            return RecommendationReason.GROWTH
        is_old = schedule.has_reached(scan.prior.study_date or scanned_on, scanned_on, schedule.STABLE_MONTHS)
        if is_old and significant is False:
            return None
    return RecommendationReason.GROWTH_UNKNOWN


def _has_grown(history: NoduleHistory, scan: EarlierScan) -> bool:
    growth = history.growth_since(scan.prior)
    return bool(growth and growth.significant)


def _category(history: NoduleHistory) -> Category:
    grade = history.nodule.grade
    return next(
        category for category in load_table(grade.system).categories if category.name == grade.category
    )
