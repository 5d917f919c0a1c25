"""Compares a study's result with its truth. Images are keyed by their file names."""

from collections import defaultdict

import numpy as np

from pipeline.core.anatomy import Side, Structure
from pipeline.core.annotations import Origin
from pipeline.views.box import Box

SAME_MM = 0.051
MIN_OVERLAP = 0.3
WRONG_NUMBERS = "Numbers from the screen that are wrong, and taken silently"
STRUCTURE_FIGURES = {
    Structure.LOBE: "Lobes and isthmuses listed as such, with their dimensions",
    Structure.LYMPH_NODE: "Lymph nodes listed as such, and not graded",
    Structure.THYROID_BED: "Thyroid beds listed as such, and not graded",
}


class Tally:
    """Counts each figure's cases, and hands each fault's description to `on_fault`."""

    def __init__(self, on_fault):
        self.cases = defaultdict(list)
        self._on_fault = on_fault

    def want(self, figure, holds, detail):
        """Count a case of a figure that should be high."""
        self.cases[figure].append(bool(holds))
        if not holds:
            self._on_fault(f"NOT {figure}: {detail}")

    def avoid(self, figure, holds, detail):
        """Count a case of a figure that should be low."""
        self.cases[figure].append(bool(holds))
        if holds:
            self._on_fault(f"{figure}: {detail}")


def score_study(truth, result, tally):
    listed = [(nodule, _targets_of(nodule, truth)) for nodule in result.nodules]
    for index, target in enumerate(truth.targets):
        own = [(nodule, targets) for nodule, targets in listed if index in targets]
        if target.label.structure is Structure.NODULE:
            _score_nodule(target, own, _describe_target(index, truth, [nodule for nodule, _ in own]), tally)
            continue
        kind, side = target.label.structure, target.label.side
        found = [one for one in result.structures if one.kind is kind and one.location.side is side]
        right = len(found) == 1 and not own and _has_dimensions(found[0], target)
        detail = _describe_target(index, truth, found + [nodule for nodule, _ in own])
        tally.want(STRUCTURE_FIGURES[kind], right, detail)

    nodules = {
        index for index, target in enumerate(truth.targets) if target.label.structure is Structure.NODULE
    }
    for nodule, targets in listed:
        sides = {_pane_of(view, truth).side for view in nodule.views}
        sides |= {truth.targets[index].label.side for index in targets}
        detail = _describe(nodule)
        tally.avoid("Listed nodules merged across sides", len(sides) > 1, detail)
        tally.avoid("Listed nodules with a wrong side", nodule.location.side not in {None, *sides}, detail)
        sources = sorted({_pane_of(view, truth).source for view in nodule.views})
        tally.avoid("Listed nodules that are extra", not targets & nodules, f"{detail} {sources}")
        lesions = [truth.targets[index] for index in targets]
        lesions = [target for target in lesions if target.label.structure is not Structure.LOBE]
        _score_numbers(nodule, lesions, tally, is_noted=any("caliper" in note for note in nodule.notes))
    for structure in result.structures:
        sides = Side if structure.location.side is None else [structure.location.side]
        alike = [
            one for one in truth.targets if one.label.structure is structure.kind and one.label.side in sides
        ]
        _score_numbers(structure, alike, tally)
    if not nodules:
        detail = "; ".join(map(_describe, result.nodules))
        tally.want("Healthy studies with no nodule", not result.nodules, detail)


def _score_nodule(target, own, detail, tally):
    nodule, targets = own[0] if len(own) == 1 else (None, ())
    is_placed = len(targets) == 1 and nodule.location.side is target.label.side
    if target.misprinted:
        tally.want("Nodules with a misprinted value listed once, with the right side", is_placed, detail)
        return
    is_right = is_placed and _has_dimensions(nodule, target)
    tally.want("Nodules listed once, with the right side and the three printed dimensions", is_right, detail)
    if is_right:
        by_axis = all(abs(target.dimensions.get(one.axis, 0) - one.mm) < SAME_MM for one in nodule.dimensions)
        place = (nodule.location.level, nodule.location.number) == (target.label.level, target.label.number)
        tally.want("Of those, with the right level, number and axes", by_axis and place, detail)


def _score_numbers(listed, targets, tally, *, is_noted=False):
    """Check each number from the screen against the targets that it may belong to."""
    true = [(axis, mm) for target in targets for axis, mm in target.dimensions.items()]
    for dimension in listed.dimensions:
        if dimension.source.origin is not Origin.SCREEN:
            continue
        axes = {axis for axis, mm in true if abs(dimension.mm - mm) < SAME_MM}
        is_silent = not (dimension.unchecked or dimension.disagrees_with or is_noted)
        detail = f"{dimension.mm} in {dimension.source.sop_uid}, read as {_describe(listed)}"
        tally.avoid(WRONG_NUMBERS, is_silent and not axes, f"{detail}, truth {[mm for _, mm in true]}")
        tally.avoid(
            "Numbers from the screen on the wrong axis", axes and dimension.axis not in {None, *axes}, detail
        )


def _has_dimensions(listed, target):
    read, true = sorted(one.mm for one in listed.dimensions), sorted(target.dimensions.values())
    return len(read) == len(true) and np.allclose(read, true, rtol=0, atol=SAME_MM)


def _bounds(view):
    outline = np.array(view.detection.outline)
    return Box(*outline.min(axis=0).tolist(), *(outline.max(axis=0) + 1).tolist())


def _overlap(first, second):
    """Return the share of the smaller box that lies in the other."""
    first, second = np.reshape(first, (2, 2)), np.reshape(second, (2, 2))
    common = (np.minimum(first[1], second[1]) - np.maximum(first[0], second[0])).clip(0).prod()
    return common / max(min(np.diff(first, axis=0).prod(), np.diff(second, axis=0).prod()), 1)


def _pane_of(view, truth):
    panes = [pane for pane in truth.panes if pane.file == view.sop_uid]
    return max(panes, key=lambda pane: _overlap(pane.box, _bounds(view)))


def _targets_of(nodule, truth):
    """Return the recorded structures that a listed nodule outlines, or whose calipers it has taken."""
    targets = set()
    for view in nodule.views:
        pane = _pane_of(view, truth)
        if not pane.target_box:
            continue
        is_lobe = truth.targets[pane.target].label.structure is Structure.LOBE
        if view.detection.is_measured if is_lobe else _overlap(pane.target_box, _bounds(view)) > MIN_OVERLAP:
            targets.add(pane.target)
    for file, _ in nodule.measurements:
        targets |= {pane.target for pane in truth.panes if pane.file == file and pane.target is not None}
    return targets


def _describe_target(index, truth, listed):
    target = truth.targets[index]
    stills = ", ".join(f"{pane.file} {pane.caption!r}" for pane in truth.panes if pane.target == index)
    dimensions = " ".join(f"{axis}={mm}" for axis, mm in target.dimensions.items())
    read = "".join(f"\n      read  {_describe(one)}" for one in listed) or "\n      read  nothing"
    return f"\n      truth {dimensions}{' (misprinted)' * target.misprinted} in {stills}{read}"


def _describe(listed):
    location = listed.location
    words = [getattr(listed, "kind", "nodule"), location.side, location.level, location.number]
    for one in listed.dimensions:
        flags = " unchecked" * one.unchecked + " disagrees" * bool(one.disagrees_with)
        words.append(f"{one.axis}={one.mm} ({one.source.origin}{flags})")
    for file, detection in getattr(listed, "views", ()):
        words.append(f"[{file} pane {detection.pane}, confidence {detection.confidence:.2f}]")
    words += [
        f"[{file}]" for file, _ in getattr(listed, "measurements", None) or getattr(listed, "images", ())
    ]
    return " ".join(str(word) for word in words if word)
