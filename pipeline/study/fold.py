"""Folds the stored findings of a study's images into its result."""

from collections import Counter
from collections.abc import Mapping, Sequence

from pipeline.bundle.manifest import LabelScale
from pipeline.descriptors import System
from pipeline.findings import ImageFindings
from pipeline.outcomes import Outcome
from pipeline.study.grades import Grading, grade_nodule, learned_estimate
from pipeline.study.grouping import group_tracks
from pipeline.study.pooling import pool_descriptors, pool_scores, pool_size
from pipeline.study.result import Nodule, NoduleSize, NoduleView, Risk, Status, StudyResult
from pipeline.study.tracks import Track, tracks_of
from pipeline.tirads.advice import EXTENSION_NOTE

ADULT_YEARS = 18


def fold_study(
    images: Mapping[str, ImageFindings], labels: LabelScale, *, system: System | None, age_years: int | None
) -> StudyResult:
    """Pure, and independent of the order of `images`, whose keys are SOP UIDs.

    `system` is the site's primary system. Without one it is the bundle's own scale, or else ACR.
    """
    primary = system or labels.system or System.ACR
    minor = age_years is not None and age_years < ADULT_YEARS
    nodules = [_nodule(tracks, labels, primary, minor) for tracks in group_tracks(tracks_of(images))]
    nodules.sort(key=_suspicion, reverse=True)
    counts = Counter(findings.outcome for findings in images.values())
    status = _status(counts, bool(nodules))
    return StudyResult(
        status=status,
        complete=counts[Outcome.ANALYSED] + counts[Outcome.SKIPPED] == len(images),
        summary=_summary(status, counts, len(nodules)),
        notes=_study_notes(counts, bool(nodules), age_years),
        nodules=tuple(nodules),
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

    return {
        Status.PENDING: f"Waiting for the analysis of {share(Outcome.PENDING)}.",
        Status.HELD: f"An operator must resolve {share(Outcome.HELD)}.",
        Status.GRADED: f"Nodules: {nodules} detected; {share(Outcome.ANALYSED)} analysed.",
        Status.FAILED: f"No result: {share(Outcome.FAILED)} failed, so a nodule cannot be ruled out.",
        Status.NO_NODULE: f"Nodules: none detected in {share(Outcome.ANALYSED)}.",
        Status.NOT_GRADABLE: "Not gradable: no image shows the neck in B-mode ultrasound.",
    }[status]


def _study_notes(counts: Counter[Outcome], any_nodule: bool, age_years: int | None) -> tuple[str, ...]:
    notes = ["Lymph nodes were not assessed."]
    if any_nodule and counts[Outcome.FAILED]:
        notes.append(f"Incomplete: {counts[Outcome.FAILED]} of {counts.total()} images failed.")
    if any_nodule and age_years is None:
        notes.append("The patient's age is not known. The advice holds for adults only.")
    elif any_nodule and age_years is not None and age_years < ADULT_YEARS:
        notes.append("The patient is under 18, so no advice is given.")
    return tuple(notes)


def _nodule(tracks: Sequence[Track], labels: LabelScale, primary: System, minor: bool) -> Nodule:
    views = [NoduleView(track.sop_uid, sighting) for track in tracks for sighting in track.sightings]
    views.sort(key=lambda view: (view.sop_uid, view.sighting.frame, view.sighting.pane))
    sightings = [track.sightings for track in tracks]
    scores, descriptors = pool_scores(sightings), pool_descriptors(sightings)
    size = pool_size([view.sighting for view in views])
    learned = learned_estimate(labels.system, scores) if labels.system else None
    grading = grade_nodule(learned, descriptors, size, minor=minor)
    key_track = max(tracks, key=lambda track: track.prominence)
    return Nodule(
        views=tuple(views),
        key_view=NoduleView(key_track.sop_uid, key_track.key),
        size=size,
        descriptors=descriptors,
        not_assessed=grading.not_assessed,
        grade=next(grade for grade in grading.grades if grade.system is primary),
        grades=grading.grades,
        disagreement=grading.disagreement,
        risk=None if learned else Risk(labels.meaning, scores[labels.classes[-1]]),
        notes=_nodule_notes(views, size, grading),
    )


def _nodule_notes(views: Sequence[NoduleView], size: NoduleSize | None, grading: Grading) -> tuple[str, ...]:
    notes = []
    if size is None:
        notes.append("No size: no view has a trustworthy scale.")
    elif size.lower_bound:
        clipped = any(view.sighting.clipped for view in views)
        cause = "leaves the scan area" if clipped else "was not measured in both planes"
        notes.append(f"The size is a lower bound: the nodule {cause}.")
    if grading.disagreement:
        notes.append("The learned grade and the rule grade disagree widely.")
    if grading.extension:
        notes.append(EXTENSION_NOTE)
    return tuple(notes)


def _suspicion(nodule: Nodule) -> tuple[float, ...]:
    probabilities = nodule.grade.probabilities
    return (
        list(probabilities).index(nodule.grade.category),
        nodule.risk.probability if nodule.risk else 0.0,
        sum(place * probability for place, probability in enumerate(probabilities.values())),
        nodule.size.largest_mm if nodule.size else 0.0,
    )
