"""Builds the content tree of a structured report: TID 1500, Measurement Report."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from typing import cast

import numpy as np
from highdicom import sr
from pydicom.sr.coding import Code
from pydicom.uid import UID, UltrasoundImageStorage, UltrasoundMultiFrameImageStorage

from pipeline.core.findings import Detection
from pipeline.dicom.header import RESULT_MANUFACTURER
from pipeline.study.result import Grade, Nodule, NoduleView, Source
from pipeline.study.tracks import Track
from pipeline.study.wording import doubt_in_words
from pipeline.tirads.advice import Advice
from pipeline.tirads.table import load_table
from pipeline.tirads.uncertainty import in_words
from worker.delivery import concepts
from worker.delivery.concepts import private_code
from worker.delivery.report_data import ReportData, SourceImage
from worker.delivery.sr_gland import gland_groups
from worker.delivery.sr_items import (
    CONTAINS,
    code_item,
    container_item,
    number_item,
    percent_item,
    size_items,
    text_item,
)
from worker.results.reports import NOT_CERTIFIED, SYNTHETIC_NOTE
from worker.results.rows import NO_FOCI, likeliest_descriptors
from worker.store.report_findings import NoduleFinding
from worker.store.states import RecommendationKind

SOFTWARE_VERSION = version("thyrad")
_ADVICE = {
    RecommendationKind.BIOPSY: Advice.FNA,
    RecommendationKind.RESCAN: Advice.FOLLOW_UP,
    RecommendationKind.UNDETERMINED: Advice.UNDETERMINED,
    RecommendationKind.NONE: Advice.NONE,
}


def build_content(data: ReportData) -> sr.ContainerContentItem:
    """Build a report's root container. The state of the result comes before any finding.

    highdicom's own MeasurementReport is not used, because it requires at least one measurement.
    """
    device = sr.DeviceObserverIdentifyingAttributes(
        data.device_uid, manufacturer_name=RESULT_MANUFACTURER, model_name=data.bundle_id
    )
    observer = sr.ObserverContext(sr.CodedConcept.from_code(concepts.DEVICE), device)
    modifies = sr.RelationshipTypeValues.HAS_CONCEPT_MOD
    items = [
        *sr.LanguageOfContentItemAndDescendants(sr.templates.DEFAULT_LANGUAGE),
        *sr.ObservationContext(observer_device_context=observer),
        sr.CodeContentItem(concepts.PROCEDURE_REPORTED, concepts.THYROID_ULTRASOUND, modifies),
        container_item(concepts.QUALITATIVE_EVALUATIONS, [*_algorithm(data), *_study_items(data)]),
    ]
    groups: list[sr.ContentItem] = []
    findings = data.all_findings
    described = {finding.id: finding for finding in findings.nodules}
    for number, nodule in data.nodules.items():
        finding = described[number]
        if findings.impression_replaced:  # The reader's own words may recommend something else.
            finding = replace(finding, recommendation=None)
        groups += _groups(data, finding, nodule)
    groups += gland_groups(findings, data.study_uid)
    if groups:
        items.append(container_item(concepts.IMAGING_MEASUREMENTS, [*_algorithm(data), *groups]))
    root = sr.ContainerContentItem(concepts.REPORT_TITLE, is_content_continuous=False, template_id="1500")
    root.ContentSequence = sr.ContentSequence(items)
    return root


def frame_numbers(image: SourceImage, detection: Detection) -> list[int] | None:
    """Return the frames to name in a reference, or None for a single-frame image, which must name none."""
    name = UID(image.sop_class_uid).name
    return [detection.frame] if detection.frame > 1 or "Multi-frame" in name or "Volume" in name else None


def _algorithm(data: ReportData) -> sr.AlgorithmIdentification:
    bundle = f"bundle {data.bundle_id} ({data.bundle_status})"
    return sr.AlgorithmIdentification(RESULT_MANUFACTURER, SOFTWARE_VERSION, [bundle])


def _study_items(data: ReportData) -> Iterator[sr.ContentItem]:
    result = data.result
    yield code_item(concepts.REVIEW, private_code(data.review))
    yield code_item(concepts.BUNDLE_STATUS, private_code(data.bundle_status))
    yield code_item(concepts.STATUS, private_code(result.status))
    yield text_item(concepts.SUMMARY, result.summary)
    yield text_item(concepts.REVISION, str(data.revision))
    if data.text:
        yield text_item(concepts.REPORT_TEXT, data.text)
    if data.impression:
        yield text_item(concepts.IMPRESSION, data.impression)
    for note in result.notes:
        yield text_item(concepts.COMMENT, note)
    if data.synthetic:
        yield text_item(concepts.COMMENT, SYNTHETIC_NOTE)
    yield text_item(concepts.COMMENT, NOT_CERTIFIED)


def _groups(data: ReportData, finding: NoduleFinding, nodule: Nodule) -> Iterator[sr.ContentItem]:
    """Yield a measurement group for each of a nodule's views, since a group holds one outline.

    The key view's group has the size, grade and descriptors. The others only share its tracking id.
    """
    side = finding.side
    for view in _views(nodule):
        is_key = view is nodule.key_view
        tracking = sr.TrackingIdentifier(finding.tracking_uid, f"Nodule {finding.name}")
        sites = [sr.FindingSite(concepts.SIDES[side] if side else concepts.THYROID)]
        image = view and data.images[view.sop_uid]
        if view and image and image.sop_class_uid and image.series_uid:
            (group,) = sr.PlanarROIMeasurementsAndQualitativeEvaluations(
                tracking,
                _region(image, view.detection),
                finding_type=concepts.THYROID_NODULE,
                finding_sites=sites,
            )
        elif is_key:  # It is in no image, or in one without the UIDs to refer to it by.
            (group,) = sr.MeasurementsAndQualitativeEvaluations(
                tracking, finding_type=concepts.THYROID_NODULE, finding_sites=sites
            )
        else:
            continue
        if is_key:
            grading = () if nodule.undescribed else _grading(nodule, finding)
            group.ContentSequence.extend(
                [*_size(nodule, finding), *grading, *_description(nodule), *_growth(finding)]
            )
        yield cast(sr.ContentItem, group)


def _views(nodule: Nodule) -> list[NoduleView | None]:
    """Return the key view, then the best frame of each other track."""
    if nodule.key_view is None:
        return [None]
    tracks: dict[tuple[str, int], list[Detection]] = {}
    for sop_uid, detection in nodule.views:
        tracks.setdefault((sop_uid, detection.track), []).append(detection)
    del tracks[nodule.key_view.sop_uid, nodule.key_view.detection.track]
    others = (NoduleView(sop_uid, Track(sop_uid, tuple(seen)).key) for (sop_uid, _), seen in tracks.items())
    return [nodule.key_view, *others]


def _region(image: SourceImage, detection: Detection) -> sr.ImageRegion:
    # DICOM counts from the corner of the first pixel, and closes a polyline by repeating its start.
    points = np.array([*detection.outline, detection.outline[0]]) + 0.5
    frames = frame_numbers(image, detection)
    # highdicom fails on the retired classes that old scanners still use, so the true one goes in last.
    stand_in = UltrasoundMultiFrameImageStorage if frames else UltrasoundImageStorage
    source = sr.SourceImageForRegion(stand_in, image.sop_uid, frames)
    region = sr.ImageRegion(sr.GraphicTypeValues.POLYLINE, points, source)
    region.ContentSequence[0].ReferencedSOPSequence[0].ReferencedSOPClassUID = image.sop_class_uid
    return region


def _size(nodule: Nodule, finding: NoduleFinding) -> Iterator[sr.ContentItem]:
    if finding.level:
        yield code_item(concepts.LEVEL, private_code(finding.level))
    if size := nodule.size:
        name = concepts.AT_LEAST if size.lower_bound else concepts.LONG_AXIS
        yield number_item(name, round(size.largest_mm, 1), concepts.MILLIMETRE)
        # A dimension has no code that marks it as a lower bound.
        if nodule.dimensions and not size.lower_bound:
            yield from size_items(finding.size)


def _growth(finding: NoduleFinding) -> Iterator[sr.ContentItem]:
    """Yield the change since the last scan, and since the first."""
    for name, since in (("prior", finding.prior), ("first", finding.first)):
        if since is None:
            continue
        growth = {True: "significant", False: "not_significant", None: "undetermined"}[since.significant]
        yield code_item(private_code(f"{name}_growth", f"Growth since the {name} scan"), private_code(growth))
        if since.date:
            concept = private_code(f"{name}_date", f"Date of the {name} scan")
            yield sr.DateContentItem(concept, since.date, CONTAINS)
        if since.volume_percent is not None:
            concept = private_code(f"{name}_vol_change", f"Volume change since the {name} scan")
            yield number_item(concept, since.volume_percent, concepts.PERCENT)


def _recommendation(grade: Grade, finding: NoduleFinding) -> Iterator[sr.ContentItem]:
    """Yield what the report recommends. The table's reason is given only where nothing else bears on it."""
    if (recommendation := finding.recommendation) is None:
        return
    advice = _ADVICE.get(recommendation.kind)
    if advice:
        yield code_item(concepts.RECOMMENDED_FOLLOW_UP, private_code(advice, advice.label))
    elif recommendation.kind is RecommendationKind.REFERRAL:
        yield code_item(concepts.RECOMMENDED_FOLLOW_UP, private_code(recommendation.kind))
    if recommendation.dates:
        yield sr.DateContentItem(concepts.FOLLOW_UP_DATE, recommendation.dates[0], CONTAINS)
    if advice is grade.advice and not (finding.prior or finding.pathology):
        yield text_item(concepts.ADVICE_REASON, grade.advice_reason)
    else:
        yield code_item(concepts.ADVICE_BASIS, private_code(recommendation.reason))


def _grading(nodule: Nodule, finding: NoduleFinding) -> Iterator[sr.ContentItem]:
    grade = nodule.grade
    yield code_item(concepts.ASSESSMENT_CATEGORY, _category(grade, grade.category))
    yield code_item(concepts.SYSTEM, private_code(grade.system, _system(grade)))
    yield code_item(concepts.SOURCE, private_code(grade.source))
    yield code_item(concepts.RANGE_LOW, _category(grade, grade.range[0]))
    yield code_item(concepts.RANGE_HIGH, _category(grade, grade.range[1]))
    for name, probability in grade.probabilities.items():
        category = _category(grade, name)
        yield percent_item(
            private_code(f"p_{category.value}", f"Probability of {category.meaning}"), probability
        )
    if risk := nodule.risk:
        yield percent_item(
            private_code(f"p_{risk.meaning}", f"Probability of {risk.meaning}"), risk.probability
        )
        if risk.prevalence:
            yield percent_item(concepts.PREVALENCE, risk.prevalence)
    yield from _recommendation(grade, finding)
    if grade.biopsy_probability is not None and grade.source is not Source.READER:
        yield percent_item(concepts.BIOPSY_PROBABILITY, grade.biopsy_probability)
    if grade.alternatives:
        yield text_item(concepts.ADVICE_DOUBT, doubt_in_words(grade))
    yield from (
        text_item(concepts.OTHER_GRADE, _in_a_line(other)) for other in nodule.grades if other != grade
    )


def _description(nodule: Nodule) -> Iterator[sr.ContentItem]:
    for group, likeliest in likeliest_descriptors(nodule).items():
        for value in likeliest.split(", ") if likeliest else ():
            meaning = "none seen of those assessed" if value == NO_FOCI else None
            yield code_item(private_code(group, group.capitalize()), private_code(value, meaning))
    if nodule.not_assessed:
        yield text_item(concepts.NOT_ASSESSED, ", ".join(map(in_words, nodule.not_assessed)))
    yield from (text_item(concepts.COMMENT, note) for note in nodule.notes)


def _system(grade: Grade) -> str:
    return f"{load_table(grade.system).name} ({grade.edition})"


def _category(grade: Grade, name: str) -> Code:
    return private_code(f"{grade.system}_{name}", f"{load_table(grade.system).name} {name}")


def _in_a_line(grade: Grade) -> str:
    span = " to ".join(dict.fromkeys(grade.range))
    shares = ", ".join(f"{name}: {probability:.0%}" for name, probability in grade.probabilities.items())
    return f"{_system(grade)} {grade.category} by {grade.source}, 90% range {span} ({shares})"
