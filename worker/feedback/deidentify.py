"""De-identifies a frame's scan areas as new DICOM images. Only the scale and plane come from the header."""

import re
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from pydicom.uid import DeflatedExplicitVRLittleEndian, generate_uid

from pipeline.core.anatomy import Plane
from pipeline.core.arrays import Pixels
from pipeline.dicom.header import Header, Patient, Region, RegionKind
from pipeline.dicom.image import open_image
from pipeline.phantoms.dicom import Exam, to_dicom
from pipeline.views.box import Box
from pipeline.views.extract import views_of
from pipeline.views.view import View, pixel_aspect
from worker.feedback.redact_text import redact_text
from worker.feedback.training_examples import MIDDLE_FRAME, Outline

MIN_OUTLINE_PIXELS = 64
"""An outline with a smaller area was drawn by accident."""


class Pane(NamedTuple):
    """The position of a scan area in its frame, and the scanner's name."""

    box: Box
    scanner: str

    def holds(self, outline: Outline) -> bool:
        x, y = np.mean(outline, axis=0)
        return bool(self.box.left <= x < self.box.right and self.box.top <= y < self.box.bottom)

    def mask(self, outlines: Sequence[Outline]) -> bytes | None:
        """Return the outlines as a PNG mask, or None if they are tiny or cover the whole pane."""
        mask = np.zeros((self.box.height, self.box.width), np.uint8)
        for outline in outlines:
            cv2.fillPoly(mask, [np.array(outline, np.int32) - self.box[:2]], (255,))
        if np.count_nonzero(mask) < MIN_OUTLINE_PIXELS or mask[[0, 0, -1, -1], [0, -1, 0, -1]].all():
            return None
        return cv2.imencode(".png", mask)[1].tobytes()


class ScanArea(NamedTuple):
    """One decoded scan area of a frame."""

    frame: Pixels
    view: View
    header: Header
    plane: Plane

    @property
    def pane(self) -> Pane:
        # The manifest is opened in spreadsheets, where other characters could start a formula.
        scanner = " ".join(re.findall(r"\w[\w.-]*", self.header.scanner))
        return Pane(self.view.box, scanner)

    def as_dicom(self, patient: str, study: str, name: str) -> bytes:
        """Encode the pixels that the networks see (grey, with text and calipers painted over) as DICOM."""
        view, (rows, columns) = self.view, self.view.pixels.shape
        scale = (view.scale.mm_across, view.scale.mm_down) if view.scale else None
        exam = Exam(study, Patient(patient), synthetic=self.header.synthetic)
        dataset = to_dicom(
            redact_text(self.frame, view),
            exam,
            regions=[Region(RegionKind.TISSUE, 0, 0, columns, rows, scale)],
            pixel_aspect=pixel_aspect(view, self.header.pixel_aspect),
            plane=self.plane,
        )
        dataset.SOPInstanceUID = generate_uid(entropy_srcs=[name])
        dataset.StudyDate = dataset.StudyTime = dataset.InstanceNumber = None
        dataset.PatientIdentityRemoved, dataset.DeidentificationMethod = "YES", "thyrad export"
        dataset.file_meta.TransferSyntaxUID = DeflatedExplicitVRLittleEndian
        dataset.save_as(file := BytesIO(), enforce_file_format=True)
        return file.getvalue()


def decode_scan_areas(path: Path, frame: int) -> list[ScanArea]:
    """Decode a frame's scan areas. Raise `RefusalError` if inference would find no view in it."""
    with open_image(path) as image:
        header = image.header
        (pixels,) = image.frames([header.frames // 2 if frame == MIDDLE_FRAME else frame - 1])
    views = views_of(pixels, header)
    return [
        ScanArea(pixels, view, header, header.plane if len(views) == 1 else Plane.UNKNOWN) for view in views
    ]
