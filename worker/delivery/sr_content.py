"""Builds the content tree of a structured report: TID 1500, Measurement Report."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import cast

import numpy as np
from highdicom import sr
from pydicom.sr.coding import Code
from pydicom.uid import UID, UltrasoundImageStorage, UltrasoundMultiFrameImageStorage

from pipeline.core.findings import Detection
from pipeline.dicom.header import RESULT_MANUFACTURER
from pipeline.dicom.identity import derived_uid
from pipeline.study.result import Grade, Nodule, NoduleView, Source
from pipeline.study.tracks import Track
from pipeline.study.wording import doubt_in_words
from pipeline.tirads.table import load_table
from pipeline.tirads.uncertainty import in_words
from worker.delivery import concepts
from worker.delivery.concepts import private_code
from worker.delivery.report_data import ReportData, SourceImage
from worker.results.reports import NOT_CERTIFIED, SYNTHETIC_NOTE
from worker.results.rows import NO_FOCI, likeliest_descriptors

SOFTWARE_VERSION = version("thyrad")
CONTAINS = sr.RelationshipTypeValues.CONTAINS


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
        _container(concepts.QUALITATIVE_EVALUATIONS, [*_algorithm(data), *_study_items(data)]),
    ]
    groups: list[sr.ContentItem] = []
    for number, nodule in data.nodules.items():
        groups += _groups(data, number, nodule)
    if groups:
        items.append(_container(concepts.IMAGING_MEASUREMENTS, [*_algorithm(data), *groups]))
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
    yield _code(concepts.REVIEW, private_code(data.review))
    yield _code(concepts.BUNDLE_STATUS, private_code(data.bundle_status))
    yield _code(concepts.STATUS, private_code(result.status))
    yield _text(concepts.SUMMARY, result.summary)
    yield _text(concepts.REVISION, str(data.revision))
    if data.text:
        yield _text(concepts.REPORT_TEXT, data.text.replace("\n", "\r\n"))
    for note in result.notes:
        yield _text(concepts.COMMENT, note)
    if data.synthetic:
        yield _text(concepts.COMMENT, SYNTHETIC_NOTE)
    yield _text(concepts.COMMENT, NOT_CERTIFIED)


def _groups(data: ReportData, number: int, nodule: Nodule) -> Iterator[sr.ContentItem]:
    """Yield a measurement group for each of a nodule's views, since a group holds one outline.

    The key view's group has the size, grade and descriptors. The others only share its tracking id.
    """
    tracking_uid = derived_uid("nodule", f"{data.study_uid} {number}".encode())
    side = data.sides.get(number)
    for view in _views(nodule):
        is_key = view is nodule.key_view
        tracking = sr.TrackingIdentifier(tracking_uid, f"Nodule {data.name_of(number)}")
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
            grading = () if nodule.undescribed else _grading(nodule)
            group.ContentSequence.extend([*_size(nodule), *grading, *_description(nodule)])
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


def _size(nodule: Nodule) -> Iterator[sr.ContentItem]:
    if size := nodule.size:
        name = concepts.AT_LEAST if size.lower_bound else concepts.LONG_AXIS
        yield sr.NumContentItem(name, round(size.largest_mm, 1), concepts.MILLIMETRE, None, CONTAINS)


def _grading(nodule: Nodule) -> Iterator[sr.ContentItem]:
    grade = nodule.grade
    yield _code(concepts.ASSESSMENT_CATEGORY, _category(grade, grade.category))
    yield _code(concepts.SYSTEM, private_code(grade.system, _system(grade)))
    yield _code(concepts.SOURCE, private_code(grade.source))
    yield _code(concepts.RANGE_LOW, _category(grade, grade.range[0]))
    yield _code(concepts.RANGE_HIGH, _category(grade, grade.range[1]))
    for name, probability in grade.probabilities.items():
        category = _category(grade, name)
        yield _percent(private_code(f"p_{category.value}", f"Probability of {category.meaning}"), probability)
    if risk := nodule.risk:
        yield _percent(private_code(f"p_{risk.meaning}", f"Probability of {risk.meaning}"), risk.probability)
        if risk.prevalence:
            yield _percent(concepts.PREVALENCE, risk.prevalence)
    if grade.advice:
        yield _code(concepts.RECOMMENDED_FOLLOW_UP, private_code(grade.advice, grade.advice.label))
    yield _text(concepts.ADVICE_REASON, grade.advice_reason)
    if grade.biopsy_probability is not None and grade.source is not Source.READER:
        yield _percent(concepts.BIOPSY_PROBABILITY, grade.biopsy_probability)
    if grade.alternatives:
        yield _text(concepts.ADVICE_DOUBT, doubt_in_words(grade))
    yield from (_text(concepts.OTHER_GRADE, _in_a_line(other)) for other in nodule.grades if other != grade)


def _description(nodule: Nodule) -> Iterator[sr.ContentItem]:
    for group, likeliest in likeliest_descriptors(nodule).items():
        for value in likeliest.split(", ") if likeliest else ():
            meaning = "none seen of those assessed" if value == NO_FOCI else None
            yield _code(private_code(group, group.capitalize()), private_code(value, meaning))
    if nodule.not_assessed:
        yield _text(concepts.NOT_ASSESSED, ", ".join(map(in_words, nodule.not_assessed)))
    yield from (_text(concepts.COMMENT, note) for note in nodule.notes)


def _system(grade: Grade) -> str:
    return f"{load_table(grade.system).name} ({grade.edition})"


def _category(grade: Grade, name: str) -> Code:
    return private_code(f"{grade.system}_{name}", f"{load_table(grade.system).name} {name}")


def _in_a_line(grade: Grade) -> str:
    span = " to ".join(dict.fromkeys(grade.range))
    shares = ", ".join(f"{name}: {probability:.0%}" for name, probability in grade.probabilities.items())
    return f"{_system(grade)} {grade.category} by {grade.source}, 90% range {span} ({shares})"


def _container(name: Code, items: Iterable[sr.ContentItem]) -> sr.ContainerContentItem:
    container = sr.ContainerContentItem(name, is_content_continuous=False, relationship_type=CONTAINS)
    container.ContentSequence = sr.ContentSequence(list(items))
    return container


def _code(name: Code, value: Code) -> sr.ContentItem:
    return sr.CodeContentItem(name, value, CONTAINS)


def _text(name: Code, value: str) -> sr.ContentItem:
    return sr.TextContentItem(name, value, CONTAINS)


def _percent(name: Code, probability: float) -> sr.ContentItem:
    return sr.NumContentItem(name, round(100.0 * probability, 1), concepts.PERCENT, None, CONTAINS)
