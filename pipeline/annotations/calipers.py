"""Pairs the calipers in a pane, and groups the pairs that measure one structure."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

import cv2
import numpy as np

from pipeline.annotations.crosses import MIN_CLEAR_FIT, Cross, find_crosses
from pipeline.core.arrays import Mask, Pixels
from pipeline.core.compiled import compiled
from pipeline.views.box import Box

Point: TypeAlias = tuple[float, float]
Ends: TypeAlias = tuple[Cross, Cross]
Choice: TypeAlias = tuple[Ends, ...]
"""Pairs that are taken together or not at all."""

MAX_CROSSES = 14
MIN_PAIR_PIXELS = 11
"""About a millimetre. Closer crosses are the strokes of one character, such as 节."""
MAX_SHRUNK_ARMS = 6
MIN_DOT_CONTRAST = 12
MIN_SINE = 0.6
"""Two diameters of one structure meet at 37 degrees or more."""
MAX_OVERSHOOT = 0.15
"""How far beyond its end, as a share of its length, one diameter may meet another."""
MAX_FAINT_COST = 1.3
"""Diameters with a faint end must cross more squarely, and nearer their middles."""
MIN_SEPARATION = 1.5
"""With no other evidence, a pair's ends are this many times closer to each other than to any other cross."""
MIN_CERTAIN_FIT, MIN_PARTNER_FIT = 0.85, 0.68
"""With no other evidence, only a certain cross may have a faint partner."""


@dataclass(frozen=True)
class CaliperPair:
    """The two ends of one measurement, as x and y in the pane's pixels."""

    start: Point
    end: Point

    @property
    def length(self) -> float:
        """The distance between the ends, in pixels."""
        return math.dist(self.start, self.end)


def find_calipers(pixels: Pixels, marks: Mask, ignore: Sequence[Box] = ()) -> list[CaliperPair]:
    """Return the pairs of calipers in a pane, from left to right. A doubtful pair is left out.

    `pixels` is the pane, grey or RGB, before its `marks` were painted over. `ignore` holds the boxes of
    lines of text.
    """
    # In luma, a green or cyan caliper is no brighter than tissue.
    grey = np.ascontiguousarray(pixels) if pixels.ndim == 2 else np.maximum.reduce(cv2.split(pixels))
    crosses = find_crosses(grey, marks, ignore)[:MAX_CROSSES]
    options = [(one, other) for one, other in combinations(crosses, 2) if one.diagonal == other.diagonal]
    options = [ends for ends in options if _pair(ends).length >= MIN_PAIR_PIXELS]
    pairs: list[CaliperPair] = []
    # Taking one isolated pair may isolate another, so that rule runs twice.
    for rule in (lambda options: _dotted(grey, options), _crossing, _isolated, _isolated):
        for choice in rule(options):
            if all(ends in options for ends in choice):
                pairs += map(_pair, choice)
                taken = _crosses(choice)
                options = [ends for ends in options if taken.isdisjoint(ends)]
    return sorted(pairs, key=lambda pair: pair.start)


def group_calipers(pairs: Iterable[CaliperPair]) -> list[tuple[CaliperPair, ...]]:
    """Group the pairs that measure one structure, which are those that cross. The longest comes first."""
    groups: list[list[CaliperPair]] = []
    for pair in sorted(pairs, key=lambda pair: -pair.length):
        costs = [_crossing_cost(group[0], pair) for group in groups]
        if min(costs, default=math.inf) < math.inf:
            groups[costs.index(min(costs))].append(pair)
        else:
            groups.append([pair])
    return sorted(map(tuple, groups), key=lambda group: group[0].start)


def _pair(ends: Ends) -> CaliperPair:
    return CaliperPair(*sorted((cross.x, cross.y) for cross in ends))


def _crosses(choice: Choice) -> set[Cross]:
    return {cross for ends in choice for cross in ends}


def _dotted(grey: Pixels, options: list[Ends]) -> list[Choice]:
    """The pairs that a dotted line joins. The longest are first, as two lines that meet look like a cross."""
    joined = [
        (a, b) for a, b in options if _dot_contrast(grey, a.x, a.y, b.x, b.y, a.arm + 2) >= MIN_DOT_CONTRAST
    ]
    return [(ends,) for ends in sorted(joined, key=lambda ends: (not ends[1].clear, -_pair(ends).length))]


@compiled
def _dot_contrast(grey: Pixels, x: float, y: float, to_x: float, to_y: float, margin: float) -> float:
    """How much more the grey level flickers along a line than beside it, in the line's faintest third."""
    length = math.hypot(to_x - x, to_y - y)
    steps = int(length - 2 * margin)
    if steps < 18:
        return 0.0
    across, down = (to_x - x) / length, (to_y - y) / length
    lanes = np.zeros((3, steps))
    for step in range(steps):
        for offset in range(-4, 5):
            row = min(max(round(y + (margin + step) * down + offset * across), 0), grey.shape[0] - 1)
            column = min(max(round(x + (margin + step) * across - offset * down), 0), grey.shape[1] - 1)
            lanes[(offset + 4) // 3, step] = max(lanes[(offset + 4) // 3, step], grey[row, column])
    flicker = np.zeros(3)
    for step in range(2, steps):
        left, middle, right = (
            abs(lanes[0, step] - lanes[0, step - 2]),
            abs(lanes[1, step] - lanes[1, step - 2]),
            abs(lanes[2, step] - lanes[2, step - 2]),
        )
        flicker[3 * (step - 2) // (steps - 2)] += middle - (left + right) / 2
    return float(flicker.min() * 3 / (steps - 2))


def _crossing(options: list[Ends]) -> list[Choice]:
    """Pairs that cross as the diameters of one or two structures do, the likeliest first."""
    costs: dict[Choice, float] = {}
    pairs = [(ends, _pair(ends)) for ends in options if ends[0].clear or ends[1].fit >= MIN_PARTNER_FIT]
    for (one, first), (other, second) in combinations(pairs, 2):
        cost = _crossing_cost(first, second)
        if cost < math.inf and len(crosses := {*one, *other}) == 4:
            doubts = [2 * (1 - cross.fit) for cross in crosses if not cross.clear]
            if not doubts or (len(doubts) <= 2 and cost + sum(doubts) <= MAX_FAINT_COST):
                costs[one, other] = cost + sum(doubts) + math.log(first.length + second.length)
    # Two structures side by side also form one large cross, which leaves their other calipers unexplained.
    for left, right in combinations(sorted(costs, key=costs.__getitem__)[:MAX_CROSSES], 2):
        crosses = _crosses(left + right)
        if len(crosses) == 8 and sum(cross.clear for cross in crosses) >= 7:
            costs[left + right] = costs[left] + costs[right]
    return sorted(costs, key=lambda choice: (-len(choice), costs[choice]))


def _crossing_cost(first: CaliperPair, second: CaliperPair) -> float:
    """0 for pairs that bisect each other at a right angle, and infinite for pairs that do not cross."""
    start, other_start = complex(*first.start), complex(*second.start)
    line, other_line = complex(*first.end) - start, complex(*second.end) - other_start
    area = (line.conjugate() * other_line).imag
    if abs(area) <= MIN_SINE * abs(line * other_line):
        return math.inf
    between = (other_start - start).conjugate()
    off_centre = [abs((between * direction).imag / area - 0.5) for direction in (line, other_line)]
    if max(off_centre) > 0.5 + MAX_OVERSHOOT:
        return math.inf
    return 3 * (1 - abs(area / (line * other_line))) + sum(off_centre)


def _isolated(options: list[Ends]) -> list[Choice]:
    """The pairs whose ends have no other partner nearly as close."""
    lengths = {ends: _pair(ends).length for ends in options if _may_stand_alone(*ends)}
    choices: list[Choice] = []
    for ends in sorted(lengths, key=lambda ends: not ends[1].clear):
        rivals = [other for other in lengths if len({*ends, *other}) == 3 and other[1].clear >= ends[1].clear]
        if all(lengths[rival] >= MIN_SEPARATION * lengths[ends] for rival in rivals):
            choices.append((ends,))
    return choices


def _may_stand_alone(clearer: Cross, other: Cross) -> bool:
    if not clearer.same_size(other):  # GE shrinks the fixed end of a short measurement.
        short = _pair((clearer, other)).length <= MAX_SHRUNK_ARMS * clearer.arm
        return clearer.clear and other.fit >= (MIN_CLEAR_FIT if short else MIN_CERTAIN_FIT)
    return other.clear or (clearer.clear and clearer.fit >= MIN_CERTAIN_FIT and other.fit >= MIN_PARTNER_FIT)
