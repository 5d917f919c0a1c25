"""A structure's side, level and number, from the labels of its views and measurements."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from pipeline.core.annotations import Label, Origin
from pipeline.study.result import Location, NoduleView, Provenance, RecordedMeasurement

PARTS = ("side", "level", "number", "neck_level")


def location_of(views: Iterable[NoduleView], measurements: Iterable[RecordedMeasurement]) -> Location:
    """Take each part from a report, else from measured views, else from any. A tie leaves it unsaid."""
    labels: list[tuple[int, Label, Provenance]] = []
    for sop_uid, measurement in measurements:
        origin = Origin.SCREEN if measurement.frame else Origin.SR
        labels.append(
            (int(origin is Origin.SCREEN), measurement.label, Provenance(origin, sop_uid, measurement.frame))
        )
    for sop_uid, detection in views:
        rank = 1 if detection.is_measured else 2
        labels.append((rank, detection.label, Provenance(Origin.SCREEN, sop_uid, detection.frame)))

    values: dict[str, Any] = {}
    sources: dict[str, Provenance] = {}
    for part in PARTS:
        stated = [
            (rank, getattr(label, part), source) for rank, label, source in labels if getattr(label, part)
        ]
        best = min((rank for rank, *_ in stated), default=None)
        counts = Counter(value for rank, value, _ in stated if rank == best).most_common(2)
        if counts and (len(counts) == 1 or counts[0][1] > counts[1][1]):
            values[part] = counts[0][0]
            sources[part] = next(
                source for rank, value, source in stated if (rank, value) == (best, values[part])
            )
    return Location(**values, sources=sources)
