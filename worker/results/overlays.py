"""Writes each nodule's key image to a folder."""

import hashlib
import os
from pathlib import Path

import cv2

from pipeline.bundle.manifest import BundleStatus
from pipeline.core.errors import ThyradError
from pipeline.core.outcomes import Outcome
from pipeline.dicom.image import open_image
from pipeline.study.key_image import draw_key_image
from pipeline.study.result import LYMPH_NODES_NOTE
from worker.results.reports import Report
from worker.store.spool import Spool


def write_overlays(report: Report, spool: Spool, folder: Path) -> None:
    """Write a PNG for each nodule in an image. They are patient data, so private and anonymously named."""
    digests = {image.sop_uid: image.digest for image in report.images if image.outcome is not Outcome.HELD}
    study = hashlib.sha256(report.study_uid.encode()).hexdigest()[:12]
    for number, nodule in report.nodules.items():
        if nodule.key_view is None:
            continue
        sop_uid, detection = nodule.key_view
        with spool.file(digests[sop_uid]) as file, open_image(file) as image:
            (frame,) = image.frames([detection.frame - 1])
        status = BundleStatus(str(report.bundle_status))
        picture = draw_key_image(
            frame,
            nodule,
            name=report.name_of(number),
            review=report.review,
            bundle_status=status,
            synthetic=report.synthetic,
            nodes_assessed=LYMPH_NODES_NOTE not in report.sentences,
        )
        path = folder / f"{study}-r{report.revision}-nodule-{number}.png"
        _write_private(path, cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes())
        report.overlays[number] = path


def _write_private(path: Path, content: bytes) -> None:
    try:
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(content)
    except OSError as error:
        raise ThyradError(f"Cannot write {path}: {error.strerror}. The results are stored.") from None
