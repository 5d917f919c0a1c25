"""Transfers the review of one revision to the model's nodules in the next.

A reader's decisions are about the images, so they follow the outlines, however the model now groups them. A
nodule that differs from what the reader saw is marked for a recheck.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from pipeline.core.anatomy import Plane
from pipeline.core.annotations import Origin
from pipeline.core.descriptors import DescriptorProbabilities
from pipeline.study.nodule import GradingContext, views_of_tracks
from pipeline.study.result import Nodule, NoduleView, RecordedMeasurement
from pipeline.study.tracks import Track, tracks_in
from worker.results.numbering import best_pairs, overlap_of
from worker.results.rows import likeliest_descriptors
from worker.review.editing import with_new_tracks
from worker.review.regrading import in_plane, regraded, same_pane, with_descriptors
from worker.review.selection import advice_before_biopsy_limit
from worker.review.state import Nodules, ReviewedNodule
from worker.store.edits import Decision, Descriptors, key_of_measurement

SAME_SIZE_MM = 1.0


@dataclass
class _EarlierView:
    """One view of an earlier nodule: a track of the model's, or a drawing with whatever it replaced."""

    number: int
    model_views: Sequence[NoduleView]
    drawn: Sequence[NoduleView] = ()


@dataclass
class _Match:
    """The views and measurements that the next revision has of an earlier nodule."""

    model_views: list[NoduleView] = field(default_factory=list)
    unfound: list[NoduleView] = field(default_factory=list)
    """The best frame of each track that the model no longer has."""
    gained: bool = False
    measurements: list[RecordedMeasurement] = field(default_factory=list)


def carry_nodules(
    before: Nodules, fresh: Nodules, discarded: Collection[str], grading: GradingContext
) -> list[ReviewedNodule]:
    """Return the next revision's nodules, with the decisions and edits of `before` applied.

    `fresh` are the model's nodules, and `discarded` the SOP UIDs of the images that have left the study.
    """
    matches = {
        number: _Match()
        for number, reviewed in before.items()
        if _is_kept(reviewed) and not is_gone(reviewed, discarded)
    }
    owners = _assign_tracks(before, fresh, discarded, matches)
    nodules: Nodules = {}
    for number, match in matches.items():
        model = fresh[number].nodule if number in fresh else None
        unfound = with_new_tracks(match.unfound, [*before.values(), *nodules.values()])
        if kept := _carry_nodule(replace(before[number], model=model), match, unfound, discarded, grading):
            nodules[number] = kept
    for number, reviewed in before.items():
        # Keep a merged nodule's edits, for a later split.
        if reviewed.merged_into in nodules and (
            number not in fresh or owners.get(number) == reviewed.merged_into
        ):
            nodules[number] = replace(reviewed, model=fresh[number].nodule if number in fresh else None)
    for number, reviewed in fresh.items():
        if number not in nodules:
            owner = owners.get(number)
            nodules[number] = (
                reviewed if owner is None else replace(reviewed, decision=Decision.MERGED, merged_into=owner)
            )
    return list(nodules.values())


def is_gone(reviewed: ReviewedNodule, discarded: Collection[str]) -> bool:
    """Whether all of a nodule's images were discarded. Their replacements may be another patient's."""
    return all(sop_uid in discarded for sop_uid, _ in reviewed.nodule.views or reviewed.nodule.measurements)


def _is_kept(reviewed: ReviewedNodule) -> bool:
    """Whether to carry a nodule. A rejected drawing is dropped, or it would hide a later detection."""
    return reviewed.has_review_data or (
        reviewed.decision is Decision.REJECTED and not reviewed.is_readers_own
    )


def _assign_tracks(
    before: Nodules, fresh: Nodules, discarded: Collection[str], matches: dict[int, _Match]
) -> dict[int, int]:
    """Add the model's tracks and measurements to `matches`. Map each nodule taken to its owner's number."""
    earlier_views = [
        earlier_view
        for reviewed in before.values()
        if reviewed.is_active or reviewed.number in matches
        for earlier_view in _earlier_views(reviewed, discarded)
    ]
    tracks = [
        (number, track) for number, reviewed in fresh.items() for track in tracks_in(reviewed.nodule.views)
    ]
    pairs = best_pairs(_overlaps(earlier_views, [track for _, track in tracks]))
    taken = {
        track_index: earlier_views[index].number
        for track_index, index in pairs.items()
        if earlier_views[index].number in matches
    }
    owners = {number: number for number in fresh if number in matches}
    for track_index, owner in sorted(taken.items(), key=lambda pair: pair[1] == tracks[pair[0]][0]):
        owners[tracks[track_index][0]] = owner
    _assign_measurements(before, fresh, matches, owners)
    for track_index, (number, track) in enumerate(tracks):
        if number in owners:
            match = matches[taken.get(track_index, owners[number])]
            earlier = earlier_views[pairs[track_index]].model_views if track_index in taken else ()
            match.model_views += _with_plane_of(earlier, views_of_tracks([track]))
            match.gained |= track_index not in taken
    for index in sorted(set(range(len(earlier_views))) - set(pairs.values())):
        if (earlier_view := earlier_views[index]).number in matches and not earlier_view.drawn:
            (track,) = tracks_in(earlier_view.model_views)
            matches[earlier_view.number].unfound.append(NoduleView(track.sop_uid, track.key))
    return owners


def _assign_measurements(
    before: Nodules, fresh: Nodules, matches: dict[int, _Match], owners: dict[int, int]
) -> None:
    """Give each measurement to the reviewed nodule that had it, or else to the owner of its new nodule."""
    holders = {
        key_of_measurement(record): number
        for number in matches
        for record in before[number].nodule.measurements
    }
    for number, reviewed in fresh.items():
        held_by = [holders.get(key_of_measurement(record)) for record in reviewed.nodule.measurements]
        if owner := owners.get(number) or next(filter(None, held_by), None):
            owners[number] = owner
            for record, holder in zip(reviewed.nodule.measurements, held_by, strict=True):
                matches[holder or owner].measurements.append(record)


def _with_plane_of(earlier: Sequence[NoduleView], views: Sequence[NoduleView]) -> Sequence[NoduleView]:
    """Copy the plane from the earlier views, since a reader may have set it."""
    plane = earlier[0].detection.plane if earlier else Plane.UNKNOWN
    return views if plane is Plane.UNKNOWN else [in_plane(view, plane) for view in views]


def _earlier_views(reviewed: ReviewedNodule, discarded: Collection[str]) -> Iterator[_EarlierView]:
    edits = reviewed.edits
    for track in tracks_in(view for view in reviewed.model_views if view not in edits.replaced):
        if track.sop_uid not in discarded:
            yield _EarlierView(reviewed.number, views_of_tracks([track]))
    for own in edits.drawn:
        if own.sop_uid not in discarded:
            under = tracks_in(view for view in edits.replaced if same_pane(view, own))
            yield from (_EarlierView(reviewed.number, views_of_tracks([track]), [own]) for track in under)
            if not under:
                yield _EarlierView(reviewed.number, (), [own])


def _overlaps(
    earlier_views: Sequence[_EarlierView], tracks: Sequence[Track]
) -> Iterator[tuple[float, int, int]]:
    in_image: dict[str, list[int]] = defaultdict(list)
    for track_index, track in enumerate(tracks):
        in_image[track.sop_uid].append(track_index)
    for index, earlier_view in enumerate(earlier_views):
        for track_index in in_image[(earlier_view.model_views or earlier_view.drawn)[0].sop_uid]:
            views = views_of_tracks([tracks[track_index]])
            yield (
                max(overlap_of(earlier_view.model_views, views), overlap_of(earlier_view.drawn, views)),
                index,
                track_index,
            )


def _carry_nodule(
    reviewed: ReviewedNodule,
    match: _Match,
    unfound: list[NoduleView],
    discarded: Collection[str],
    grading: GradingContext,
) -> ReviewedNodule | None:
    """Return the nodule with its new views, or None if nothing is left of it.

    A view that the reader saw, and that the model no longer finds, is kept as the reader's drawing.
    """
    rejected = reviewed.decision is Decision.REJECTED
    drawn = [view for view in reviewed.edits.drawn if view.sop_uid not in discarded]
    drawn += [] if rejected else map(_as_drawn, unfound)
    measurements = match.measurements
    if not (match.model_views or measurements or rejected):
        measurements = [record for record in reviewed.nodule.measurements if record.sop_uid not in discarded]
    if not (match.model_views or measurements) and (rejected or not drawn):
        return None
    inherited = (*reviewed.edits.inherited, *(view.detection.track for view in unfound))
    edits = replace(reviewed.edits, drawn=tuple(drawn), inherited=inherited, left_behind=())
    if not match.model_views and reviewed.model_views and reviewed.decision is not Decision.UNDECIDED:
        edits = with_descriptors(edits, reviewed.nodule.descriptors, Descriptors())
    elif match.gained and not edits.descriptors.given:
        edits = replace(edits, settled=None)  # A signature did not confirm what only the new view shows.
    now = regraded(reviewed, match.model_views, edits, grading, measurements)
    if rejected:
        if match.gained or any(record not in reviewed.nodule.measurements for record in measurements):
            reason = f"It was rejected, and has a new {'view' if match.gained else 'measurement'}."
            return replace(now, decision=Decision.UNDECIDED, recheck_reason=reason)
        return replace(now, decision=Decision.REJECTED)
    lost = any(view.sop_uid in discarded for view in reviewed.nodule.views)
    changes = _recheck_reason(reviewed.nodule, now.nodule, match, lost=lost)
    if reviewed.decision is Decision.UNDECIDED:
        return replace(
            now,
            decision=Decision.UNDECIDED,
            recheck_reason=changes if match.unfound else reviewed.recheck_reason,
        )
    # Only a reader corrects a nodule.
    accepted = reviewed.decision is Decision.ACCEPTED and now.decision is Decision.CORRECTED
    return replace(
        now,
        decision=reviewed.decision if accepted else now.decision,
        recheck_reason=changes or reviewed.recheck_reason,
    )


def _as_drawn(view: NoduleView) -> NoduleView:
    """Turn a model's view into a drawing. Drop its scores, since a result must come from one bundle."""
    bare = DescriptorProbabilities(shape=view.detection.descriptors.shape)
    return NoduleView(view.sop_uid, replace(view.detection, scores={}, descriptors=bare))


def _recheck_reason(before: Nodule, now: Nodule, match: _Match, *, lost: bool) -> str | None:
    """Return why the reader must check the nodule again, or None."""
    sizes = [nodule.size.largest_mm if nodule.size else -SAME_SIZE_MM for nodule in (before, now)]
    reasons = {
        "It has a new view.": match.gained,
        "An image of it was set aside.": lost,
        f"The model no longer finds it{' in every view' if match.model_views else ''}.": bool(match.unfound),
        f"Its grade was {before.grade.category}, and is now {now.grade.category}.": (
            before.grade.category != now.grade.category and not (before.undescribed or now.undescribed)
        ),
        "Its descriptors have changed.": likeliest_descriptors(before) != likeliest_descriptors(now),
        "Its size has changed.": abs(sizes[0] - sizes[1]) > SAME_SIZE_MM or _dimensions_differ(before, now),
        "Its side has changed.": before.location.side not in {None, now.location.side},
        "Its level has changed.": before.location.level not in {None, now.location.level},
        "Its advice has changed.": advice_before_biopsy_limit(before) != now.grade.advice,
    }
    return " ".join(reason for reason, applies in reasons.items() if applies) or None


def _dimensions_differ(before: Nodule, now: Nodule) -> bool:
    """Whether a recorded dimension has come, gone or changed. Outlines count only by the largest diameter."""
    old, new = (
        sorted(found.mm for found in nodule.dimensions if found.source.origin is not Origin.OUTLINE)
        for nodule in (before, now)
    )
    return len(old) != len(new) or any(abs(a - b) > SAME_SIZE_MM for a, b in zip(old, new, strict=True))
