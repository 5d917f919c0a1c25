"""Decides which stills a composed study has, and what each shows."""

from collections import Counter
from dataclasses import dataclass, replace

from pipeline.core.anatomy import HORIZONTAL_AXIS, Axis, Level, Plane, Side, Structure
from pipeline.core.annotations import Label
from pipeline.phantoms.still import CaliperPair, Pane
from tests.benchmarks.composed.tissue import Tissue, side_by_side

LOBE_SIDES = Side.RIGHT, Side.LEFT
PLANES = Plane.TRANSVERSE, Plane.LONGITUDINAL
HEALTHY_STILLS = 40
MISPRINT_SHARE = 0.15


@dataclass(frozen=True)
class Shot:
    """One pane. `target` is the index of the structure that it shows, in `Protocol.targets`."""

    tissue: Tissue
    label: Label
    calipers: tuple[CaliperPair, ...] = ()
    target: int | None = None

    def pane(self):
        return Pane(self.tissue.pixels, tuple(self.tissue.size.tolist()), self.label, self.calipers)


class Protocol:
    """One study: `stills` are lists of shots, and `targets` are the labels of what was measured."""

    def __init__(self, bank, rng, nodules):
        self._bank, self._rng, self._used = bank, rng, set()
        self.targets = []
        self._names_levels = rng.random() < 0.8
        self._depth_plane = PLANES[int(rng.random() < 0.6)]
        self._planes = PLANES[:: rng.choice((1, -1))]
        removed = self._pick(LOBE_SIDES) if nodules and rng.random() < 0.12 else None
        labels = self._nodule_labels(nodules, [side for side in LOBE_SIDES if side is not removed])

        # Stills of one structure stay together, and the unmeasured survey views go between these blocks.
        blocks = {side: [] for side in (Side.ISTHMUS, *LOBE_SIDES)}
        blocks[Side.ISTHMUS].append([[self._isthmus()]])
        for side in LOBE_SIDES:
            blocks[side].append(self._bed(side) if side is removed else self._lobe(side))
        views = {}
        for label in labels:
            planes = bank.nodule(rng, self._used)
            views[label.side] = planes[0], len(self.targets)
            blocks[label.side].append(self._nodule(label, planes))
        if nodules and rng.random() < 0.35:
            side = self._pick(LOBE_SIDES)
            label = Label(side, structure=Structure.LYMPH_NODE, neck_level=self._pick("234"))
            blocks[side].append(self._measured(label, bank.nodule(rng, self._used), split=rng.random() < 0.3))
        if not removed and rng.random() < 0.5:
            blocks[Side.LEFT].append([self._both_sides(views)])

        count = rng.integers(25, 44) if nodules else HEALTHY_STILLS
        for _ in range(count - sum(len(block) for own in blocks.values() for block in own)):
            side = self._pick(LOBE_SIDES)
            place = 0 if rng.random() < 0.7 else rng.integers(len(blocks[side]) + 1)
            blocks[side].insert(place, [[self._survey(side, side is removed)]])
        self.stills = [still for own in blocks.values() for block in own for still in block]

    def _pick(self, options):
        return options[self._rng.integers(len(options))]

    def _nodule_labels(self, count, sides):
        places = [(side, level) for side in sides for level in Level]
        places = [places[index] for index in sorted(self._rng.choice(len(places), count, replace=False))]
        if places and self._rng.random() < 0.12:
            places[0] = Side.ISTHMUS, None
        numbering, seen, labels = self._pick(("side", "study", None)), Counter(), []
        for index, (side, level) in enumerate(places, 1):
            seen[side] += 1
            number = {"side": seen[side], "study": index}.get(numbering)
            labels.append(Label(side, level if self._names_levels else None, None, Structure.NODULE, number))
        return labels

    def _isthmus(self):
        label = Label(Side.ISTHMUS, plane=Plane.TRANSVERSE, structure=Structure.LOBE)
        tissue = self._pick(self._bank.isthmuses)
        self.targets.append(label)
        return Shot(tissue, label, (_pair(tissue, Axis.DEPTH),), len(self.targets) - 1)

    def _lobe(self, side):
        label = Label(side, structure=Structure.LOBE)
        return self._measured(label, self._bank.lobe(self._rng), split=False)

    def _bed(self, side):
        """A removed lobe, half of the time with something measured in its bed."""
        label = Label(side, structure=Structure.THYROID_BED)
        if self._rng.random() < 0.5:
            return self._measured(label, self._bank.nodule(self._rng, self._used), split=False)
        self.targets.append(label)
        necks = self._bank.necks
        return [
            [Shot(self._pick(necks), replace(label, plane=plane), (), len(self.targets) - 1)]
            for plane in PLANES
        ]

    def _nodule(self, label, planes):
        stills = self._measured(label, planes, split=self._rng.random() < 0.35)
        if self._rng.random() < MISPRINT_SHARE:
            shot = stills[0][0]
            wrong = replace(shot.calipers[0], misprint=self._pick((0.6, 0.75, 1.3, 1.7)))
            stills[0][0] = replace(shot, calipers=(wrong, *shot.calipers[1:]))
        if self._rng.random() < 0.4:
            plane = self._planes[0]
            tissue = planes[PLANES.index(plane)]
            stills.insert(
                0,
                [
                    Shot(
                        tissue.narrowed(0.9 * tissue.size[0]),
                        replace(label, plane=plane),
                        (),
                        len(self.targets) - 1,
                    )
                ],
            )
        return stills

    def _measured(self, label, planes, *, split):
        """Return two stills, or one split screen, that measure a structure's three dimensions."""
        planes, shots = side_by_side(planes) if split else planes, []
        for plane in self._planes:
            tissue = planes[PLANES.index(plane)]
            axes = [HORIZONTAL_AXIS[plane], *([Axis.DEPTH] if plane is self._depth_plane else [])]
            calipers = tuple(_pair(tissue, axis) for axis in axes)
            shots.append(Shot(tissue, replace(label, plane=plane), calipers, len(self.targets)))
        self.targets.append(label)
        return [shots] if split else [[shot] for shot in shots]

    def _both_sides(self, views):
        """A split screen of right and left, which shows a nodule on each side that has one in `views`."""
        shown = [views.get(side) or (self._pick(self._bank.lobes), None) for side in LOBE_SIDES]
        tissues = side_by_side([tissue for tissue, _ in shown])
        return [
            Shot(tissue, Label(side), (), target)
            for side, tissue, (_, target) in zip(LOBE_SIDES, tissues, shown, strict=True)
        ]

    def _survey(self, side, is_removed):
        """An unmeasured view of a lobe, or of the neck beside it."""
        plane = self._pick(PLANES)
        if is_removed or self._rng.random() < 0.15:
            return Shot(self._pick(self._bank.necks), Label(side, plane=plane))
        level = self._pick(list(Level)) if plane is Plane.TRANSVERSE and self._names_levels else None
        return Shot(self._pick(self._bank.glands), Label(side, level, plane, Structure.LOBE))


def _pair(tissue, axis):
    start, end = tissue.chords[int(axis is Axis.DEPTH)].tolist()
    return CaliperPair((tuple(start), tuple(end)), axis)
