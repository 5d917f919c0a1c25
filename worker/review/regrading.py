"""Regrades a nodule from the model's views of it and a reader's edits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pipeline.core.anatomy import Plane
from pipeline.core.annotations import Origin
from pipeline.core.descriptors import DescriptorProbabilities, Focus
from pipeline.core.findings import Detection
from pipeline.study.dimensions import dimensions_of
from pipeline.study.nodule import GradingContext, build_nodule, views_of_tracks
from pipeline.study.pooling import pool_descriptors, pool_scores, pool_size
from pipeline.study.result import Nodule, NoduleView, RecordedMeasurement, Source
from pipeline.study.tracks import Track, tracks_in
from pipeline.tirads.description import GROUPS, DescriptionError, check_tissue
from pipeline.tirads.uncertainty import likeliest_of, shown_values
from worker.common.errors import ReviewError
from worker.results.rows import likeliest_descriptors
from worker.review.state import ReviewedNodule
from worker.store.edits import Decision, Descriptors, Edits
from worker.store.entries import entered_size, with_entries

REDRAWN_NOTE = "The model graded its own outline, not the reader's."


def regraded(
    reviewed: ReviewedNodule,
    model_views: Sequence[NoduleView],
    edits: Edits,
    grading: GradingContext,
    measurements: Sequence[RecordedMeasurement],
) -> ReviewedNodule:
    """Return the nodule as an active one, graded from these views of the model, edits and measurements."""
    replaced = tuple(view for view in model_views if any(same_pane(view, own) for own in edits.drawn))
    drawn = tuple(_with_records(own, replaced) for own in edits.drawn)
    edits = replace(edits, drawn=drawn, replaced=replaced)
    nodule = grade_nodule(model_views, edits, grading, measurements)
    decision = _decision(reviewed, nodule, edits, grading) if model_views or measurements else Decision.ADDED
    return replace(reviewed, nodule=nodule, edits=edits, decision=decision, merged_into=None)


def _with_records(drawn: NoduleView, replaced: Sequence[NoduleView]) -> NoduleView:
    """Give a drawing the caption and calipers of the view that it replaces, since those still hold."""
    under = next((view.detection for view in replaced if same_pane(view, drawn)), drawn.detection)
    records = {name: getattr(under, name) for name in ("label", "calipers", "distances", "order")}
    return NoduleView(drawn.sop_uid, replace(drawn.detection, **records))


def grade_nodule(
    model_views: Sequence[NoduleView],
    edits: Edits,
    grading: GradingContext,
    measurements: Sequence[RecordedMeasurement],
) -> Nodule:
    """Build and grade a nodule from the model's views, a reader's edits and what the sonographer measured."""
    tracks = tracks_in([*(view for view in model_views if view not in edits.replaced), *edits.drawn])
    views = views_of_tracks(tracks)
    size = entered_size(pool_size(views, measurements), dimensions_of(views, measurements), edits)
    # Until the reader gives it, the shape follows the outlines, so that a taller one always counts.
    shape = pool_descriptors(_graded_detections(tracks)).shape
    seen = _graded_detections(tracks_in(model_views))
    if edits.settled:
        if edits.descriptors.shape:
            shape = edits.settled.shape
        else:
            shape = _certain(DescriptorProbabilities(shape=shape)).shape
    descriptors = replace(edits.settled or pool_descriptors(seen), shape=shape)
    source = Source.READER if edits.settled else Source.RULES
    nodule = build_nodule(tracks, pool_scores(seen), descriptors, size, grading, source, measurements)
    if not edits.settled and any(same_pane(view, own) for view in edits.replaced for own in edits.own):
        nodule = replace(nodule, notes=(*nodule.notes, REDRAWN_NOTE))
    return with_entries(nodule, edits)


def _graded_detections(tracks: Sequence[Track]) -> list[tuple[Detection, ...]]:
    """As in aggregation, an outline through calipers counts only where there is no other."""
    outlined = [track for track in tracks if not track.key.from_calipers] or tracks
    return [track.detections for track in outlined]


def with_descriptors(edits: Edits, shown: DescriptorProbabilities, given: Descriptors) -> Edits:
    """Return the edits with the `shown` descriptors made certain, and the `given` ones replacing them.

    A descriptor that was not assessed stays unassessed.
    """
    descriptors = given.over(edits.descriptors)
    groups = dict(vars(_certain(shown)))
    for group, value in descriptors.given.items():
        chosen = value if GROUPS[group] is Focus else {value}
        groups[group] = {member: float(member in chosen) for member in GROUPS[group]}
    return replace(edits, descriptors=descriptors, settled=DescriptorProbabilities(**groups))


def confirmed(reviewed: ReviewedNodule, grading: GradingContext) -> ReviewedNodule:
    """Return the nodule as a signature leaves it: each group that is shown becomes the reader's finding.

    A learned primary grade does not follow from the descriptors, so it stays, or signing could move it.
    """
    if reviewed.nodule.grade.source is Source.MODEL:
        return reviewed
    shown = shown_values(reviewed.nodule.descriptors)
    groups: dict[str, Any] = {
        group: {value: float(value in values) for value in GROUPS[group]} for group, values in shown.items()
    }
    edits = replace(reviewed.edits, settled=DescriptorProbabilities(**groups))
    nodule = grade_nodule(reviewed.model_views, edits, grading, reviewed.nodule.measurements)
    return replace(reviewed, nodule=nodule, edits=edits)


def check_possible(edits: Edits) -> None:
    """Raise `ReviewError` if the composition and the echogenicity contradict each other."""
    if (settled := edits.settled) and settled.composition and settled.echogenicity:
        try:
            check_tissue(likeliest_of(settled.composition), likeliest_of(settled.echogenicity))
        except DescriptionError as error:
            raise ReviewError(str(error)) from None


def same_pane(one: NoduleView, other: NoduleView) -> bool:
    """Whether two views are in the same pane, in any frame: a drawing on a loop replaces a whole track."""
    left, top, right, bottom = one.detection.view_box
    across, down = zip(*other.detection.outline, strict=True)
    x, y = (min(across) + max(across)) / 2, (min(down) + max(down)) / 2
    return one.sop_uid == other.sop_uid and left <= x < right and top <= y < bottom


def in_plane(view: NoduleView, plane: Plane) -> NoduleView:
    return NoduleView(view.sop_uid, replace(view.detection, plane=plane))


def _decision(reviewed: ReviewedNodule, nodule: Nodule, edits: Edits, grading: GradingContext) -> Decision:
    """Return accepted or corrected. Accepting an earlier model's result again is not a correction."""
    accepted = reviewed.nodule if reviewed.decision is Decision.ACCEPTED else None
    # The rules may have changed since an earlier release stored the model's nodule.
    model = reviewed.model
    by_present_rules = model and grade_nodule(model.views, Edits(), grading, model.measurements)
    agrees = not (edits.dimensions_mm or edits.corrected_mm) and any(
        (nodule.views, nodule.measurements) == (other.views, other.measurements)
        and not _contradicts_record(nodule, other)
        and nodule.grade.category == other.grade.category
        and likeliest_descriptors(nodule) == likeliest_descriptors(other)
        for other in (model, by_present_rules, accepted)
        if other
    )
    return Decision.ACCEPTED if agrees else Decision.CORRECTED


def _contradicts_record(nodule: Nodule, other: Nodule) -> bool:
    """Whether the side or the level differs from one that the sonographer recorded for `other`."""
    return any(
        getattr(nodule.location, part) != getattr(other.location, part)
        for part, source in other.location.sources.items()
        if part in {"side", "level"} and source.origin is not Origin.READER
    )


def _certain(descriptors: DescriptorProbabilities) -> DescriptorProbabilities:
    """Set the probability of each shown value to 1. A value that was not assessed stays unassessed."""
    groups: dict[str, Any] = {
        group: dict.fromkeys(getattr(descriptors, group), 0.0) | dict.fromkeys(values, 1.0)
        for group, values in shown_values(descriptors).items()
    }
    return DescriptorProbabilities(**groups)
