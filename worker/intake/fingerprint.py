"""Pixel fingerprints, which tell a re-encoded resend from a different image with the same UID."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Outcome, Reason
from pipeline.dicom import dataset
from pipeline.dicom.content_tree import SR_CLASSES, content_tree
from pipeline.dicom.image import open_image, pixel_digest, read_header
from pipeline.dicom.refusals import refusing
from worker.common.errors import ProcessDiedError
from worker.common.processes import IsolatedProcess, die_after

DECODE_SECONDS = 120


@dataclass(frozen=True)
class PixelFingerprint:
    """What a file shows, whatever its transfer syntax."""

    pixels: str | None
    """A hash of the decoded pixels, or None if they cannot be decoded."""
    scale: str = ""
    """The ultrasound regions and the pixel aspect ratio, as text."""
    refusal: Reason | None = None

    @property
    def truncated(self) -> bool:
        return self.refusal is Reason.TRUNCATED

    @property
    def skipped(self) -> bool:
        return self.refusal is not None and self.refusal.outcome is Outcome.SKIPPED

    def matches(self, other: "PixelFingerprint") -> bool:
        """Return whether the two files are the same image."""
        if self.pixels and other.pixels:
            return (self.pixels, self.scale) == (other.pixels, other.scale)
        # Two reports, say, which have no pixels to differ in and nothing to grade.
        return self.skipped and other.skipped


def fingerprint_in(decoder: IsolatedProcess, path: Path) -> PixelFingerprint:
    """Compute a file's fingerprint in an isolated process.

    It tries twice, since the process may have been killed by something other than this file.
    """
    for _ in range(2):
        with suppress(ProcessDiedError):
            return decoder.call(compute_fingerprint, path)
    return PixelFingerprint(None, refusal=Reason.CRASHED)


def compute_fingerprint(path: Path) -> PixelFingerprint:
    """Decode every frame and hash the pixels. Run it in an isolated process: it exits if a decoder hangs."""
    die_after(DECODE_SECONDS)
    pixels, scale = pixel_digest(path), ""
    try:
        header = read_header(path)
        scale = repr((header.regions, header.pixel_aspect))
        if header.sop_class_uid in SR_CLASSES:
            with refusing("the report"), path.open("rb") as file:
                content_tree(
                    dataset.parse(file)
                )  # Raises the reason, so that a whole copy replaces a cut one.
        with open_image(path) as image:
            if pixels is None:
                deque(image.frames(range(image.header.frames)), maxlen=0)  # Raises the reason.
        return PixelFingerprint(pixels, scale)
    except RefusalError as refusal:
        return PixelFingerprint(pixels, scale, refusal.reason)
    finally:
        die_after(None)
