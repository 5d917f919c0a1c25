"""The benchmark's studies: real scans, wrapped as uncompressed DICOM stills."""

from itertools import cycle, islice

import cv2

from pipeline.phantoms.dicom import Exam, save, wrap
from pipeline.reading.header import Patient

# Fixed before anything was timed. Most of a real study is normal gland, so a third is a generous share.
WITH_NODULE, HEALTHY = 10, 20
STILLS_A_STUDY = WITH_NODULE + HEALTHY


def write_studies(data, folder, studies):
    """The sets are dealt in the order of their file names, and dealt again when they run out."""
    nodules = _scans(data / "ddti", cv2.IMREAD_COLOR_RGB)
    healthy = _scans(data / "tg3k" / "image", cv2.IMREAD_GRAYSCALE)
    for study in range(studies):
        name = f"{folder.name}-{study:04}"
        exam = Exam(name, Patient(id=name), synthetic=False)
        for number, pixels in enumerate([*islice(nodules, WITH_NODULE), *islice(healthy, HEALTHY)], start=1):
            save(wrap(pixels, exam, number), folder / name / f"{number:02}.dcm")
    return folder


def _scans(folder, colours):
    return (cv2.imread(path, colours) for path in cycle(sorted(folder.glob("*.jpg"))))
