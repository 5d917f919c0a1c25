"""Combines what the network found in a view with what the sonographer recorded there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline.annotations.measured import MeasuredStructure
from pipeline.annotations.reader import PaneAnnotations
from pipeline.core.anatomy import Axis, Structure
from pipeline.core.annotations import CaliperEnds, Distance, Label, Measurement, Origin
from pipeline.core.findings import MIN_CONFIDENT
from pipeline.nodules.candidate import Candidate
from pipeline.nodules.from_calipers import apply_calipers
from pipeline.nodules.geometry import Geometry
from pipeline.nodules.segmentation import ViewMaps
from pipeline.views.view import Scale, View

MAX_SIZE_RATIO = 1.4
"""Between a printed value whose calipers were not found, and the outline that it is given to."""
CLEAR_LEAD = 1.5
"""A caption names the likeliest of several nodules only if its confidence is this many times the next."""


@dataclass(frozen=True)
class AnnotatedCandidate:
    candidate: Candidate
    label: Label = Label()
    calipers: tuple[CaliperEnds, ...] = ()
    distances: tuple[Distance, ...] = ()
    scale: Scale | None = None
    """From the calipers, in place of the view's own."""

    @property
    def is_measured(self) -> bool:
        return bool(self.calipers or self.distances)

    def geometry(self) -> Geometry:
        view = self.candidate.view
        return Geometry.of(replace(self.candidate, view=replace(view, scale=self.scale or view.scale)))


def annotate_view(
    view: View,
    annotations: PaneAnnotations,
    candidates: Sequence[Candidate],
    maps: ViewMaps,
    pixel_aspect: float,
) -> tuple[list[AnnotatedCandidate], list[Measurement]]:
    """Return the view's possible nodules, and the measurements of all else."""
    caption = annotations.caption
    place = Label(side=caption.side, plane=caption.plane)
    measurements: list[Measurement] = []
    with_calipers: list[tuple[MeasuredStructure, Label]] = []
    printed_only: list[Measurement] = []
    for structure in annotations.measured:
        label = _label_of(structure, annotations)
        if is_outside_gland(label) or structure.name.structure is Structure.LOBE:
            measurements.append(Measurement(label, tuple(structure.distances)))
        elif structure.calipers:
            with_calipers.append((structure, label))
        else:
            printed_only.append(Measurement(label, tuple(structure.distances)))

    if is_outside_gland(caption):
        candidates, unmeasured = [], _outside_gland(caption, candidates, annotations.scale)
        measurements = measurements or unmeasured

    nodules = []
    groups = [structure.calipers for structure, _ in with_calipers]
    named = [at for at, (_, label) in enumerate(with_calipers) if label.structure is Structure.NODULE]
    for candidate, group in apply_calipers(view, groups, candidates, maps, pixel_aspect, named):
        nodule = AnnotatedCandidate(candidate, place, scale=annotations.scale)
        if group is not None:
            structure, label = with_calipers[group]
            ends, distances = _ends(structure, view), tuple(structure.distances)
            nodule = replace(nodule, label=label, calipers=ends, distances=distances)
        nodules.append(nodule)

    for printed in printed_only:
        index = _likeliest_unmeasured(nodules)
        if index is not None and not printed.label.contradicts(caption) and _fits(printed, nodules[index]):
            distances = _with_directions(printed.distances, nodules[index].geometry())
            nodules[index] = replace(nodules[index], label=printed.label, distances=distances)
        else:
            measurements.append(printed)

    if not annotations.measured and (index := _likeliest_unmeasured(nodules)) is not None:
        nodules[index] = replace(nodules[index], label=caption)
    return nodules, measurements


def unoutlined_measurements(annotations: PaneAnnotations) -> list[Measurement]:
    """Return the named measurements of a view in which no nodule is looked for."""
    labelled = [(_label_of(structure, annotations), structure) for structure in annotations.measured]
    return [Measurement(label, tuple(found.distances)) for label, found in labelled if label.structure]


def _label_of(structure: MeasuredStructure, annotations: PaneAnnotations) -> Label:
    """A measurement's own name outranks the caption, which may be left over from the last image."""
    caption, name = annotations.caption, structure.name
    if name.contradicts(caption) or name.structure is Structure.LOBE:
        caption = Label(side=caption.side, plane=caption.plane)
    elif sum(bool(other.calipers) for other in annotations.measured) > 1:
        caption = replace(caption, number=None)  # It cannot be told which of them has the number.
    return name.over(caption)


def is_outside_gland(label: Label) -> bool:
    """Return whether a label names a lymph node, a bed or the like, which get no TI-RADS grade."""
    return bool(label.neck_level or (label.structure and not label.structure.in_thyroid))


def _outside_gland(caption: Label, found: Sequence[Candidate], scale: Scale | None) -> list[Measurement]:
    """List a node or a bed that nobody measured. What the network clearly sees there gives it a size."""
    measurements = []
    for candidate in found:
        if candidate.confidence >= MIN_CONFIDENT:
            size = AnnotatedCandidate(candidate, scale=scale).geometry().size()
            distances: tuple[Distance, ...] = ()
            if size:
                across = Distance(size.width_mm, Origin.OUTLINE, across=True)
                distances = across, Distance(size.height_mm, Origin.OUTLINE, Axis.DEPTH)
            measurements.append(Measurement(caption.over(Label(structure=Structure.LYMPH_NODE)), distances))
    return measurements or [Measurement(caption)]


def _ends(structure: MeasuredStructure, view: View) -> tuple[CaliperEnds, ...]:
    def in_frame(x: float, y: float) -> tuple[int, int]:
        return round(x) + view.left, round(y) + view.top

    return tuple((in_frame(*pair.start), in_frame(*pair.end)) for pair in structure.calipers)


def _likeliest_unmeasured(nodules: Sequence[AnnotatedCandidate]) -> int | None:
    ranked = [
        (nodule.candidate.confidence, at) for at, nodule in enumerate(nodules) if not nodule.is_measured
    ]
    ranked.sort(reverse=True)
    if not ranked or (len(ranked) > 1 and ranked[0][0] < CLEAR_LEAD * ranked[1][0]):
        return None
    return ranked[0][1]


def _fits(printed: Measurement, nodule: AnnotatedCandidate) -> bool:
    size = nodule.geometry().size()
    if size is None:
        return printed.label.structure is Structure.NODULE
    extents = size.largest_mm, size.width_mm, size.height_mm
    ratios = [distance.mm / extent for distance in printed.distances for extent in extents]
    near = any(1 / MAX_SIZE_RATIO <= ratio <= MAX_SIZE_RATIO for ratio in ratios)
    return near and (printed.label.structure is Structure.NODULE or max(ratios[::3]) <= MAX_SIZE_RATIO)


def _with_directions(distances: tuple[Distance, ...], outline: Geometry) -> tuple[Distance, ...]:
    """Of two values without calipers, the larger runs the way that the outline is longer."""
    if len(distances) != 2 or any(distance.axis or distance.across for distance in distances):
        return distances
    down, across = sorted(distances, key=lambda distance: distance.mm, reverse=outline.tallness > 0)
    return replace(across, across=True), replace(down, axis=Axis.DEPTH)
