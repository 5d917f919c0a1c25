"""Combines the lobes, lymph nodes and thyroid beds that the sonographer recorded with a reader's entries."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pipeline.core.anatomy import Axis, Side, Structure
from pipeline.study.result import Dimension, Location, RecordedStructure, volume_ml
from worker.store.entries import BY_READER, dimensions_by_field
from worker.store.report_entries import StructureEntry
from worker.store.report_findings import Size, StructureFinding

LOBE_KEYS = {side: f"lobe-{side}" for side in Side}


@dataclass(frozen=True)
class ListedStructure:
    """A structure as the page lists it. Its `key` names it in a reader's actions."""

    key: str
    recorded: RecordedStructure | None
    entry: StructureEntry

    @property
    def dimensions(self) -> tuple[Dimension, ...]:
        typed = self.entry.dimensions_mm
        if typed is None:
            return self.recorded.dimensions if self.recorded else ()
        axes: Sequence[Axis | None] = list(Axis) if len(typed) == len(Axis) else [None] * len(typed)
        return tuple(Dimension(mm, axis, BY_READER) for mm, axis in zip(typed, axes, strict=True))

    @property
    def by_axis(self) -> list[float | None]:
        """The values for the fields of length, width and depth."""
        fields = dimensions_by_field(self.dimensions)
        return [round(fields[axis].mm, 1) if axis in fields else None for axis in Axis]

    @property
    def corrected(self) -> RecordedStructure | None:
        """The structure with the reader's entries. None if it was removed, or is a lobe with no size."""
        finding, dimensions = self.finding, self.dimensions
        if self.entry.removed or (finding.kind is Structure.LOBE and not dimensions):
            return None
        if finding.kind is Structure.LOBE and finding.side is Side.ISTHMUS and len(dimensions) == 1:
            dimensions = (replace(dimensions[0], axis=Axis.DEPTH),)
        was = self.recorded or RecordedStructure(finding.kind, Location(), ())
        place: dict[str, Any] = {"side": finding.side, "neck_level": finding.neck_level}
        entered = {part: BY_READER for part, value in place.items() if value != getattr(was.location, part)}
        location = replace(was.location, **place, sources=was.location.sources | entered)
        return replace(was, location=location, dimensions=dimensions)

    @property
    def finding(self) -> StructureFinding:
        entry, location = self.entry, self.recorded.location if self.recorded else Location()
        neck_level = location.neck_level if entry.neck_level is None else entry.neck_level
        return StructureFinding(
            kind=entry.kind,
            side=entry.side or location.side,
            neck_level=neck_level or None,
            size=size_of(self.dimensions),
            assessment=entry.assessment,
            features=entry.features,
            note=entry.note,
        )


def size_of(dimensions: Sequence[Dimension]) -> Size:
    return Size(
        tuple(round(dimension.mm, 1) for dimension in dimensions),
        tuple(dimension.axis for dimension in dimensions),
        volume_ml(dimensions),
    )


def list_structures(
    recorded: Sequence[RecordedStructure], entries: Mapping[str, StructureEntry]
) -> list[ListedStructure]:
    """List both lobes and the isthmus, measured or not, and then every other structure.

    An entry whose structure a new revision no longer has stays listed, as it was when the entry was made.
    """
    lobes = {found.location.side: found for found in recorded if found.kind is Structure.LOBE}
    listed = [
        ListedStructure(key, lobes.get(side), entries.get(key) or StructureEntry(Structure.LOBE, side=side))
        for side, key in LOBE_KEYS.items()
    ]
    unmatched = {key: entry for key, entry in entries.items() if entry.kind is not Structure.LOBE}
    others = [found for found in recorded if found.kind is not Structure.LOBE]
    keys = _match(others, unmatched)
    for place, found in enumerate(others):
        if key := keys.get(place):
            listed.append(ListedStructure(key, found, unmatched.pop(key)))
        else:
            key = hashlib.sha256(f"{place} {sorted(_evidence(found))}".encode()).hexdigest()[:12]
            listed.append(ListedStructure(f"{found.kind}-{key}", found, StructureEntry(found.kind)))
    return listed + [ListedStructure(key, entry.recorded, entry) for key, entry in unmatched.items()]


def _match(recorded: Sequence[RecordedStructure], entries: Mapping[str, StructureEntry]) -> dict[int, str]:
    """Return the key of each recorded structure's entry, by its place. The closest pairs match first."""
    pairs = []
    for key, entry in entries.items():
        for place, found in enumerate(recorded):
            if entry.recorded and (shared := _evidence(entry.recorded) & _evidence(found)):
                pairs.append((-len(shared), place, key))
    matched: dict[int, str] = {}
    for _, place, key in sorted(pairs):
        if place not in matched and key not in matched.values():
            matched[place] = key
    return matched


def _evidence(found: RecordedStructure) -> set[str]:
    """Return what identifies a structure in any revision: its images and its measurements."""
    side = f"{found.kind} {found.location.side}"
    shown = {f"{side} {sop_uid} frame {frame}" for sop_uid, frame in found.images}
    return shown | {f"{side} {dimension.source.sop_uid} {dimension.mm} mm" for dimension in found.dimensions}
