"""Aggregates the stored findings of a study's images. The entry point of this package."""

from collections import Counter
from collections.abc import Mapping, Sequence

from pipeline.bundle.manifest import LabelScale
from pipeline.core.descriptors import System
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.study.grouping import group_tracks
from pipeline.study.isthmus import separate_glimpses
from pipeline.study.lobes import separate_lobes
from pipeline.study.nodule import ADULT_YEARS, GradingContext, build_nodule, suspicion_key, views_of_tracks
from pipeline.study.pooling import pool_descriptors, pool_scores, pool_size
from pipeline.study.possible import is_possible_finding
from pipeline.study.result import (
    LYMPH_NODES_NOTE,
    Nodule,
    RecordedMeasurement,
    RecordedStructure,
    Status,
    StudyResult,
)
from pipeline.study.risk import DEFAULT_PREVALENCE
from pipeline.study.structures import assign_measurements, structures_of
from pipeline.study.tracks import Track, tracks_of


def aggregate_study(
    images: Mapping[str, ImageFindings],
    labels: LabelScale,
    *,
    system: System | None,
    age_years: int | None,
    prevalence: float = DEFAULT_PREVALENCE,
) -> StudyResult:
    """Group the detections of all images into nodules, and grade each nodule.

    The function is pure, and independent of the order of `images`, whose keys are SOP UIDs.

    `system` is the site's primary system. Without one it is ACR.
    `prevalence` is the share of cancers among the site's nodules.
    """
    context = GradingContext.of(labels, system, age_years, prevalence)
    counts = Counter(findings.outcome for findings in images.values())
    tracks, measurements = separate_lobes(tracks_of(images), _measurements(images))
    tracks, glimpses = separate_glimpses(tracks)
    nodules, possible = [], [_nodule(group, (), context) for group in group_tracks(glimpses)]
    for own_tracks, own_measurements in assign_measurements(group_tracks(tracks), measurements):
        nodule = _nodule(own_tracks, own_measurements, context)
        if own_measurements or not is_possible_finding(own_tracks):
            nodules.append(nodule)
        else:
            possible.append(nodule)
    nodules.sort(key=suspicion_key, reverse=True)
    possible.sort(key=suspicion_key, reverse=True)
    return summarise_study(counts, nodules, age_years, possible, structures_of(measurements))


def _measurements(images: Mapping[str, ImageFindings]) -> list[RecordedMeasurement]:
    """Those of an image that does not look like a neck count only if another image does."""
    is_neck = any(findings.outcome is Outcome.ANALYSED for findings in images.values())
    return [
        RecordedMeasurement(sop_uid, measurement)
        for sop_uid, findings in sorted(images.items())
        if is_neck or findings.reason is not Reason.NOT_A_NECK
        for measurement in findings.measurements
    ]


def summarise_study(
    counts: Counter[Outcome],
    nodules: Sequence[Nodule],
    age_years: int | None,
    possible_findings: Sequence[Nodule] = (),
    structures: Sequence[RecordedStructure] = (),
) -> StudyResult:
    """Build a study's result from its nodules and the count of its images by outcome."""
    status = _status(counts, bool(nodules))
    return StudyResult(
        status=status,
        complete=counts[Outcome.ANALYSED] + counts[Outcome.SKIPPED] == counts.total(),
        summary=_summary(status, counts, len(nodules)),
        notes=_study_notes(counts, bool(nodules), age_years),
        nodules=tuple(nodules),
        possible_findings=tuple(possible_findings),
        structures=tuple(structures),
    )


def _status(counts: Counter[Outcome], any_nodule: bool) -> Status:
    if counts[Outcome.PENDING]:
        return Status.PENDING
    if counts[Outcome.HELD]:
        return Status.HELD
    if any_nodule:
        return Status.GRADED
    if counts[Outcome.FAILED]:
        return Status.FAILED
    return Status.NO_NODULE if counts[Outcome.ANALYSED] else Status.NOT_GRADABLE


def _summary(status: Status, counts: Counter[Outcome], nodules: int) -> str:
    def share(outcome: Outcome) -> str:
        return f"{counts[outcome]} of {counts.total()} images"

    in_full = " in full" if counts[Outcome.FAILED] else ""  # A damaged loop may still show a nodule.
    return {
        Status.PENDING: f"Waiting for the analysis of {share(Outcome.PENDING)}.",
        Status.HELD: f"An operator must resolve {share(Outcome.HELD)}.",
        Status.GRADED: f"Nodules: {nodules} detected; {share(Outcome.ANALYSED)} analysed{in_full}.",
        Status.FAILED: f"No result: {share(Outcome.FAILED)} failed, so a nodule cannot be ruled out.",
        Status.NO_NODULE: f"Nodules: none detected in {share(Outcome.ANALYSED)}.",
        Status.NOT_GRADABLE: "Not gradable: no image shows the neck in B-mode ultrasound.",
    }[status]


def _study_notes(counts: Counter[Outcome], any_nodule: bool, age_years: int | None) -> tuple[str, ...]:
    notes = [LYMPH_NODES_NOTE]
    if any_nodule and counts[Outcome.FAILED]:
        notes.append(f"Incomplete: {counts[Outcome.FAILED]} of {counts.total()} images failed.")
    if any_nodule and age_years is None:
        notes.append("The patient's age is not known. The advice holds for adults only.")
    elif any_nodule and age_years is not None and age_years < ADULT_YEARS:
        notes.append("The patient is under 18, so no advice is given.")
    return tuple(notes)


def _nodule(
    tracks: Sequence[Track], measurements: Sequence[RecordedMeasurement], context: GradingContext
) -> Nodule:
    # An outline through calipers is rough, so it is graded only where the network drew none.
    outlined = [track for track in tracks if not track.key.from_calipers] or tracks
    detections = [track.detections for track in outlined]
    size = pool_size(views_of_tracks(tracks), measurements)
    scores, descriptors = pool_scores(detections), pool_descriptors(detections)
    return build_nodule(tracks, scores, descriptors, size, context, measurements=measurements)
