"""Video in a DICOM object, or in an AVI or MP4 file, through the FFmpeg in OpenCV's wheel."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO, Self, cast

import cv2

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom import limits
from pipeline.dicom.fragments import Fragments
from pipeline.dicom.layout import DecodedFrame, PixelLayout, Samples
from pipeline.dicom.regions import plausible_aspect

# Else both write to stderr, past the logger, what a refusal already says.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_FATAL)
# FFmpeg also reads playlists, which would have a file open other files and addresses.
os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "format_whitelist;avi,mov,mpegts,mpeg,mpegvideo,h264,hevc"


class WholeFile:
    """A file, read as `Fragments` are."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = file.seek(0, io.SEEK_END)

    def between(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)


class _CaptureStream(io.BufferedIOBase):
    """The stream that FFmpeg reads. An exception through OpenCV kills the process, so `check` raises it."""

    def __init__(self, source: Fragments | WholeFile) -> None:
        self._source = source
        self._position = 0
        self._error: OSError | ValueError | None = None

    def read(self, size: int | None = -1) -> bytes:
        try:
            data = self._source.between(self._position, self._position + (size or 0))
        except (OSError, ValueError) as error:
            self._error, data = error, b""
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_CUR: self._position, io.SEEK_END: self._source.size}.get(whence, 0)
        self._position = min(max(origin + offset, 0), self._source.size)
        return self._position

    def check(self) -> None:
        if self._error:
            raise self._error

    def capture(self, setting: int, value: int) -> cv2.VideoCapture:
        self.seek(0)
        capture = cv2.VideoCapture(cast(cv2.IStreamReader, self), cv2.CAP_FFMPEG, [setting, value])
        self.check()
        if not capture.isOpened():
            raise RefusalError(
                Reason.CORRUPT, "the clip is damaged, or in an unknown codec; export it as MJPEG or H.264"
            )
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        return capture

    def count_packets(self, limit: int) -> int:
        """Count up to one past the limit, without decoding."""
        packets, count = self.capture(cv2.CAP_PROP_FORMAT, -1), 0
        while count <= limit and packets.grab():
            count += 1
        self.check()
        return count


@dataclass(frozen=True)
class VideoInfo:
    """A video file's own metadata, in place of a DICOM header."""

    layout: PixelLayout
    frame_ms: float
    pixel_aspect: float

    @classmethod
    def of(cls, source: WholeFile) -> Self:
        stream = _CaptureStream(source)
        get = stream.capture(cv2.CAP_PROP_FORMAT, -1).get
        rows, columns = int(get(cv2.CAP_PROP_FRAME_HEIGHT)), int(get(cv2.CAP_PROP_FRAME_WIDTH))
        declared, rate = int(get(cv2.CAP_PROP_FRAME_COUNT)), get(cv2.CAP_PROP_FPS)
        across, down = get(cv2.CAP_PROP_SAR_NUM), get(cv2.CAP_PROP_SAR_DEN)
        # A file that is cut short declares more frames than it holds.
        frames = max(declared, stream.count_packets(limits.FRAMES), 1)
        limits.check_picture(rows, columns, frames)
        layout = PixelLayout(
            rows, columns, frames, 3, "RGB", planar=False, bits_allocated=8, bits_stored=8, signed=False
        )
        return cls(layout, 1000 / rate if rate > 0 else 0.0, plausible_aspect(down, across) or 1.0)


class VideoFrames:
    """A `FrameReader` for video. Frames depend on earlier ones, so going back restarts the clip."""

    suspect: Sequence[int] = ()

    def __init__(self, source: Fragments | WholeFile, layout: PixelLayout) -> None:
        self._stream = _CaptureStream(source)
        self._layout = layout
        self.count = self._count_frames()
        self._capture: cv2.VideoCapture | None = None
        self._next = 0

    def __call__(self, index: int) -> DecodedFrame:
        if self._capture is None or index < self._next:
            self._capture, self._next = self._open(), 0
        for _ in range(self._next, index):  # A frame that fails keeps its place, so later ones keep theirs.
            self._capture.grab()
        is_decoded, self._next = self._capture.grab(), index + 1
        self._stream.check()
        if not is_decoded:
            raise RefusalError(Reason.CORRUPT, f"frame {index + 1} of the clip is damaged or missing")
        picture = self._capture.retrieve()[1][: self._layout.rows, : self._layout.columns]
        code = cv2.COLOR_BGR2RGB if self._layout.samples == 3 else cv2.COLOR_BGR2GRAY
        return DecodedFrame(cast(Samples, cv2.cvtColor(picture, code)), is_rgb=True)

    def _count_frames(self) -> int:
        frames = self._layout.frames
        max_packets = 2 * frames + 1  # An interlaced frame may take two packets.
        count = self._stream.count_packets(max_packets)
        if count > max_packets:
            raise RefusalError(Reason.CORRUPT, f"the clip has more than the header's {frames:,} frames")
        return count if 2 * count <= 3 * frames else frames

    def _open(self) -> cv2.VideoCapture:
        capture = self._stream.capture(cv2.CAP_PROP_N_THREADS, 1)
        spare_rows = capture.get(cv2.CAP_PROP_FRAME_HEIGHT) - self._layout.rows
        spare_columns = capture.get(cv2.CAP_PROP_FRAME_WIDTH) - self._layout.columns
        if not (0 <= spare_rows < 16 and 0 <= spare_columns < 16):  # Coded in whole blocks of 16.
            raise RefusalError(Reason.CORRUPT, "the clip is not the size that the header gives")
        return capture
