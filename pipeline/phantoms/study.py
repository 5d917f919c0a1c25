"""Synthetic studies as DICOM files, and plain ones that print no measurement."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydicom import Dataset

from pipeline.core.anatomy import Axis, Plane
from pipeline.core.annotations import Label
from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam, save, to_dicom
from pipeline.phantoms.frame import PhantomFrame, capture
from pipeline.phantoms.neck import Neck, random_neck
from pipeline.phantoms.probe import Probe, clear_of_nodules, over_lobe, over_nodule, sweep
from pipeline.phantoms.screen import WHITE, YELLOW, ScreenStyle

_PLANES = Plane.TRANSVERSE, Plane.LONGITUDINAL


@dataclass(frozen=True)
class Record:
    """What the screen says of one structure."""

    label: Label
    dimensions_mm: dict[Axis, float]
    nodule: int | None = None
    """Its index in the neck, if it is a nodule."""


@dataclass(frozen=True)
class PhantomStudy:
    """A synthetic study: its images, and the neck that they show."""

    exam: Exam
    neck: Neck
    images: Sequence[Sequence[PhantomFrame]]
    """The frames of each image: one for a still, several for a cine loop."""
    calibrated: bool = True
    """Whether the headers give the scale, or leave it to the ruler."""
    names_planes: bool = True
    """Whether the header of a one-pane image names its plane, as few real ones do."""
    records: Sequence[Record] = ()

    def datasets(self) -> list[Dataset]:
        return [self._dataset(frames, number) for number, frames in enumerate(self.images, start=1)]

    def write(self, folder: Path) -> list[Path]:
        return [save(dataset, folder / f"{dataset.InstanceNumber:03}.dcm") for dataset in self.datasets()]

    def _dataset(self, frames: Sequence[PhantomFrame], number: int) -> Dataset:
        first = frames[0]
        regions = first.panes + first.flow_boxes if self.calibrated else ()
        across, down = first.panes[0].mm_per_pixel or (1.0, 1.0)
        pixels = [frame.pixels for frame in frames]
        plane = first.planes[0] if self.names_planes and len(first.planes) == 1 else Plane.UNKNOWN
        aspect = round(down / across, 3)
        return to_dicom(pixels, self.exam, number, regions=regions, pixel_aspect=aspect, plane=plane)


def cine(
    neck: Neck, probe: Probe, screen: ScreenStyle, frames: int, travel_mm: float = 30.0
) -> list[PhantomFrame]:
    """Render the frames of a sweep with `probe` at its middle."""
    return [capture(neck, at, screen, seed=index) for index, at in enumerate(sweep(probe, frames, travel_mm))]


def random_study(
    seed: int, *, nodules: int = 1, healthy: int = 2, cine_frames: int = 0, screen: ScreenStyle | None = None
) -> PhantomStudy:
    """Generate a study: healthy stills, then two stills of each nodule, then a loop through the first."""
    neck = random_neck(seed, nodules)
    screen = screen or ScreenStyle()
    rng = np.random.default_rng([seed, 11])
    measuring = replace(screen, calipers=screen.calipers or (WHITE, YELLOW)[rng.integers(2)])
    shots = [(clear_of_nodules(neck, rng), screen) for _ in range(healthy)]
    shots += [(over_nodule(neck, index, plane), measuring) for index in range(nodules) for plane in _PLANES]
    images = [
        [capture(neck, probe, _captioned(shown, probe), seed=number)]
        for number, (probe, shown) in enumerate(shots)
    ]
    if cine_frames:
        probe = over_nodule(neck) if nodules else over_lobe(neck)
        images.append(cine(neck, probe, _captioned(screen, probe), cine_frames))
    patient = phantom_patient(seed, rng)
    # The key holds every argument, since one UID must never name two different images.
    # The class's own name is left out, so that renaming it changes no UID.
    style = repr(screen).removeprefix(type(screen).__name__)
    key = f"phantom {seed} {nodules} {healthy} {cine_frames} Screen{style}"
    return PhantomStudy(Exam(key, patient, accession=f"SYN{seed}"[:16]), neck, images)


def phantom_patient(seed: int, rng: np.random.Generator) -> Patient:
    return Patient(f"PHANTOM-{seed}", name=f"SYNTHETIC^PHANTOM {seed}", age_years=int(rng.integers(25, 80)))


def _captioned(screen: ScreenStyle, probe: Probe) -> ScreenStyle:
    plane = "TRANS" if probe.plane is Plane.TRANSVERSE else "LONG"
    return replace(screen, caption=screen.caption or f"{probe.side.name} THYROID {plane}")
