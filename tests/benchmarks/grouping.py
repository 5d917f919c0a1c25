"""How often the views of one nodule are split, and how often two nodules are merged.

    python -m tests.benchmarks.grouping DDTI_FOLDER [--tuning] [--chain [--bundle PATH]]

The limits were chosen on DDTI's even cases and phantom seeds below 1000, which `--tuning` shows. The default
is the odd cases and other seeds. Outlines are the radiologists' and the phantoms' true masks, or with
`--chain` the bundle's own; pairs are then counted among the nodules that it finds.
"""

import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import combinations, product
from pathlib import Path

import cv2
import numpy as np
import typer

from pipeline.backends.backend import BackendChoice
from pipeline.core.anatomy import Plane
from pipeline.core.findings import ImageFindings
from pipeline.phantoms.dicom import Exam, save, to_dicom
from pipeline.phantoms.frame import capture
from pipeline.phantoms.neck import random_neck
from pipeline.phantoms.probe import over_nodule
from pipeline.phantoms.screen import WHITE, ScreenStyle
from pipeline.study.grouping import group_tracks
from pipeline.study.tracks import tracks_of
from tests.support.detections import image
from tests.support.outlined import outlined
from training.data.ddti import read_ddti
from training.data.drawings import Polygon

PLANES = Plane.TRANSVERSE, Plane.LONGITUDINAL
FOUND_DICE = 0.5


@dataclass(frozen=True)
class Shot:
    """An image's findings, and which true nodule each track shows."""

    findings: ImageFindings
    truth: dict[int, object]
    aimed_at: object = None
    """Other nodules in view are cut wherever the plane happens to meet them."""

    def in_pane(self, pane):
        return [each for each in self.findings.detections if each.pane == pane and each.track in self.truth]

    def without_plane(self):
        detections = (replace(each, plane=Plane.UNKNOWN) for each in self.findings.detections)
        return replace(self, findings=image(*detections))


class KnownOutlines:
    def __call__(self, frame, masks, names, regions=(), plane=Plane.UNKNOWN):
        return Shot(outlined(frame, masks, regions=regions, plane=plane), dict(enumerate(names)))


class ChainOutlines:
    def __init__(self, bundle, folder):
        from pipeline.inference.loading import open_local_chain

        self.chain = open_local_chain(bundle, BackendChoice.CPU, cache=folder, threads=1)
        self.path = folder / "image.dcm"

    def __call__(self, frame, masks, names, regions=(), plane=Plane.UNKNOWN):
        (findings,) = self.chain.analyse(
            [save(to_dicom(frame, Exam("grouping"), regions=regions), self.path)]
        )
        truth = {}
        for each in findings.detections:
            found = Polygon(each.outline).mask(*frame.shape[:2])
            dice = [2 * (found & mask).sum() / (found.sum() + mask.sum()) for mask in masks]
            if max(dice) >= FOUND_DICE:
                truth[each.track] = names[int(np.argmax(dice))]
        return Shot(image(*(replace(each, plane=plane) for each in findings.detections)), truth)


class Tally:
    """Counts pairs of views by protocol: those of one nodule kept apart, and those of two joined."""

    def __init__(self):
        self.errors = defaultdict(list)

    def add(self, protocol, *shots):
        groups = group_tracks(tracks_of({str(index): shot.findings for index, shot in enumerate(shots)}))
        placed = [
            (number, shot.truth[track.key.track], shot.aimed_at in (None, shot.truth[track.key.track]))
            for number, group in enumerate(groups)
            for track in group
            if track.key.track in (shot := shots[int(track.sop_uid)]).truth
        ]
        for (group, nodule, aimed), (other_group, other_nodule, other_aimed) in combinations(placed, 2):
            if nodule != other_nodule:
                self.errors[protocol, "merged"].append(group == other_group)
            else:
                error = "split" if aimed and other_aimed else "split, chance view"
                self.errors[protocol, error].append(group != other_group)

    def show(self):
        for (protocol, error), wrong in sorted(self.errors.items()):
            typer.echo(f"{protocol:<47}{error:<19}{sum(wrong):>5} of {len(wrong):<6}{np.mean(wrong):7.1%}")


def measure_ddti(tally, read, folder, tuning):
    """Two outlines in two panes are taken for one nodule; outlines that share a pane are different ones."""
    pairs, singles = [], []
    for sample in read_ddti(folder):
        if not sample.nodules or (int(sample.group.removeprefix("ddti/")) % 2 == 0) != tuning:
            continue
        frame = cv2.imread(sample.image, cv2.IMREAD_COLOR_RGB)
        masks = [drawing.mask(*frame.shape[:2]) for drawing in sample.nodules]
        panes = sorted(each.pane for each in outlined(frame, masks).detections)
        if panes == [0, 1]:
            pairs.append(read(frame, masks, [sample.group] * 2))
            tally.add("DDTI, two panes of one image", pairs[-1])
        elif len(masks) > 1:
            tally.add("DDTI, different nodules in one pane", read(frame, masks, range(len(masks))))
        else:
            singles.append(read(frame, masks, [sample.group]))
    for first, second in product(pairs, repeat=2):
        if first.in_pane(0) and second.in_pane(1) and (first is second or _different_cases(first, second)):
            left, right = first.in_pane(0)[0], second.in_pane(1)[0]
            names = first.truth[left.track], second.truth[right.track]
            if first is not second:
                both = image(replace(left, track=0), replace(right, track=1))
                tally.add("DDTI, panes of different cases side by side", Shot(both, dict(enumerate(names))))
            if left.size and right.size:
                stills = map(_as_still, (left, right), PLANES, names)
                tally.add("DDTI, panes as stills with their planes named", *stills)
    for first, second in combinations(singles, 2):
        if _different_cases(first, second):
            tally.add("DDTI, stills of different cases", first, second)


def _as_still(detection, plane, name):
    return Shot(image(replace(detection, plane=plane)), {detection.track: name})


def _different_cases(first, second):
    return set(first.truth.values()).isdisjoint(second.truth.values())


def measure_phantom(tally, read, seed):
    """A neck with two to four nodules, scanned by four protocols. Every image has its own speckle."""
    neck = random_neck(seed, 2 + seed % 3)
    rng = np.random.default_rng(seed)

    def shoot(index, *planes, calipers=None):
        probes = [
            over_nodule(neck, index, plane).slid(rng.uniform(-3, 3), through_mm=rng.uniform(-1, 1))
            for plane in planes
        ]
        screen = ScreenStyle(columns=480 + 160 * len(planes), calipers=calipers)
        frame = capture(neck, probes, screen, seed=int(rng.integers(2**31)))
        masks, names = [truth.mask for truth in frame.nodules], [truth.nodule for truth in frame.nodules]
        plane = planes[0] if len(planes) == 1 else Plane.UNKNOWN
        return replace(read(frame.pixels, masks, names, frame.panes, plane), aimed_at=index)

    nodules = range(len(neck.nodules))
    across = [shoot(index, Plane.TRANSVERSE, calipers=WHITE) for index in nodules]
    again = [shoot(index, Plane.TRANSVERSE) for index in nodules]
    along = [shoot(index, Plane.LONGITUDINAL) for index in nodules]
    tally.add("Phantoms, repeated stills", *across, *again)
    tally.add("Phantoms, two stills with their planes named", *across, *along)
    tally.add("Phantoms, two stills with no plane named", *(shot.without_plane() for shot in across + along))
    tally.add("Phantoms, two panes", *(shoot(index, *PLANES) for index in nodules))


def main(
    ddti: Path, tuning: bool = False, chain: bool = False, bundle: Path | None = None, studies: int = 60
):
    tally = Tally()
    with tempfile.TemporaryDirectory() as folder:
        read = ChainOutlines(bundle, Path(folder)) if chain else KnownOutlines()
        measure_ddti(tally, read, ddti, tuning)
        for seed in range(studies):
            measure_phantom(tally, read, seed + (0 if tuning else 1000))
    tally.show()


if __name__ == "__main__":
    typer.run(main)
