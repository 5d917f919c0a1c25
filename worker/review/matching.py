"""Puts what a reader said of one revision onto the model's nodules of the next.

A reader's word is about the images, so it follows the outlines, however the model now groups them. Wherever
the outcome is not what the reader saw, the nodule needs a look.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from pipeline.core.descriptors import DescriptorProbabilities
from pipeline.core.findings import Plane
from pipeline.study.nodule import GradingContext, views_of_tracks
from pipeline.study.result import Nodule, NoduleView
from pipeline.study.tracks import Track, tracks_in
from worker.results.numbering import best_pairs, overlap_of
from worker.results.rows import likeliest_descriptors
from worker.review.editing import with_own_tracks
from worker.review.regrading import described, in_plane, regraded, same_pane
from worker.review.selection import own_advice
from worker.review.state import Nodules, ReviewedNodule
from worker.store.edits import Decision, Descriptors

SAME_SIZE_MM = 1.0


@dataclass
class _Claim:
    """One view of an earlier nodule: a track of the model's, or a drawing with whatever it replaced."""

    number: int
    found: Sequence[NoduleView]
    drawn: Sequence[NoduleView] = ()


@dataclass
class _Heir:
    """What the next revision has of an earlier nodule."""

    found: list[NoduleView] = field(default_factory=list)
    unfound: list[NoduleView] = field(default_factory=list)
    """The best frame of each track that the model no longer has."""
    gained: bool = False


def carried(
    before: Nodules, fresh: Nodules, discarded: Collection[str], terms: GradingContext
) -> list[ReviewedNodule]:
    """`fresh` are the model's, and `discarded` the SOP UIDs of the images that have left the study."""
    heirs = {
        number: _Heir() for number, each in before.items() if _is_kept(each) and not is_gone(each, discarded)
    }
    owners = _share_out(before, fresh, discarded, heirs)
    nodules: Nodules = {}
    for number, heir in heirs.items():
        model = fresh[number].nodule if number in fresh else None
        unfound = with_own_tracks(heir.unfound, [*before.values(), *nodules.values()])
        if kept := _inherit(replace(before[number], model=model), heir, unfound, discarded, terms):
            nodules[number] = kept
    for number, each in before.items():
        # What was said of a merged nodule waits for a split.
        if each.merged_into in nodules and (number not in fresh or owners.get(number) == each.merged_into):
            nodules[number] = replace(each, model=fresh[number].nodule if number in fresh else None)
    for number, each in fresh.items():
        if number not in nodules:
            owner = owners.get(number)
            nodules[number] = (
                each if owner is None else replace(each, decision=Decision.MERGED, merged_into=owner)
            )
    return list(nodules.values())


def is_gone(each: ReviewedNodule, discarded: Collection[str]) -> bool:
    """Whatever the model now finds in its place lies in other pixels, which may be another patient's."""
    return all(view.sop_uid in discarded for view in each.nodule.views)


def _is_kept(each: ReviewedNodule) -> bool:
    """A drawing that its reader took back must not hide what the model finds there later."""
    return each.matters or (each.decision is Decision.REJECTED and bool(each.found))


def _share_out(
    before: Nodules, fresh: Nodules, discarded: Collection[str], heirs: dict[int, _Heir]
) -> dict[int, int]:
    """Gives the model's tracks to the heirs. Returns, for each of its nodules that they take, who took it."""
    claims = [
        claim
        for each in before.values()
        if each.stands or each.number in heirs
        for claim in _claims(each, discarded)
    ]
    tracks = [(number, track) for number, each in fresh.items() for track in tracks_in(each.nodule.views)]
    pairs = best_pairs(_overlaps(claims, [track for _, track in tracks]))
    taken = {place: claims[index].number for place, index in pairs.items() if claims[index].number in heirs}
    owners = {number: number for number in fresh if number in heirs}
    for place, owner in sorted(taken.items(), key=lambda pair: pair[1] == tracks[pair[0]][0]):
        owners[tracks[place][0]] = owner
    for place, (number, track) in enumerate(tracks):
        if number in owners:
            heir = heirs[taken.get(place, owners[number])]
            earlier = claims[pairs[place]].found if place in taken else ()
            heir.found += _with_plane_of(earlier, views_of_tracks([track]))
            heir.gained |= place not in taken
    for index in sorted(set(range(len(claims))) - set(pairs.values())):
        if (claim := claims[index]).number in heirs and not claim.drawn:
            (track,) = tracks_in(claim.found)
            heirs[claim.number].unfound.append(NoduleView(track.sop_uid, track.key))
    return owners


def _with_plane_of(earlier: Sequence[NoduleView], views: Sequence[NoduleView]) -> Sequence[NoduleView]:
    """A reader may have named the plane."""
    plane = earlier[0].detection.plane if earlier else Plane.UNKNOWN
    return views if plane is Plane.UNKNOWN else [in_plane(view, plane) for view in views]


def _claims(each: ReviewedNodule, discarded: Collection[str]) -> Iterator[_Claim]:
    edits = each.edits
    for track in tracks_in(view for view in each.found if view not in edits.replaced):
        if track.sop_uid not in discarded:
            yield _Claim(each.number, views_of_tracks([track]))
    for own in edits.drawn:
        if own.sop_uid not in discarded:
            under = tracks_in(view for view in edits.replaced if same_pane(view, own))
            yield from (_Claim(each.number, views_of_tracks([track]), [own]) for track in under)
            if not under:
                yield _Claim(each.number, (), [own])


def _overlaps(claims: Sequence[_Claim], tracks: Sequence[Track]) -> Iterator[tuple[float, int, int]]:
    in_image: dict[str, list[int]] = defaultdict(list)
    for place, track in enumerate(tracks):
        in_image[track.sop_uid].append(place)
    for index, claim in enumerate(claims):
        for place in in_image[(claim.found or claim.drawn)[0].sop_uid]:
            views = views_of_tracks([tracks[place]])
            yield max(overlap_of(claim.found, views), overlap_of(claim.drawn, views)), index, place


def _inherit(
    each: ReviewedNodule,
    heir: _Heir,
    unfound: list[NoduleView],
    discarded: Collection[str],
    terms: GradingContext,
) -> ReviewedNodule | None:
    """A view that stood when the reader looked, and that the model has dropped, stays as the reader's."""
    rejected = each.decision is Decision.REJECTED
    drawn = [view for view in each.edits.drawn if view.sop_uid not in discarded]
    drawn += [] if rejected else map(_as_drawn, unfound)
    if not heir.found and (rejected or not drawn):
        return None
    inherited = (*each.edits.inherited, *(view.detection.track for view in unfound))
    edits = replace(each.edits, drawn=tuple(drawn), inherited=inherited, left_behind=())
    if not heir.found and each.found and each.decision is not Decision.UNDECIDED:
        edits = described(edits, each.nodule.descriptors, Descriptors())
    elif heir.gained and not edits.descriptors.given:
        edits = replace(edits, settled=None)  # A signature did not confirm what only the new view shows.
    now = regraded(each, heir.found, edits, terms)
    if rejected:
        if heir.gained:
            return replace(now, decision=Decision.UNDECIDED, look="It was rejected, and has a new view.")
        return replace(now, decision=Decision.REJECTED)
    lost = any(view.sop_uid in discarded for view in each.nodule.views)
    look = _why_look(each.nodule, now.nodule, heir, lost=lost)
    if each.decision is Decision.UNDECIDED:
        return replace(now, decision=Decision.UNDECIDED, look=look if heir.unfound else each.look)
    # Only a reader corrects a nodule.
    accepted = each.decision is Decision.ACCEPTED and now.decision is Decision.CORRECTED
    return replace(now, decision=each.decision if accepted else now.decision, look=look or each.look)


def _as_drawn(view: NoduleView) -> NoduleView:
    """Without the last bundle's answers, since a result rests on one bundle."""
    bare = DescriptorProbabilities(shape=view.detection.descriptors.shape)
    return NoduleView(view.sop_uid, replace(view.detection, scores={}, descriptors=bare))


def _why_look(before: Nodule, now: Nodule, heir: _Heir, *, lost: bool) -> str | None:
    sizes = [each.size.largest_mm if each.size else -SAME_SIZE_MM for each in (before, now)]
    reasons = {
        "It has a new view.": heir.gained,
        "An image of it was set aside.": lost,
        f"The model no longer finds it{' in every view' if heir.found else ''}.": bool(heir.unfound),
        f"Its grade was {before.grade.category}, and is now {now.grade.category}.": (
            before.grade.category != now.grade.category
        ),
        "Its descriptors have changed.": likeliest_descriptors(before) != likeliest_descriptors(now),
        "Its size has changed.": abs(sizes[0] - sizes[1]) > SAME_SIZE_MM,
        "Its advice has changed.": own_advice(before) != now.grade.advice,
    }
    return " ".join(reason for reason, holds in reasons.items() if holds) or None
