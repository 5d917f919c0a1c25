"""The entry point of decoding: a file's header, frames and pixel digest. Only RefusalError is raised."""

import hashlib
import io
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from pipeline.core.arrays import Pixels
from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom import dataset, limits
from pipeline.dicom.colour import DisplayConverter
from pipeline.dicom.describe import describe
from pipeline.dicom.eligibility import check_eligible
from pipeline.dicom.exports import export_format
from pipeline.dicom.header import Header
from pipeline.dicom.identity import derived_uid
from pipeline.dicom.layout import DecodedFrame, FrameReader, PixelLayout, Samples
from pipeline.dicom.refusals import refusing
from pipeline.dicom.screenshot import decode_screenshot
from pipeline.dicom.stub import check_not_stub
from pipeline.dicom.syntaxes import frame_reader
from pipeline.dicom.video import VideoFrames, VideoInfo, WholeFile

_EXAMPLE_FRAMES = 5
"""How many frames are sampled for a loop's range of values."""


@dataclass(frozen=True)
class Image:
    """An open image, for one thread at a time."""

    header: Header
    """Its `frames` includes any that the file holds beyond those that it declares."""
    _decode: Callable[[int], Pixels]
    suspect_frames: Sequence[int] = ()
    """Those that are missing, or look damaged before they are decoded."""

    def frames(self, indices: Iterable[int]) -> Iterator[Pixels]:
        """Decode frames as they are asked for, counting from 0. Rising order is quickest."""
        for index in indices:
            if not 0 <= index < self.header.frames:
                raise IndexError(f"frame {index} of {self.header.frames}")
            with refusing(f"frame {index + 1}"):
                pixels = self._decode(index)
            yield pixels


def read_header(path: Path) -> Header:
    """Describe any DICOM object, picture or video. Only a file that can belong to no study is refused."""
    with _open(path) as file, refusing("the file"):
        return _Source(file).header


@contextmanager
def open_image(path: Path, *, eligible_only: bool = True) -> Iterator[Image]:
    """Open an image for analysis, or refuse it for what its header says or because it is cut short."""
    with _open(path) as file:
        with refusing("the file"):
            source = _Source(file)
            if source.dicom and eligible_only:
                check_eligible(source.dicom, source.header)
            check_not_stub(source.start)
            image = source.image()
        yield image


def pixel_digest(path: Path) -> str | None:
    """Return a hash that every lossless encoding of the same frames shares; None if they are undecodable."""
    digest = hashlib.sha256()
    try:
        with _open(path) as file, refusing("the file"):
            image = _Source(file).image(keep_depth=True)
            for frame in image.frames(range(image.header.frames)):
                is_grey = frame.ndim == 3 and (frame[..., 1:] == frame[..., :1]).all()
                values = np.ascontiguousarray(frame[..., 0] if is_grey else frame)
                digest.update(repr(values.shape).encode())
                digest.update(values.data)
    except RefusalError:
        return None
    return digest.hexdigest()


def _open(path: Path) -> BinaryIO:
    with refusing("the file"):
        if not stat.S_ISREG(path.stat().st_mode):  # Opening a pipe would wait for ever.
            raise RefusalError(Reason.UNREADABLE, "it is not a regular file")
        return path.open("rb")


class _Source:
    """A DICOM object or an exported picture or video, told apart by content."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._size = file.seek(0, io.SEEK_END)
        file.seek(0)
        start = self.start = file.read(dataset.PREAMBLE_BYTES)
        file.seek(0)
        self.dicom: dataset.DicomFile | None = None
        if dataset.has_preamble(start) or dataset.is_bare_data_set(start):
            self.dicom = dataset.parse(file)
            self.header = describe(self.dicom, self._content_hash)
        else:
            self._format = export_format(start)
            if not self._format.is_video:
                limits.check("bytes in a picture", self._size, limits.SCREENSHOT_BYTES)
            content = self._content_hash()
            study, sop, series = (derived_uid(role, content) for role in ("study", "sop", "series"))
            self.header = Header(study, sop, series, has_modality=False)

    def image(self, *, keep_depth: bool = False) -> Image:
        if self.dicom:
            return self._dicom_image(self.dicom, keep_depth=keep_depth)
        if self._format.is_video:
            return self._video()
        self._file.seek(0)
        data = self._file.read()
        return Image(self.header, lambda _index: decode_screenshot(data, self._format))

    def _video(self) -> Image:
        """Open a video. Its frames are counted only here, so that parsing a header runs no decoder."""
        source = WholeFile(self._file)
        info = VideoInfo.of(source)
        header = replace(self.header, frame_ms=info.frame_ms, pixel_aspect=info.pixel_aspect)
        return _image(
            header, info.layout, VideoFrames(source, info.layout), lambda frame: cast(Pixels, frame.samples)
        )

    def _dicom_image(self, file: dataset.DicomFile, *, keep_depth: bool) -> Image:
        limits.check("bytes in the file", self._size, limits.FILE_BYTES)
        if file.damage:
            raise file.damage
        if file.pixel_data is None:
            raise RefusalError(Reason.TRUNCATED, "the file ends before its pixel data")
        layout = PixelLayout.of(file.attributes)
        read = frame_reader(file, file.pixel_data, layout, self._size)
        if keep_depth and layout.bits_stored > 8 and layout.photometric.startswith("MONOCHROME"):
            mask = np.uint16((1 << layout.bits_stored) - 1)
            return _image(self.header, layout, read, lambda frame: cast(Pixels, frame.samples & mask))
        return _image(
            self.header,
            layout,
            read,
            DisplayConverter(file.attributes, layout, file.big_endian, _examples(read)),
        )

    def _content_hash(self) -> bytes:
        limits.check("bytes in the file", self._size, limits.FILE_BYTES)
        position = self._file.tell()  # An inflating stream goes on from here.
        self._file.seek(0)
        digest = hashlib.file_digest(cast(io.BufferedReader, self._file), "sha256").digest()
        self._file.seek(position)
        return digest


def _image(
    header: Header, layout: PixelLayout, read: FrameReader, display: Callable[[DecodedFrame], Pixels]
) -> Image:
    """Build an image with the frames that the file declares or holds, whichever are more."""
    frames = max(layout.frames, read.count)
    limits.check_picture(layout.rows, layout.columns, frames)

    def decode(index: int) -> Pixels:
        if index >= read.count:
            counts = f"the header counts {layout.frames:,} frames, and the file holds {read.count:,}"
            raise RefusalError(Reason.TRUNCATED, counts)
        return display(read(index))

    return Image(replace(header, frames=frames), decode, (*read.suspect, *range(read.count, frames)))


def _examples(read: FrameReader) -> Iterator[Samples]:
    for index in range(0, read.count, read.count // _EXAMPLE_FRAMES + 1):
        with suppress(RefusalError), refusing("a frame"):  # It fails again when it is asked for.
            yield read(index).samples
