"""Merges the values that a reader entered on two nodules, and separates them again on a split."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

from pipeline.core.descriptors import DescriptorProbabilities
from pipeline.study.wording import size_in_words
from pipeline.tirads.description import GROUPS
from pipeline.tirads.uncertainty import in_words, shown_values
from worker.common.errors import ReviewError
from worker.review.regrading import check_possible, with_descriptors
from worker.review.state import ReviewedNodule
from worker.store.edits import Descriptors, Edits, ReaderEntries

AnyEntries = TypeVar("AnyEntries", bound=ReaderEntries)


class MergeConflictError(ReviewError):
    """Two nodules to merge have different values for an entry. The reader must choose one."""

    def __init__(self, entry: str, choices: Mapping[int, str], names: str) -> None:
        question = f"differ in their {entry}. Which is right?"
        if entry == "side":
            question = "are on different sides. If they are one nodule all the same, which side is it on?"
        super().__init__(f"Nodules {names} {question}")
        self.entry = entry
        self.choices = choices
        """Each nodule's value in words, by its number."""


def with_sides_entered(
    source: ReviewedNodule, target: ReviewedNodule
) -> tuple[ReviewedNodule, ReviewedNodule]:
    """Treat two different recorded sides as a reader's entries, so that a merge asks and a split restores."""
    if not source.side or not target.side or source.side is target.side:
        return source, target
    source, target = (
        replace(reviewed, edits=with_own_changes(reviewed.edits, replace(reviewed.edits, side=reviewed.side)))
        for reviewed in (source, target)
    )
    return source, target


def merge_edits(source: ReviewedNodule, target: ReviewedNodule, keep: Mapping[str, int]) -> Edits:
    """Return the target's edits with each gap filled from the source, and each conflict settled by `keep`."""
    values = _values(target.edits)
    for name, theirs in _values(source.edits).items():
        ours = values[name]
        conflict = ours is not None and theirs is not None and ours != theirs
        if conflict and keep.get(name) not in {source.number, target.number}:
            choices = {source.number: _in_words(name, theirs), target.number: _in_words(name, ours)}
            raise MergeConflictError(name, choices, f"{source.name} and {target.name}")
        if ours is None or (conflict and keep[name] == source.number):
            values[name] = theirs
    edits = replace(_with_values(target.edits, values), unmerged=_own_entries(target.edits))
    settled = [reviewed.nodule.descriptors for reviewed in (source, target) if reviewed.edits.settled]
    if settled:
        both = [source.nodule.descriptors, target.nodule.descriptors]
        edits = with_descriptors(edits, _merge_descriptors(settled, both), Descriptors())
        check_possible(edits)
    return edits


def with_own_changes(before: Edits, after: Edits) -> Edits:
    """Record what a reader has just changed as the nodule's own entries, which a split keeps."""
    if before.unmerged is None:
        return after
    was = _values(before)
    changes = {name: value for name, value in _values(after).items() if value != was[name]}
    return replace(after, unmerged=_with_values(before.unmerged, _values(before.unmerged) | changes))


def unmerge_edits(
    edits: Edits, leaving: Edits, staying: Sequence[Edits], by_model: DescriptorProbabilities
) -> Edits:
    """Return a merged nodule's edits without the entries that it had only from the one that is `leaving`.

    Its own entries take their place, or else those of the nodules that are `staying` merged into it.
    """
    own = _own_entries(edits)
    lent = (name for name in leaving.lent if getattr(own, name) == getattr(leaving, name))
    own = replace(own, **{name: getattr(ReaderEntries(), name) for name in lent})
    remaining = [_values(entry) for entry in (own, *staying)]
    values = _values(edits)
    for name, theirs in _values(leaving).items():
        others = [entry[name] for entry in remaining if entry[name] is not None]
        if theirs is not None and values[name] == theirs and theirs not in others:
            values[name] = next(iter(others), None)
    edits = replace(_with_values(edits, values), unmerged=own if staying else None)
    settled = [entry.settled for entry in (own, *staying) if entry.settled]
    if settled or edits.descriptors.given:
        return with_descriptors(edits, _merge_descriptors(settled, [*settled, by_model]), Descriptors())
    return replace(edits, settled=None)


def _own_entries(edits: Edits) -> ReaderEntries:
    return edits.unmerged or ReaderEntries(
        **{field.name: getattr(edits, field.name) for field in fields(ReaderEntries)}
    )


def _values(entries: ReaderEntries) -> dict[str, Any]:
    """Return the value of each entry that a reader sets as a unit, or None where it is not set."""
    size = entries.dimensions_mm, entries.axes_mm, entries.at_least, entries.corrected_mm
    return {
        "side": entries.side,
        "level": entries.level,
        **vars(entries.descriptors),
        "size": size if any(size) else None,
        "prior": entries.prior,
    }


def _with_values(entries: AnyEntries, values: Mapping[str, Any]) -> AnyEntries:
    dimensions_mm, axes_mm, at_least, corrected_mm = values["size"] or ((), (), False, {})
    return replace(
        entries,
        descriptors=Descriptors(**{group: values[group] for group in GROUPS}),
        dimensions_mm=dimensions_mm,
        axes_mm=axes_mm,
        at_least=at_least,
        corrected_mm=corrected_mm,
        side=values["side"],
        level=values["level"],
        prior=values["prior"],
    )


def _merge_descriptors(
    settled: Sequence[DescriptorProbabilities], seen: Sequence[DescriptorProbabilities]
) -> DescriptorProbabilities:
    """Combine the groups that no reader set: take the most suspicious of the confirmed values."""
    groups: dict[str, Any] = {}
    for group, members in GROUPS.items():
        # One view is enough to show a focus, even one that no reader has looked at.
        among = (
            seen
            if group == "foci" or not any(getattr(descriptors, group) for descriptors in settled)
            else settled
        )
        shown = [value for descriptors in among for value in shown_values(descriptors).get(group, ())]
        chosen = shown if group == "foci" else sorted(shown, key=list(members).index)[-1:]
        assessed = [value for descriptors in among for value in getattr(descriptors, group)]
        groups[group] = dict.fromkeys(assessed, 0.0) | dict.fromkeys(chosen, 1.0)
    return DescriptorProbabilities(**groups)


def _in_words(name: str, value: Any) -> str:
    match name:
        case "size":
            dimensions_mm, axes_mm, at_least, corrected_mm = value
            if not dimensions_mm:
                corrections = [f"{axis} {mm:g} mm" for axis, mm in corrected_mm.items()]
                return ", ".join(corrections) or "at least the recorded size"
            return size_in_words(axes_mm or dimensions_mm, at_least=at_least)
        case "prior":
            return f"nodule {value.number} of {value.study_date}"
        case "foci":
            return ", ".join(map(in_words, sorted(value))) or "none"
    return in_words(value)
