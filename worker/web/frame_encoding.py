"""Encodes a stored frame for a browser. It runs in a child process, since a decoder may crash or hang."""

import threading
from contextlib import ExitStack
from typing import NamedTuple

import cv2

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom.image import Image, open_image
from worker.common.processes import die_after
from worker.settings import Settings
from worker.store.spool import open_spool

DECODING_SECONDS = 120
THUMBNAIL_PIXELS = 192
OPEN_LOOPS = 4
OPEN_SECONDS = 30


class FrameRequest(NamedTuple):
    settings: Settings
    digest: str
    frame: int | None
    """From 1. None asks for a thumbnail."""


class EncodedFrame(NamedTuple):
    """A PNG frame or a JPEG thumbnail, with what the viewer needs to play its loop."""

    content: bytes
    frames: int
    frame_ms: float
    pixel_aspect: float


class _OpenFiles:
    """Keeps the last few files open for a while, so that a loop is not fetched and sought for each frame."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._open: dict[str, tuple[Image, ExitStack, threading.Timer]] = {}

    def image(self, request: FrameRequest) -> Image:
        if request.digest not in self._open:
            if len(self._open) == OPEN_LOOPS:
                self.close(next(iter(self._open)))
            with ExitStack() as stack:
                path = stack.enter_context(open_spool(request.settings).file(request.digest))
                if not path.exists():
                    raise RefusalError(Reason.UNREADABLE, "it is no longer kept")
                image = stack.enter_context(open_image(path, eligible_only=False))
                timer = threading.Timer(OPEN_SECONDS, self.close, [request.digest])
                self._open[request.digest] = image, stack.pop_all(), timer
            timer.daemon = True
            timer.start()
        return self._open[request.digest][0]

    def close(self, digest: str) -> None:
        with self.lock:
            if digest in self._open:
                _, stack, timer = self._open.pop(digest)
                timer.cancel()
                stack.close()


_open_files = _OpenFiles()


def encode_frame(request: FrameRequest) -> EncodedFrame | str:
    """Return the encoded frame, or the reason why it cannot be shown."""
    die_after(DECODING_SECONDS)
    try:
        with _open_files.lock:
            image = _open_files.image(request)
            try:
                return _encode(image, request.frame)
            finally:
                if request.frame is None or image.header.frames == 1:
                    _open_files.close(request.digest)
    except RefusalError as refusal:
        return refusal.detail
    finally:
        die_after(None)


def _encode(image: Image, frame: int | None) -> EncodedFrame | str:
    """Encode a thumbnail as JPEG, and a frame as PNG, since JPEG would blur punctate foci."""
    header = image.header
    if frame and frame > header.frames:
        return f"it has no frame {frame}"
    (decoded,) = image.frames([(frame or 1) - 1])
    pixels = cv2.cvtColor(decoded, cv2.COLOR_RGB2BGR) if decoded.ndim == 3 else decoded
    if frame is None:
        scale = THUMBNAIL_PIXELS / max(pixels.shape[:2])
        size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    content = cv2.imencode(".png" if frame else ".jpg", pixels)[1].tobytes()
    return EncodedFrame(content, header.frames, header.frame_ms, header.pixel_aspect)
