"""Builds a graded nodule from its views and its descriptors, which the model or a reader gave."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from pipeline.bundle.manifest import LabelScale
from pipeline.core.annotations import Origin
from pipeline.core.descriptors import DescriptorProbabilities, System
from pipeline.study.dimensions import dimensions_of
from pipeline.study.grades import NoduleGrades, grade_nodule, learned_estimate
from pipeline.study.location import location_of
from pipeline.study.result import Nodule, NoduleSize, NoduleView, RecordedMeasurement, Source
from pipeline.study.risk import DEFAULT_PREVALENCE, risk_of
from pipeline.study.tracks import Track
from pipeline.study.wording import doubts_about
from pipeline.tirads.advice import EXTENSION_NOTE

ADULT_YEARS = 18


@dataclass(frozen=True)
class GradingContext:
    """The settings and patient data that apply to all nodules of a study."""

    labels: LabelScale
    primary: System
    age_years: int | None
    prevalence: float

    @classmethod
    def of(
        cls,
        labels: LabelScale,
        system: System | None,
        age_years: int | None,
        prevalence: float = DEFAULT_PREVALENCE,
    ) -> Self:
        """Build the context. `system` is the site's primary system, ACR by default."""
        return cls(labels, system or System.ACR, age_years, prevalence)

    @property
    def minor(self) -> bool:
        return self.age_years is not None and self.age_years < ADULT_YEARS


def build_nodule(
    tracks: Sequence[Track],
    scores: Mapping[str, float],
    descriptors: DescriptorProbabilities,
    size: NoduleSize | None,
    context: GradingContext,
    described_by: Source = Source.RULES,
    measurements: Sequence[RecordedMeasurement] = (),
) -> Nodule:
    """Grade a nodule. A reader's descriptors replace a learned grade, but the learned risk is kept."""
    labels, views = context.labels, views_of_tracks(tracks)
    learned = None
    if labels.system and scores and described_by is not Source.READER:
        learned = learned_estimate(labels.system, scores)
    risk = risk_of(scores, labels, context.prevalence)
    grading = grade_nodule(learned, risk, descriptors, size, minor=context.minor, described_by=described_by)
    key_track = max(tracks, key=lambda track: (track.key.is_measured, track.prominence), default=None)
    dimensions = dimensions_of(views, measurements)
    return Nodule(
        views=views,
        key_view=NoduleView(key_track.sop_uid, key_track.key) if key_track else None,
        size=size,
        descriptors=descriptors,
        not_assessed=grading.not_assessed,
        grade=next(grade for grade in grading.grades if grade.system is context.primary),
        grades=grading.grades,
        disagreement=grading.disagreement,
        risk=risk,
        notes=(*_notes(views, size, grading), *doubts_about(dimensions)),
        location=location_of(views, measurements),
        dimensions=dimensions,
        measurements=tuple(measurements),
        undescribed=not views and not descriptors.composition,
    )


def views_of_tracks(tracks: Iterable[Track]) -> tuple[NoduleView, ...]:
    """Return the views of all tracks, sorted by SOP UID, frame and pane."""
    views = (NoduleView(track.sop_uid, detection) for track in tracks for detection in track.detections)
    return tuple(sorted(views, key=lambda view: (view.sop_uid, view.detection.frame, view.detection.pane)))


def suspicion_key(nodule: Nodule) -> tuple[float, ...]:
    """Return a sort key: by category, then risk, then expected category, then size. Undescribed is last."""
    probabilities = nodule.grade.probabilities
    return (
        -1 if nodule.undescribed else list(probabilities).index(nodule.grade.category),
        nodule.risk.probability if nodule.risk else 0.0,
        sum(place * probability for place, probability in enumerate(probabilities.values())),
        nodule.size.largest_mm if nodule.size else 0.0,
    )


def _notes(views: Sequence[NoduleView], size: NoduleSize | None, grading: NoduleGrades) -> tuple[str, ...]:
    notes = []
    if not views:
        notes.append("The sonographer measured it, but it was not found in the images.")
    elif all(view.detection.from_calipers for view in views):
        notes.append("The network missed it, so it was outlined from the sonographer's calipers.")
    if size is None:
        notes.append("No size: no view has a trustworthy scale.")
    elif size.lower_bound and size.source is Origin.READER:
        notes.append("The size is a lower bound.")
    elif size.lower_bound:
        clipped = any(view.detection.clipped for view in views)
        cause = "leaves the scan area" if clipped else "was not measured in both planes"
        notes.append(f"The size is a lower bound: the nodule {cause}.")
    if grading.disagreement:
        notes.append("The learned grade and the rule grade disagree widely.")
    if grading.extension:
        notes.append(EXTENSION_NOTE)
    return tuple(notes)
