"""Applies a reader's edit to a study's nodules. It uses no database and no image."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, assert_never

from pipeline.core.anatomy import Axis, Plane
from pipeline.core.descriptors import Focus
from pipeline.study.nodule import GradingContext
from pipeline.study.result import NoduleView, RecordedMeasurement
from pipeline.tirads.uncertainty import shown_values
from worker.common.errors import ReviewError
from worker.review import actions
from worker.review.merging import merge_edits, unmerge_edits, with_own_changes, with_sides_entered
from worker.review.regrading import (
    check_possible,
    grade_nodule,
    in_plane,
    regraded,
    same_pane,
    with_descriptors,
)
from worker.review.state import Nodules, ReviewedNodule
from worker.store.edits import (
    Decision,
    Descriptors,
    Edits,
    Prior,
    TrackKey,
    key_of_measurement,
    parts_of,
    track_of,
    tracks_among,
)
from worker.store.entries import dimensions_by_field


@dataclass(frozen=True)
class Editor:
    """Computes the result of an edit, without changing `nodules`."""

    nodules: Nodules
    grading: GradingContext
    next_number: int
    """The number for a new nodule. No revision of the study has used it."""

    def edit(
        self, action: actions.Edit, *, drawn: NoduleView | None = None, prior: Prior | None = None
    ) -> list[ReviewedNodule]:
        """Return the nodules that change. `Draw` needs `drawn`, and `LinkPrior` needs `prior`."""
        match action:
            case actions.Accept():
                reviewed = self._get(action.nodule)
                return [self._regraded(reviewed, reviewed.edits)]
            case actions.Reject():
                return [_rejected(self._get(action.nodule))]
            case actions.RejectAll():
                return [
                    _rejected(reviewed)
                    for reviewed in self.nodules.values()
                    if reviewed.is_active or reviewed.recheck_reason
                ]
            case actions.SetPlane():
                return [self._in_plane(self._get_active(action.nodule), action.view, action.plane)]
            case actions.Draw():
                return [self._drawn(action.nodule, [drawn] if drawn else [])]
            case actions.Merge():
                return self._merged(self._get_active(action.nodule), self._get_active(action.into), action)
            case actions.Split():
                return self._split(self._get_active(action.nodule), action.views)
            case _:
                reviewed = self._get_active(action.nodule)
                return [
                    self._regraded(
                        reviewed, with_own_changes(reviewed.edits, _apply_value(reviewed, action, prior))
                    )
                ]

    def _get(self, number: int) -> ReviewedNodule:
        return get_nodule(self.nodules, number)

    def _get_active(self, number: int) -> ReviewedNodule:
        return get_active_nodule(self.nodules, number)

    def _regraded(
        self,
        reviewed: ReviewedNodule,
        edits: Edits,
        model_views: Sequence[NoduleView] | None = None,
        measurements: Sequence[RecordedMeasurement] | None = None,
    ) -> ReviewedNodule:
        """Return the nodule regraded with these edits and, if given, these views and measurements."""
        return regraded(
            replace(reviewed, recheck_reason=None),
            reviewed.model_views if model_views is None else model_views,
            edits,
            self.grading,
            reviewed.nodule.measurements if measurements is None else measurements,
        )

    def _new(
        self,
        model_views: Sequence[NoduleView],
        edits: Edits,
        measurements: Sequence[RecordedMeasurement] = (),
    ) -> ReviewedNodule:
        nodule = grade_nodule(model_views, edits, self.grading, measurements)
        return self._regraded(ReviewedNodule(self.next_number, nodule, model=None), edits, model_views)

    def _in_plane(self, reviewed: ReviewedNodule, track: TrackKey, plane: Plane) -> ReviewedNodule:
        def with_plane(views: Iterable[NoduleView]) -> tuple[NoduleView, ...]:
            return tuple(in_plane(view, plane) if track_of(view) == track else view for view in views)

        _check_views(reviewed, {track})
        return self._regraded(
            reviewed,
            replace(reviewed.edits, drawn=with_plane(reviewed.edits.drawn)),
            with_plane(reviewed.model_views),
        )

    def _drawn(self, number: int | None, views: list[NoduleView]) -> ReviewedNodule:
        (view,) = with_new_tracks(views, self.nodules.values())
        if number is None:
            return self._new([], Edits(drawn=(view,)))
        reviewed = self._get_active(number)
        if under := next((other for other in reviewed.nodule.views if same_pane(other, view)), None):
            known = under.detection.plane is not Plane.UNKNOWN
            view = in_plane(view, under.detection.plane) if known else view
        others = (own for own in reviewed.edits.drawn if not same_pane(own, view))
        return self._regraded(reviewed, replace(reviewed.edits, drawn=(*others, view)))

    def _merged(
        self, source: ReviewedNodule, target: ReviewedNodule, action: actions.Merge
    ) -> list[ReviewedNodule]:
        _check_mergeable(source, target)
        source, target = with_sides_entered(source, target)
        measurements = target.nodule.measurements + source.nodule.measurements
        edits = _with_drawn(merge_edits(source, target, action.keep), source.edits.drawn, source.edits)
        source = replace(source, edits=replace(source.edits, first_merged_into=target.number))
        absorbed = [
            source,
            *(merged for merged in self.nodules.values() if merged.merged_into == source.number),
        ]
        return [
            self._regraded(target, edits, target.model_views + source.model_views, measurements),
            *(
                replace(merged, decision=Decision.MERGED, merged_into=target.number, recheck_reason=None)
                for merged in absorbed
            ),
        ]

    def _split(self, reviewed: ReviewedNodule, tracks: frozenset[TrackKey]) -> list[ReviewedNodule]:
        """Split `tracks` off a nodule.

        Views that came from a merge return to their original nodule, which gets its edits and its
        measurements back.
        """
        _check_views(reviewed, tracks)
        staying = tracks_among(reviewed.nodule.views) - tracks or parts_of(reviewed.nodule) - tracks
        if not staying:
            raise ReviewError(f"{reviewed.title} must keep at least one view.")
        origins = {track: self._origin(reviewed, track) for track in sorted(tracks | staying)}
        # A nodule's edits stay with its own views. If those are split off, move the other views instead.
        own_views_leave = all(map(origins.get, staying)) and not all(map(origins.get, tracks))
        leaving = staying if own_views_leave else tracks
        editor = self
        for origin in dict.fromkeys(origins[track] for track in sorted(leaving)):
            moved = {track for track in leaving if origins[track] == origin}
            editor = replace(editor, nodules=editor.nodules | editor._moved(reviewed.number, moved, origin))
        changed = (
            updated for number, updated in editor.nodules.items() if updated is not self.nodules.get(number)
        )
        return sorted(changed, key=lambda updated: updated.number != reviewed.number)

    def _origin(self, reviewed: ReviewedNodule, track: TrackKey) -> int | None:
        """Return the nodule from which a merge brought this view, or the outline under it."""
        tracks = _with_replaced(reviewed, {track})
        for other in self.nodules.values():
            if other.is_active and other is not reviewed and tracks.intersection(other.edits.left_behind):
                return other.number
        merged = (
            other for other in self._merged_straight_into(reviewed.number) if tracks & _original_tracks(other)
        )
        return next((other.number for other in merged), None)

    def _merged_straight_into(self, number: int) -> list[ReviewedNodule]:
        """Return the nodules merged directly into this one, the one with the most views first."""
        merged = (
            reviewed
            for reviewed in self.nodules.values()
            if reviewed.merged_into and (reviewed.edits.first_merged_into or reviewed.merged_into) == number
        )
        return sorted(merged, key=lambda reviewed: -len(_original_tracks(reviewed)))

    def _merged_within(self, number: int) -> Iterator[ReviewedNodule]:
        """Yield the nodules merged into this one, directly or through another."""
        for reviewed in self._merged_straight_into(number):
            yield from (reviewed, *self._merged_within(reviewed.number))

    def _moved(self, number: int, tracks: set[TrackKey], origin: int | None) -> Nodules:
        """Move views from a nodule to their origin, or to a new nodule if `origin` is None."""
        source = self.nodules[number]
        tracks = _with_replaced(source, tracks)
        if origin is not None and not self.nodules[origin].is_active:
            with_measurements = tracks | set(
                map(key_of_measurement, self.nodules[origin].nodule.measurements)
            )
            tracks = with_measurements if parts_of(source.nodule) - with_measurements else tracks
        measured = [record for record in source.nodule.measurements if key_of_measurement(record) in tracks]
        kept = [record for record in source.nodule.measurements if record not in measured]
        drawn = [view for view in source.edits.drawn if track_of(view) in tracks]
        model_views = [view for view in source.model_views if track_of(view) in tracks]
        staying = [view for view in source.model_views if view not in model_views]
        rest = replace(source.edits, drawn=tuple(view for view in source.edits.drawn if view not in drawn))
        if origin is None:
            other = self._new(model_views, _with_drawn(Edits(), drawn, rest), measured)
        elif (other := self.nodules[origin]).is_active:
            left = tuple(track for track in other.edits.left_behind if track not in tracks)
            edits = _with_drawn(replace(other.edits, left_behind=left), drawn, rest)
            other = self._regraded(
                other, edits, [*other.model_views, *model_views], [*other.nodule.measurements, *measured]
            )
        else:
            still_merged = [
                merged.edits for merged in self._merged_straight_into(number) if merged is not other
            ]
            by_model = grade_nodule(staying, replace(rest, settled=None), self.grading, kept).descriptors
            rest = unmerge_edits(rest, other.edits, still_merged, by_model)
            left = tuple(sorted(_original_tracks(other) - tracks))
            edits = replace(other.edits, drawn=(), first_merged_into=None, lent=(), left_behind=left)
            other = self._regraded(other, _with_drawn(edits, drawn, rest), model_views, measured)
        following = (
            replace(merged, merged_into=other.number) for merged in self._merged_within(other.number)
        )
        return {now.number: now for now in (*following, self._regraded(source, rest, staying, kept), other)}


def _original_tracks(merged: ReviewedNodule) -> set[TrackKey]:
    """Return the tracks that a merged nodule had, including those that a split has yet to return."""
    return {*parts_of(merged.nodule), *tracks_among(merged.edits.replaced), *merged.edits.left_behind}


def _with_replaced(reviewed: ReviewedNodule, tracks: set[TrackKey]) -> set[TrackKey]:
    """Return `tracks` and the model's tracks that any of them were drawn over."""
    drawn = [view for view in reviewed.edits.drawn if track_of(view) in tracks]
    under = (old for old in reviewed.edits.replaced if any(same_pane(old, new) for new in drawn))
    return tracks | tracks_among(under)


def _apply_value(reviewed: ReviewedNodule, action: actions.SetValue, prior: Prior | None) -> Edits:
    """Return the nodule's edits with the value that the action sets."""
    match action:
        case actions.Correct() | actions.Confirm() | actions.SetFocus():
            edits = with_descriptors(
                reviewed.edits, reviewed.nodule.descriptors, _descriptors_set_by(reviewed, action)
            )
            check_possible(edits)
            return edits
        case actions.SetSide():
            return replace(reviewed.edits, side=action.side)
        case actions.SetLevel():
            return replace(reviewed.edits, level=action.level)
        case actions.SetDimensions():
            return _with_dimensions(reviewed, action)
        case actions.SetSize():
            typed = action.dimensions_mm
            return replace(
                reviewed.edits,
                dimensions_mm=tuple(sorted(typed, reverse=True)),
                axes_mm=typed if len(typed) == 3 else (),
                at_least=action.at_least and bool(typed),
                corrected_mm={},
            )
        case actions.LinkPrior():
            return replace(reviewed.edits, prior=prior)
        case actions.UnlinkPrior():
            if reviewed.edits.prior is None:
                raise ReviewError(f"{reviewed.title} is linked to no prior nodule.")
            return replace(reviewed.edits, prior=None)
    assert_never(action)


def _with_dimensions(reviewed: ReviewedNodule, action: actions.SetDimensions) -> Edits:
    """Return the edits with some dimensions corrected. Those of a size that was typed whole stay too."""
    edits = reviewed.edits
    typed: dict[Axis, float | None] = dict(edits.corrected_mm)
    if edits.dimensions_mm:
        typed |= {
            field: dimension.mm for field, dimension in dimensions_by_field(reviewed.dimensions).items()
        }
    return replace(
        edits,
        dimensions_mm=(),
        axes_mm=(),
        corrected_mm={axis: mm for axis, mm in (typed | action.corrected_mm).items() if mm},
        at_least=edits.at_least if action.at_least is None else action.at_least,
    )


def _descriptors_set_by(
    reviewed: ReviewedNodule, action: actions.Correct | actions.Confirm | actions.SetFocus
) -> Descriptors:
    if isinstance(action, actions.Correct):
        return Descriptors.of(action)
    shown: dict[str, Any] = shown_values(reviewed.nodule.descriptors)
    foci = frozenset(shown.pop("foci", ()))
    if isinstance(action, actions.SetFocus):
        return Descriptors(foci=foci | {action.focus} if action.present else foci - {action.focus})
    # Foci that nobody has looked for must not be recorded as absent.
    whole = reviewed.nodule.descriptors.foci.keys() == set(Focus)
    return Descriptors(**{group: value for group, (value,) in shown.items()}, foci=foci if whole else None)


def _rejected(reviewed: ReviewedNodule) -> ReviewedNodule:
    if reviewed.pathology:
        raise ReviewError(f"{reviewed.title} has a pathology result. Retract that first.")
    return replace(reviewed, decision=Decision.REJECTED, recheck_reason=None)


def _with_drawn(edits: Edits, views: Sequence[NoduleView], origin: Edits) -> Edits:
    inherited = (view.detection.track for view in views if view.detection.track in origin.inherited)
    return replace(
        edits, drawn=(*edits.drawn, *views), inherited=tuple(sorted({*edits.inherited, *inherited}))
    )


def get_nodule(nodules: Nodules, number: int) -> ReviewedNodule:
    """Return the nodule with this number. Raise `ReviewError` if it is unknown or merged."""
    if (reviewed := nodules.get(number)) is None:
        raise ReviewError(f"The study has no nodule {number}.")
    if reviewed.decision is Decision.MERGED:
        target = nodules.get(reviewed.merged_into or 0, reviewed)
        raise ReviewError(f"{reviewed.title} has been merged into nodule {target.name}.")
    return reviewed


def get_active_nodule(nodules: Nodules, number: int) -> ReviewedNodule:
    """Like `get_nodule`, but also refuse a rejected nodule and a possible finding."""
    if not (reviewed := get_nodule(nodules, number)).is_active:
        state = (
            "is only a possible finding" if reviewed.decision is Decision.POSSIBLE else "has been rejected"
        )
        raise ReviewError(f"{reviewed.title} {state}. Accept it first.")
    return reviewed


def with_new_tracks(views: Iterable[NoduleView], nodules: Iterable[ReviewedNodule]) -> list[NoduleView]:
    """Give each drawn view a new, negative track number, below all that the nodules use."""
    used: list[int] = []
    for reviewed in nodules:
        used += reviewed.edits.inherited
        used += [view.detection.track for view in reviewed.edits.drawn]
    lowest = min(used, default=0)
    return [
        NoduleView(sop_uid, replace(detection, track=lowest - step))
        for step, (sop_uid, detection) in enumerate(views, 1)
    ]


def _check_views(reviewed: ReviewedNodule, tracks: Iterable[TrackKey]) -> None:
    if not parts_of(reviewed.nodule).issuperset(tracks):
        raise ReviewError(f"{reviewed.title} has no such view.")


def _check_mergeable(source: ReviewedNodule, target: ReviewedNodule) -> None:
    both = f"Nodules {source.name} and {target.name}"
    if source.number == target.number:
        raise ReviewError("A nodule cannot be merged into itself.")
    if source.pathology:
        raise ReviewError(f"{source.title} has a pathology result. Merge the other into it instead.")
    if any(
        same_pane(ours, theirs) and ours.detection.frame == theirs.detection.frame
        for ours in target.nodule.views
        for theirs in source.nodule.views
    ):
        raise ReviewError(f"{both} lie side by side in one view. Reject one, and redraw the other.")
