"""What each action does to a study's nodules. Nothing here touches a database or an image."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, assert_never

from pipeline.core.descriptors import Focus
from pipeline.core.findings import Plane
from pipeline.study.nodule import GradingContext
from pipeline.study.result import NoduleView
from pipeline.tirads.uncertainty import shown_values
from worker.common.errors import ReviewError
from worker.review import actions
from worker.review.entries import joined, parted, with_own_changes
from worker.review.regrading import check_possible, described, in_plane, nodule_of, regraded, same_pane
from worker.review.state import Nodules, ReviewedNodule
from worker.store.edits import Decision, Descriptors, Edits, Prior, TrackKey, track_of, tracks_among


@dataclass(frozen=True)
class Editor:
    nodules: Nodules
    terms: GradingContext
    next_number: int
    """One that no revision of the study has used."""

    def edit(
        self, action: actions.Edit, *, drawn: NoduleView | None = None, prior: Prior | None = None
    ) -> list[ReviewedNodule]:
        """The nodules that change. `Draw` comes with its outline measured, and `LinkPrior` with the prior."""
        match action:
            case actions.Accept():
                each = self.named(action.nodule)
                return [self._with(each, each.edits)]
            case actions.Reject():
                return [_rejected(self.named(action.nodule))]
            case actions.RejectAll():
                return [_rejected(each) for each in self.nodules.values() if each.stands or each.look]
            case actions.SetPlane():
                return [self._in_plane(self.standing(action.nodule), action.view, action.plane)]
            case actions.Draw():
                return [self._drawn(action.nodule, [drawn] if drawn else [])]
            case actions.Merge():
                return self._merged(self.standing(action.nodule), self.standing(action.into), action)
            case actions.Split():
                return self._split(self.standing(action.nodule), action.views)
            case _:
                each = self.standing(action.nodule)
                return [self._with(each, with_own_changes(each.edits, _entered(each, action, prior)))]

    def named(self, number: int) -> ReviewedNodule:
        return nodule_named(self.nodules, number)

    def standing(self, number: int) -> ReviewedNodule:
        return standing_nodule(self.nodules, number)

    def _with(
        self, each: ReviewedNodule, edits: Edits, found: Sequence[NoduleView] | None = None
    ) -> ReviewedNodule:
        return regraded(replace(each, look=None), each.found if found is None else found, edits, self.terms)

    def _new(self, found: Sequence[NoduleView], edits: Edits) -> ReviewedNodule:
        blank = ReviewedNodule(self.next_number, nodule_of(found, edits, self.terms), model=None)
        return self._with(blank, edits, found)

    def _in_plane(self, each: ReviewedNodule, track: TrackKey, plane: Plane) -> ReviewedNodule:
        def named(views: Iterable[NoduleView]) -> tuple[NoduleView, ...]:
            return tuple(in_plane(view, plane) if track_of(view) == track else view for view in views)

        _check_views(each, {track})
        return self._with(each, replace(each.edits, drawn=named(each.edits.drawn)), named(each.found))

    def _drawn(self, number: int | None, views: list[NoduleView]) -> ReviewedNodule:
        (view,) = with_own_tracks(views, self.nodules.values())
        if number is None:
            return self._new([], Edits(drawn=(view,)))
        each = self.standing(number)
        if under := next((other for other in each.nodule.views if same_pane(other, view)), None):
            known = under.detection.plane is not Plane.UNKNOWN
            view = in_plane(view, under.detection.plane) if known else view
        others = (own for own in each.edits.drawn if not same_pane(own, view))
        return self._with(each, replace(each.edits, drawn=(*others, view)))

    def _merged(
        self, source: ReviewedNodule, target: ReviewedNodule, action: actions.Merge
    ) -> list[ReviewedNodule]:
        _check_mergeable(source, target)
        edits = _with_drawn(joined(source, target, action.keep), source.edits.drawn, source.edits)
        source = replace(source, edits=replace(source.edits, first_merged_into=target.number))
        absorbed = [source, *(each for each in self.nodules.values() if each.merged_into == source.number)]
        return [
            self._with(target, edits, target.found + source.found),
            *(
                replace(each, decision=Decision.MERGED, merged_into=target.number, look=None)
                for each in absorbed
            ),
        ]

    def _split(self, each: ReviewedNodule, tracks: frozenset[TrackKey]) -> list[ReviewedNodule]:
        """Views that came by a merge go back to the nodule that they were, with what had been said of it."""
        _check_views(each, tracks)
        staying = tracks_among(each.nodule.views) - tracks
        if not staying:
            raise ReviewError(f"Nodule {each.number} must keep at least one view.")
        origins = {track: self._origin(each, track) for track in sorted(tracks | staying)}
        # Its entries belong with its own views. If those are split off, it is the others that leave.
        own_views_leave = all(map(origins.get, staying)) and not all(map(origins.get, tracks))
        leaving = staying if own_views_leave else tracks
        editor = self
        for origin in dict.fromkeys(origins[track] for track in sorted(leaving)):
            moved = {track for track in leaving if origins[track] == origin}
            editor = replace(editor, nodules=editor.nodules | editor._moved(each.number, moved, origin))
        changed = (now for number, now in editor.nodules.items() if now is not self.nodules.get(number))
        return sorted(changed, key=lambda now: now.number != each.number)

    def _origin(self, each: ReviewedNodule, track: TrackKey) -> int | None:
        """Return the nodule from which a merge brought this view, or the outline under it."""
        tracks = _with_replaced(each, {track})
        for other in self.nodules.values():
            if other.stands and other is not each and tracks.intersection(other.edits.left_behind):
                return other.number
        merged = (other for other in self._merged_straight_into(each.number) if tracks & _claimed(other))
        return next((other.number for other in merged), None)

    def _merged_straight_into(self, number: int) -> list[ReviewedNodule]:
        """Return those that were not part of another by then, the one with the most views first."""
        merged = (
            each
            for each in self.nodules.values()
            if each.merged_into and (each.edits.first_merged_into or each.merged_into) == number
        )
        return sorted(merged, key=lambda each: -len(_claimed(each)))

    def _merged_within(self, number: int) -> Iterator[ReviewedNodule]:
        for each in self._merged_straight_into(number):
            yield from (each, *self._merged_within(each.number))

    def _moved(self, number: int, tracks: set[TrackKey], origin: int | None) -> Nodules:
        """Move views from a nodule to their origin, or without one to a new nodule."""
        each = self.nodules[number]
        tracks = _with_replaced(each, tracks)
        drawn = [view for view in each.edits.drawn if track_of(view) in tracks]
        found = [view for view in each.found if track_of(view) in tracks]
        staying = [view for view in each.found if view not in found]
        rest = replace(each.edits, drawn=tuple(view for view in each.edits.drawn if view not in drawn))
        if origin is None:
            other = self._new(found, _with_drawn(Edits(), drawn, rest))
        elif (other := self.nodules[origin]).stands:
            left = tuple(track for track in other.edits.left_behind if track not in tracks)
            edits = _with_drawn(replace(other.edits, left_behind=left), drawn, rest)
            other = self._with(other, edits, [*other.found, *found])
        else:
            still_merged = [one.edits for one in self._merged_straight_into(number) if one is not other]
            by_model = nodule_of(staying, replace(rest, settled=None), self.terms).descriptors
            rest = parted(rest, other.edits, still_merged, by_model)
            left = tuple(sorted(_claimed(other) - tracks))
            edits = replace(other.edits, drawn=(), first_merged_into=None, lent=(), left_behind=left)
            other = self._with(other, _with_drawn(edits, drawn, rest), found)
        following = (replace(one, merged_into=other.number) for one in self._merged_within(other.number))
        return {now.number: now for now in (*following, self._with(each, rest, staying), other)}


def _claimed(merged: ReviewedNodule) -> set[TrackKey]:
    """Return the views that a merged nodule had, or was waiting for."""
    return {*tracks_among((*merged.nodule.views, *merged.edits.replaced)), *merged.edits.left_behind}


def _with_replaced(each: ReviewedNodule, tracks: set[TrackKey]) -> set[TrackKey]:
    """Add the model's outlines that any of these were drawn over."""
    drawn = [view for view in each.edits.drawn if track_of(view) in tracks]
    under = (old for old in each.edits.replaced if any(same_pane(old, new) for new in drawn))
    return tracks | tracks_among(under)


def _entered(each: ReviewedNodule, action: actions.Entry, prior: Prior | None) -> Edits:
    match action:
        case actions.Correct() | actions.Confirm() | actions.SetFocus():
            edits = described(each.edits, each.nodule.descriptors, _given(each, action))
            check_possible(edits)
            return edits
        case actions.SetSide():
            return replace(each.edits, side=action.side)
        case actions.SetSize():
            typed = action.dimensions_mm
            return replace(
                each.edits,
                dimensions_mm=tuple(sorted(typed, reverse=True)),
                axes_mm=typed if len(typed) == 3 else (),
                at_least=action.at_least and bool(typed),
            )
        case actions.LinkPrior():
            return replace(each.edits, prior=prior)
        case actions.UnlinkPrior():
            if each.edits.prior is None:
                raise ReviewError(f"Nodule {each.number} is linked to no prior nodule.")
            return replace(each.edits, prior=None)
    assert_never(action)


def _given(each: ReviewedNodule, action: actions.Correct | actions.Confirm | actions.SetFocus) -> Descriptors:
    if isinstance(action, actions.Correct):
        return Descriptors.of(action)
    shown: dict[str, Any] = shown_values(each.nodule.descriptors)
    foci = frozenset(shown.pop("foci", ()))
    if isinstance(action, actions.SetFocus):
        return Descriptors(foci=foci | {action.focus} if action.present else foci - {action.focus})
    # Foci that nobody has looked for are not thereby called absent.
    whole = each.nodule.descriptors.foci.keys() == set(Focus)
    return Descriptors(**{group: value for group, (value,) in shown.items()}, foci=foci if whole else None)


def _rejected(each: ReviewedNodule) -> ReviewedNodule:
    if each.pathology:
        raise ReviewError(f"Nodule {each.number} has a pathology result. Retract that first.")
    return replace(each, decision=Decision.REJECTED, look=None)


def _with_drawn(edits: Edits, views: Sequence[NoduleView], origin: Edits) -> Edits:
    inherited = (view.detection.track for view in views if view.detection.track in origin.inherited)
    return replace(
        edits, drawn=(*edits.drawn, *views), inherited=tuple(sorted({*edits.inherited, *inherited}))
    )


def nodule_named(nodules: Nodules, number: int) -> ReviewedNodule:
    if (each := nodules.get(number)) is None:
        raise ReviewError(f"The study has no nodule {number}.")
    if each.decision is Decision.MERGED:
        raise ReviewError(f"Nodule {number} has been merged into nodule {each.merged_into}.")
    return each


def standing_nodule(nodules: Nodules, number: int) -> ReviewedNodule:
    if not (each := nodule_named(nodules, number)).stands:
        raise ReviewError(f"Nodule {number} has been rejected. Accept it first.")
    return each


def with_own_tracks(views: Iterable[NoduleView], nodules: Iterable[ReviewedNodule]) -> list[NoduleView]:
    """Each with a track below any that the nodules have."""
    used = [(*each.edits.inherited, *(view.detection.track for view in each.edits.drawn)) for each in nodules]
    lowest = min((track for tracks in used for track in tracks), default=0)
    return [
        NoduleView(sop_uid, replace(detection, track=lowest - step))
        for step, (sop_uid, detection) in enumerate(views, 1)
    ]


def _check_views(each: ReviewedNodule, tracks: Iterable[TrackKey]) -> None:
    if not tracks_among(each.nodule.views).issuperset(tracks):
        raise ReviewError(f"Nodule {each.number} has no such view.")


def _check_mergeable(source: ReviewedNodule, target: ReviewedNodule) -> None:
    both = f"Nodules {source.number} and {target.number}"
    if source.number == target.number:
        raise ReviewError("A nodule cannot be merged into itself.")
    if source.pathology:
        raise ReviewError(f"Nodule {source.number} has a pathology result. Merge the other into it instead.")
    if len({source.edits.side, target.edits.side} - {None}) > 1:
        raise ReviewError(f"{both} are on different sides.")
    if any(
        same_pane(ours, theirs) and ours.detection.frame == theirs.detection.frame
        for ours in target.nodule.views
        for theirs in source.nodule.views
    ):
        raise ReviewError(f"{both} lie side by side in one view. Reject one, and redraw the other.")
