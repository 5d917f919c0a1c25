"""Describes a study's nodules for its report."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

from pipeline.core.anatomy import Axis
from pipeline.core.descriptors import System
from pipeline.dicom.identity import derived_uid
from pipeline.study.result import Source
from pipeline.study.wording import MAX_ALTERNATIVES, doubts_about
from pipeline.tirads.schedule import add_months
from pipeline.tirads.table import load_table
from pipeline.tirads.uncertainty import shown_values
from worker.results.rows import acr_score
from worker.review.history import EarlierScan, NoduleHistory
from worker.review.recommendations import NoduleRecommendation, recommend
from worker.review.report.structures import size_of
from worker.review.selection import MAX_REPORTED
from worker.review.state import Nodules, ReviewedNodule, names_of
from worker.store.edits import Decision
from worker.store.report_findings import Comparison, Doubts, NoduleFinding, Recommendation, Size
from worker.store.states import RecommendationKind


def describe_nodules(
    nodules: Nodules, study_uid: str, scanned_on: date | None, *, preliminary: bool
) -> tuple[NoduleFinding, ...]:
    """Describe the active nodules. Only a preliminary report has the model's doubts."""
    recommendations = recommend(nodules, scanned_on)
    names = names_of(nodules)
    described = _select(nodules, recommendations)
    findings = []
    for number, name in names.items():
        reviewed = nodules[number]
        nodule, history = reviewed.nodule, reviewed.history
        grade, graded = nodule.grade, not reviewed.undescribed
        by_points = graded and grade.system is System.ACR and grade.source is not Source.MODEL
        score = acr_score(nodule) if by_points else None
        first_uid, first_number = history.first.key if history.first else (study_uid, number)
        finding = NoduleFinding(
            id=number,
            name=name,
            tracking_uid=derived_uid("nodule", f"{first_uid} {first_number}".encode()),
            described=number in described,
            side=reviewed.side,
            level=reviewed.level,
            size=_size(reviewed),
            largest_mm=round(nodule.size.largest_mm, 1) if nodule.size else None,
            descriptors=dict(shown_values(nodule.descriptors)),
            not_assessed=nodule.not_assessed,
            system=grade.system,
            system_name=load_table(grade.system).name,
            category=grade.category if graded else None,
            points=score.points if score else None,
            points_by_group=score.points_by_group if score else {},
            prior=_comparison(history, history.scans[0]) if history.scans else None,
            first=_comparison(history, history.scans[-1]) if len(history.scans) > 1 else None,
            pathology=tuple(sample.pathology for sample in history.samples),
            recommendation=_recommendation(recommendations[number], scanned_on) if graded else None,
            doubts=_doubts(reviewed) if preliminary else None,
        )
        findings.append(finding)
    return tuple(findings)


def _select(nodules: Nodules, recommendations: Mapping[int, NoduleRecommendation]) -> list[int]:
    """Apply ACR's limit. Biopsies come first, so that four tiny nodules cannot displace one."""
    if any(nodules[number].nodule.grade.system is not System.ACR for number in recommendations):
        return list(recommendations)
    pressing = RecommendationKind.REFERRAL, RecommendationKind.BIOPSY
    ranked = sorted(recommendations, key=lambda number: recommendations[number].kind not in pressing)
    return ranked[:MAX_REPORTED]


def _size(reviewed: ReviewedNodule) -> Size:
    largest = reviewed.nodule.size
    if largest is None:
        return Size()
    size = (
        size_of(reviewed.dimensions)
        if reviewed.dimensions
        else Size((round(largest.largest_mm, 1),), (None,))
    )
    return replace(size, at_least=True, volume_ml=None) if largest.lower_bound else size


def _comparison(history: NoduleHistory, scan: EarlierScan) -> Comparison:
    prior, growth = scan.prior, history.growth_since(scan.prior)
    mm = tuple(round(value, 1) for value in prior.axes_mm or prior.dimensions_mm)
    category = prior.acr_category if history.nodule.grade.system is System.ACR else scan.category
    share = growth.volume_share if growth else None
    return Comparison(
        date=prior.study_date,
        size=Size(mm, tuple(Axis) if prior.axes_mm else (None,) * len(mm), at_least=prior.at_least),
        category=category if prior.signed else None,
        significant=growth.significant if growth else None,
        # Rounded towards zero, so that 49.6% never reads as the threshold of 50%.
        volume_percent=None if share is None else int(round(100 * share, 4)),
    )


def _recommendation(given: NoduleRecommendation, scanned_on: date | None) -> Recommendation:
    months = (given.months, *given.later_months) if given.months else ()
    dates: tuple[date, ...] = ()
    if scanned_on and given.due_on:
        dates = given.due_on, *(add_months(scanned_on, later) for later in given.later_months)
    pathology = given.sample.pathology if given.sample else None
    return Recommendation(given.kind, given.reason.value, months, dates, pathology)


def _doubts(reviewed: ReviewedNodule) -> Doubts:
    nodule, grade = reviewed.nodule, reviewed.nodule.grade
    return Doubts(
        reviewed=reviewed.decision is not Decision.UNDECIDED,
        source=grade.source,
        range=grade.range,
        risk=nodule.risk,
        biopsy_probability=None if grade.source is Source.READER else grade.biopsy_probability,
        alternatives=grade.alternatives[:MAX_ALTERNATIVES],
        disagreement=nodule.disagreement,
        size_unconfirmed=bool(doubts_about(reviewed.dimensions)),
    )
