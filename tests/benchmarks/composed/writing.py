"""Writes a composed study as DICOM files, with its truth."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import imagecodecs
import numpy as np
from pydantic import TypeAdapter
from pydicom.uid import JPEGBaseline8Bit

from pipeline.core.anatomy import Axis, Side, Structure
from pipeline.core.annotations import Label
from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam, save, to_dicom
from pipeline.phantoms.display import on_screen
from tests.benchmarks.composed.protocol import Protocol
from tests.support.encodings import save_encapsulated

MAX_RAW_PIXELS = 1024 * 768
WITH_GRADE, TWINS = "with-grade", "twins"
"""The folders of a study's nodule stills with "TIRADS 5", and with another name, number and grade."""


@dataclass
class PaneTruth:
    file: str
    box: tuple[int, int, int, int]
    side: Side
    caption: str
    source: str
    target: int | None
    target_box: tuple[int, int, int, int] | None


@dataclass
class Target:
    """A structure that the sonographer recorded. `dimensions` are the calipers' true distances."""

    label: Label
    dimensions: dict[Axis, float] = field(default_factory=dict)
    misprinted: bool = False


@dataclass
class Truth:
    style: str
    targets: list[Target]
    panes: list[PaneTruth]


TRUTH_JSON = TypeAdapter(Truth)


def write_study(folder, index, bank, styles, seed):
    """Compose the study of this index. One in four is healthy, and one in three has no scale."""
    rng = np.random.default_rng([seed, index])
    protocol = Protocol(bank, rng, nodules=(3, 2, 1, 0)[index % 4])
    display = styles.DISPLAYS[index % len(styles.DISPLAYS)]
    name, other_name = rng.choice(styles.NAMES, 2, replace=False).tolist()
    calibrated = index % 3 != 2
    quality = int(rng.integers(75, 96))
    if display.rows * display.columns <= MAX_RAW_PIXELS and rng.random() < 0.6:
        quality = None
    prints_grade = rng.random() < 0.3
    exam = Exam(f"composed {seed} {index}", Patient(f"C{index}", name=name), synthetic=False)
    time = datetime(2026, 3, 9, 9, 30, tzinfo=UTC)

    def write(panes, regions, name, number, path):
        banner = f"{name}   {4071000 + index}", "City Hospital"
        pixels = display.show(panes, regions, banner, time, ruler=calibrated)
        _save(to_dicom(pixels, exam, number, regions=regions if calibrated else ()), pixels, quality, path)

    style = f"display {index % len(styles.DISPLAYS)}, {display.columns}x{display.rows}, "
    style += f"{f'JPEG {quality}' if quality else 'raw'}, {'regions' if calibrated else 'no scale'}"
    truth = Truth(style, [Target(label) for label in protocol.targets], [])
    for variant in (WITH_GRADE, TWINS):
        (folder / variant).mkdir(parents=True, exist_ok=True)
    for number, shots in enumerate(protocol.stills, 1):
        time += timedelta(seconds=int(rng.integers(4, 50)))
        file = f"{number:02}.dcm"
        panes = [shot.pane() for shot in shots]
        regions = display.place([pane.size_mm for pane in panes])
        if panes[0].label.structure is Structure.NODULE:
            write([_twin(pane) for pane in panes], regions, other_name, number, folder / TWINS / file)
            graded = [replace(pane, remark="TIRADS 5") for pane in panes]
            write(graded, regions, name, number, folder / WITH_GRADE / file)
            panes = graded if prints_grade else panes
        write(panes, regions, name, number, folder / file)
        for shot, region in zip(shots, regions, strict=True):
            _record(truth, shot, region, file, display.wording.caption(shot.label))
    (folder / "truth.json").write_bytes(TRUTH_JSON.dump_json(truth, indent=1))


def _twin(pane):
    number = pane.label.number
    return replace(pane, label=replace(pane.label, number=number and number + 3), remark="TIRADS 2")


def _record(truth, shot, region, file, caption):
    target_box = None
    if shot.target is not None:
        target = truth.targets[shot.target]
        target.dimensions |= {pair.axis: pair.mm for pair in shot.calipers}
        target.misprinted |= any(pair.misprint != 1 for pair in shot.calipers)
        if shot.tissue.chords is not None:
            ends = shot.tissue.chords.reshape(-1, 2)
            target_box = *on_screen(ends.min(axis=0), region), *on_screen(ends.max(axis=0), region)
    box = region.left, region.top, region.right, region.bottom
    truth.panes.append(
        PaneTruth(file, box, shot.label.side, caption, shot.tissue.source, shot.target, target_box)
    )


def _save(dataset, pixels, quality, path):
    if quality is None:
        save(dataset, path)
        return
    options = {}
    if pixels.ndim == 3:
        dataset.PhotometricInterpretation, options = "YBR_FULL_422", {"subsampling": "422"}
    save_encapsulated(
        dataset, [bytes(imagecodecs.jpeg8_encode(pixels, quality, **options))], JPEGBaseline8Bit, path
    )
