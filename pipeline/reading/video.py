"""MPEG-2, H.264 and HEVC clips, through the FFmpeg in OpenCV's wheel."""

import os
from typing import cast

import cv2

from pipeline.errors import RefusalError
from pipeline.outcomes import Reason
from pipeline.reading.fragments import Fragments
from pipeline.reading.layout import Decoded, Layout, Samples

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # Else FFmpeg writes past the logger, to stderr.

_TRANSPORT_SYNC = 0x47
_TRANSPORT_PACKET = 188


class VideoFrames:
    """Frames depend on earlier ones, so the clip is played forwards, and restarted to go back."""

    def __init__(self, fragments: Fragments, layout: Layout) -> None:
        self._fragments = fragments
        self._layout = layout
        self._check_container()
        self._check_length()
        self._capture: cv2.VideoCapture | None = None
        self._next = 0

    def __call__(self, index: int) -> Decoded:
        if self._capture is None or index < self._next:
            self._capture, self._next = self._open(cv2.CAP_PROP_N_THREADS, 1), 0
        while self._next <= index and self._capture.grab():
            self._next += 1
        if self._next <= index:
            raise RefusalError(Reason.TRUNCATED, f"the clip ends after {self._next:,} frames")
        picture = self._capture.retrieve()[1][: self._layout.rows, : self._layout.columns]
        code = cv2.COLOR_BGR2RGB if self._layout.samples == 3 else cv2.COLOR_BGR2GRAY
        return Decoded(cast(Samples, cv2.cvtColor(picture, code)), is_rgb=True)

    def _check_container(self) -> None:
        """FFmpeg also reads playlists, which would have it open other files and addresses."""
        start = self._fragments.between(0, 2 * _TRANSPORT_PACKET)
        is_mp4 = start[:2] == b"\0\0" and start[4:8] == b"ftyp"
        is_transport = start[::_TRANSPORT_PACKET] == bytes([_TRANSPORT_SYNC] * 2)
        if not (is_mp4 or is_transport or start.startswith((b"\0\0\1", b"\0\0\0\1"))):
            raise RefusalError(Reason.CORRUPT, "the clip is neither MP4 nor an MPEG stream")

    def _check_length(self) -> None:
        packets = self._open(cv2.CAP_PROP_FORMAT, -1)  # Counted without being decoded.
        frames = self._layout.frames
        most = 2 * frames + 1  # An interlaced frame may take two.
        count = 0
        while count <= most and packets.grab():
            count += 1
        if count < frames:
            raise RefusalError(Reason.TRUNCATED, f"the header counts {frames:,} frames, the clip {count:,}")
        if count > most:
            raise RefusalError(Reason.CORRUPT, f"the clip has more than the header's {frames:,} frames")

    def _open(self, setting: int, value: int) -> cv2.VideoCapture:
        self._fragments.seek(0)
        capture = cv2.VideoCapture(cast(cv2.IStreamReader, self._fragments), cv2.CAP_FFMPEG, [setting, value])
        if not capture.isOpened():
            raise RefusalError(Reason.CORRUPT, "the clip is damaged or cut short")
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        spare_rows = capture.get(cv2.CAP_PROP_FRAME_HEIGHT) - self._layout.rows
        spare_columns = capture.get(cv2.CAP_PROP_FRAME_WIDTH) - self._layout.columns
        if not (0 <= spare_rows < 16 and 0 <= spare_columns < 16):  # Coded in whole blocks of 16.
            raise RefusalError(Reason.CORRUPT, "the clip is not the size that the header gives")
        return capture
