"""A whole thyroid examination, with everything captioned, numbered and measured as a sonographer would."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from pipeline.core.anatomy import HORIZONTAL_AXIS, Axis, Level, Plane, Side, Structure
from pipeline.core.annotations import Label
from pipeline.dicom.header import Region
from pipeline.phantoms.departments import DISPLAYS
from pipeline.phantoms.dicom import Exam
from pipeline.phantoms.frame import NoduleTruth, PhantomFrame, scan_screen
from pipeline.phantoms.graphics import LABEL, chord_ends
from pipeline.phantoms.neck import Ellipsoid, Neck, random_neck
from pipeline.phantoms.nodule import LobeSide
from pipeline.phantoms.probe import Probe, clear_of_nodules, over_lobe, over_nodule, sweep
from pipeline.phantoms.still import CaliperPair, Pane, Position
from pipeline.phantoms.study import PhantomStudy, Record, phantom_patient

_SIDES = {LobeSide.RIGHT: Side.RIGHT, LobeSide.LEFT: Side.LEFT}
_LEVELS = {-1: Level.UPPER, 0: Level.MID, 1: Level.LOWER}
_AXES = {Plane.TRANSVERSE: (Axis.WIDTH,), Plane.LONGITUDINAL: (Axis.LENGTH, Axis.DEPTH)}
_START = datetime(2000, 1, 1, 12, tzinfo=UTC)
_MIN_NODULES_FOR_A_LYMPH_NODE = 2


def measured_study(seed: int, *, nodules: int = 1, healthy: int = 2, cine_frames: int = 0) -> PhantomStudy:
    """Generate an examination on the display that the seed selects.

    It has the isthmus, unmeasured healthy stills, each lobe and its nodules in both planes, a lymph node if
    there are several nodules, and a loop if asked.
    """
    neck = random_neck(seed, nodules)
    if nodules >= _MIN_NODULES_FOR_A_LYMPH_NODE:
        neck = replace(neck, lymph_node_side=neck.nodules[0].side)
    sonographer, rng = _Sonographer(neck), np.random.default_rng([seed, 12])
    sonographer.measure_isthmus()
    for _ in range(healthy):
        sonographer.save([clear_of_nodules(neck, rng)])
    for side in LobeSide:
        sonographer.measure_organ(neck.lobe(side), Label(_SIDES[side], structure=Structure.LOBE))
        for index, nodule in enumerate(neck.nodules):
            if nodule.side is side:
                sonographer.measure_nodule(index, split=bool(rng.random() < 0.3))
    if side_of_node := neck.lymph_node_side:
        label = Label(_SIDES[side_of_node], structure=Structure.LYMPH_NODE, neck_level="4")
        sonographer.measure_organ(neck.lymph_node(side_of_node), label)
    if cine_frames:
        sonographer.save(sweep(over_nodule(neck) if nodules else over_lobe(neck), cine_frames, 30.0))
    # The key holds every argument, since one UID must never name two different images.
    key = f"measured phantom {seed} {nodules} {healthy} {cine_frames}"
    exam = Exam(key, phantom_patient(seed, rng), accession=f"SYN{seed}"[:16])
    return PhantomStudy(exam, neck, sonographer.images, names_planes=False, records=sonographer.records)


class _Sonographer:
    """Scans one neck. Collects the saved images, and a record of each structure that was measured."""

    def __init__(self, neck: Neck) -> None:
        self.images: list[list[PhantomFrame]] = []
        self.records: list[Record] = []
        self._neck = neck
        self._display = DISPLAYS[(neck.seed - 1) % len(DISPLAYS)]
        self._frames = 0
        self._numbers: Counter[LobeSide | None] = Counter()

    def save(self, probes: Sequence[Probe]) -> None:
        """Save an unmeasured still, or a loop with a frame for each probe."""
        label = Label(_SIDES[probes[0].side], structure=Structure.LOBE)
        self.images.append([self._show(self._scan([probe]), label, [()]) for probe in probes])

    def measure_isthmus(self) -> None:
        build, probe = self._neck.build, Probe(Plane.TRANSVERSE, 0.0, 3.0)
        x, top = probe.width_mm / 2, build.gland_depth_mm
        pair = CaliperPair(((x, top), (x, top + build.isthmus_mm)), Axis.DEPTH)
        label = Label(Side.ISTHMUS, structure=Structure.LOBE)
        self.images.append([self._show(self._scan([probe]), label, [(pair,)])])
        self.records.append(Record(label, {pair.axis: pair.mm}))

    def measure_organ(self, body: Ellipsoid, label: Label) -> None:
        """Measure a lobe or a lymph node along its axes."""
        (x, y, z), radii = body
        dimensions: dict[Axis, float] = {}
        for plane, axes in _AXES.items():
            across = radii.x if plane is Plane.TRANSVERSE else radii.z
            probe = Probe(plane, x, z, max(40.0, 2 * across + 10), max(35.0, y + radii.y + 8))
            middle = probe.width_mm / 2
            ends = {
                HORIZONTAL_AXIS[plane]: ((middle - across, y), (middle + across, y)),
                Axis.DEPTH: ((middle, y - radii.y), (middle, y + radii.y)),
            }
            pairs = tuple(CaliperPair(ends[axis], axis) for axis in axes)
            self.images.append([self._show(self._scan([probe]), label, [pairs])])
            dimensions |= {pair.axis: pair.mm for pair in pairs}
        self.records.append(Record(label, dimensions))

    def measure_nodule(self, index: int, *, split: bool) -> None:
        """Measure a nodule in two stills or two panes. With an odd seed, each side counts from 1."""
        nodule = self._neck.nodules[index]
        counted = nodule.side if self._neck.seed % 2 else None
        self._numbers[counted] += 1
        level = _LEVELS[int(np.sign(nodule.level_mm))]
        label = Label(_SIDES[nodule.side], level, None, Structure.NODULE, self._numbers[counted])
        probes = [over_nodule(self._neck, index, plane) for plane in _AXES]
        dimensions: dict[Axis, float] = {}
        for shown in [probes] if split else [[probe] for probe in probes]:
            frame = self._scan(shown)
            calipers = [_calipers(cut, frame.panes[cut.pane]) for cut in frame.nodules if cut.nodule == index]
            self.images.append([self._show(frame, label, calipers)])
            dimensions |= {pair.axis: pair.mm for pairs in calipers for pair in pairs}
        self.records.append(Record(label, dimensions, index))

    def _scan(self, probes: Sequence[Probe]) -> PhantomFrame:
        self._frames += 1
        panes = self._display.place([(probe.width_mm, probe.depth_mm) for probe in probes])
        shape = self._display.rows, self._display.columns
        return scan_screen(self._neck, probes, panes, shape, seed=self._frames)

    def _show(
        self, frame: PhantomFrame, label: Label, calipers: Sequence[tuple[CaliperPair, ...]]
    ) -> PhantomFrame:
        """Put a bare frame on the display, with these calipers in each pane."""
        panes = []
        for region, plane, pairs in zip(frame.panes, frame.planes, calipers, strict=True):
            pixels = frame.tissue[region.top : region.bottom, region.left : region.right]
            size = _in_pane(np.array([region.right, region.bottom]), region)
            panes.append(Pane(pixels, size, replace(label, plane=plane), pairs))
        time = _START + timedelta(seconds=17 * len(self.images))
        banner = f"THYRAD PHANTOM {self._neck.seed}", LABEL
        pixels = self._display.show(panes, frame.panes, banner, time, ruler=True)
        marks = (np.atleast_3d(pixels) != frame.tissue[..., np.newaxis]).any(axis=2)
        return replace(frame, pixels=pixels, marks=np.asarray(marks))


def _calipers(cut: NoduleTruth, pane: Region) -> tuple[CaliperPair, ...]:
    across, down = chord_ends(cut.mask)
    pairs = []
    for axis in _AXES[cut.plane]:
        start, end = down if axis is Axis.DEPTH else across
        pairs.append(CaliperPair((_in_pane(start, pane), _in_pane(end, pane)), axis))
    return tuple(pairs)


def _in_pane(point: np.ndarray, pane: Region) -> Position:
    x, y = ((np.rint(point) - (pane.left, pane.top)) * (pane.mm_per_pixel or 1)).tolist()
    return x, y
