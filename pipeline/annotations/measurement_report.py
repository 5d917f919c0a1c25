"""Reads the scanner's measurement report (an SR): one measurement for each structure. The entry point."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pipeline.annotations.labels import combined
from pipeline.annotations.report_names import Context, Organ
from pipeline.annotations.report_values import Rank, ReportedValue, values_in
from pipeline.annotations.vocabulary import CodeRole, Vocabulary
from pipeline.core.anatomy import Axis, Structure
from pipeline.core.annotations import Distance, Label, Measurement, Origin
from pipeline.core.errors import RefusalError
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.dicom import dataset, limits
from pipeline.dicom.content_tree import SR_CLASSES, code_in, content_tree
from pipeline.dicom.examination import names_thyroid, other_examination
from pipeline.dicom.header import Header
from pipeline.dicom.refusals import refusing

MAX_REPEAT_RATIO = 1.35
"""Two values of an unnumbered structure's distance that differ by more than this are of two structures."""
DETAIL = "the scanner's report, whose measurements are used"

Group = list[ReportedValue]


def read_measurement_report(path: Path, header: Header, vocabulary: Vocabulary) -> ImageFindings | None:
    """Return the findings of a scanner's report of the thyroid, or None for any other object.

    A report that may be one, but cannot be read, has failed: it may list a nodule.
    """
    if header.sop_class_uid not in SR_CLASSES or header.own_result:
        return None
    try:
        with refusing("the report"), path.open("rb") as file:
            values = _reported_values(dataset.parse(file), header, vocabulary)
        groups = _by_structure(values)
        limits.check("structures in the report", len(groups), limits.REPORT_STRUCTURES)
    except RefusalError as refusal:
        return ImageFindings.refused(refusal)
    if not groups:
        return None
    measurements = tuple(_measurement(group, header.order) for group in groups)
    return ImageFindings(Outcome.SKIPPED, Reason.MEASUREMENT_REPORT, DETAIL, measurements=measurements)


def _reported_values(dicom: dataset.DicomFile, header: Header, vocabulary: Vocabulary) -> Group:
    attributes, description = dicom.attributes, header.study_description
    title = code_in(attributes, "ConceptNameCodeSequence")
    if other_examination(description, [title.meaning, attributes.text("SeriesDescription")]):
        return []
    if attributes.code("VerificationFlag") == "VERIFIED" or vocabulary.role_of(*title) is CodeRole.READER:
        return []
    root = content_tree(dicom)
    if any(vocabulary.role_of(*item.concept) is CodeRole.READER for item in root.walk()):
        return []
    organ = Organ.THYROID if names_thyroid(description) else Organ.UNKNOWN
    return values_in(root, Context(organ), vocabulary)


def _by_structure(values: Sequence[ReportedValue]) -> list[Group]:
    """Group the values by their labels, and those of unnumbered structures also by their containers."""
    groups: dict[tuple[Label, int | None], list[Group]] = defaultdict(lambda: [[]])
    for value in values:
        if value.label.number or value.label.structure is Structure.LOBE:
            groups[replace(value.label, level=None), None][-1].append(value)
            continue
        alike = groups[value.label, value.container]
        if not _may_be_a_repeat(value, alike[-1]):
            alike.append([])
        alike[-1].append(value)
    return [group for alike in groups.values() for group in alike]


def _may_be_a_repeat(value: ReportedValue, group: Group) -> bool:
    """Return False if the group already has a clearly different value for the same axis."""
    for other in reversed(group):
        if value.axis and (other.axis, other.rank) == (value.axis, value.rank):
            return max(value.mm, other.mm) <= MAX_REPEAT_RATIO * min(value.mm, other.mm)
    return True


def _measurement(group: Group, order: tuple[int, ...]) -> Measurement:
    """Choose up to three distances. Those with no axis fill the places that are left, the largest first."""
    repeats: dict[object, Group] = defaultdict(list)
    for value in group:
        repeats[value.distance].append(value)
    chosen = []
    for values in repeats.values():
        rank = max(value.rank for value in values)
        best = [value for value in values if value.rank is rank]
        # A later value corrects an axis. Without one, "Distance" three times is three diameters.
        chosen += best[-1:] if best[0].axis or rank is Rank.CALCULATED else best
    axes = [*Axis, None]
    chosen.sort(key=lambda value: (axes.index(value.axis), -value.mm))
    distances = tuple(Distance(value.mm, Origin.SR, value.axis) for value in chosen[: len(Axis)])
    return Measurement(combined(value.label for value in group), distances, order=order)
