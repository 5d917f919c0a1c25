"""Tells a resend in another encoding from another image under the same UID."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Outcome, Reason
from worker.common.errors import ProcessDiedError
from worker.common.processes import IsolatedProcess, die_after

DECODE_SECONDS = 120


@dataclass(frozen=True)
class PixelFingerprint:
    pixels: str | None
    """None where they cannot be decoded."""
    scale: str = ""
    refusal: Reason | None = None

    @property
    def truncated(self) -> bool:
        return self.refusal is Reason.TRUNCATED

    @property
    def skipped(self) -> bool:
        return self.refusal is not None and self.refusal.outcome is Outcome.SKIPPED

    def matches(self, other: "PixelFingerprint") -> bool:
        if self.pixels and other.pixels:
            return (self.pixels, self.scale) == (other.pixels, other.scale)
        # Two reports, say, which have no pixels to differ in and nothing to grade.
        return self.skipped and other.skipped


def likeness_by(sidecar: IsolatedProcess, path: Path) -> PixelFingerprint:
    """Tried twice, since the first process may have been ended by something other than this file."""
    for _ in range(2):
        with suppress(ProcessDiedError):
            return sidecar.call(likeness_of, path)
    return PixelFingerprint(None, refusal=Reason.CRASHED)


def likeness_of(path: Path) -> PixelFingerprint:
    """Decodes every frame, so it runs in a process of its own, which ends itself if a decoder hangs."""
    from pipeline.dicom.image import open_image, pixel_digest, read_header

    die_after(DECODE_SECONDS)
    pixels, scale = pixel_digest(path), ""
    try:
        header = read_header(path)
        scale = repr((header.regions, header.pixel_aspect))
        with open_image(path) as image:
            if pixels is None:
                deque(image.frames(range(image.header.frames)), maxlen=0)  # To learn why.
        return PixelFingerprint(pixels, scale)
    except RefusalError as refusal:
        return PixelFingerprint(pixels, scale, refusal.reason)
    finally:
        die_after(None)
