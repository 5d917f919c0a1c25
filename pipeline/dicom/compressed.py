"""Frames that are compressed one by one."""

from collections.abc import Sequence

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom import codestreams, limits
from pipeline.dicom.codecs import Codec
from pipeline.dicom.fragments import Fragments
from pipeline.dicom.layout import DecodedFrame, PixelLayout

_METADATA_BYTES = 1 << 20


class CompressedFrames:
    """A `FrameReader` for JPEG, JPEG-LS, JPEG 2000, JPEG XL and RLE."""

    def __init__(self, fragments: Fragments, codec: Codec, layout: PixelLayout) -> None:
        self._fragments = fragments
        self._codec = codec
        self._layout = layout
        self._spans = fragments.frame_spans(layout.frames, codec.signatures)
        limits.check_picture(layout.rows, layout.columns, len(self._spans))
        for start, end in self._spans:
            limits.check("bytes in a compressed frame", end - start, 3 * layout.frame_bytes + _METADATA_BYTES)
        self.count = len(self._spans)
        self.suspect: Sequence[int] = [
            i for i, span in enumerate(self._spans) if not self._looks_whole(*span)
        ]

    def __call__(self, index: int) -> DecodedFrame:
        decoded = self._codec.decode(self._fragments.between(*self._spans[index]), self._layout)
        samples = decoded.samples
        fits = samples.dtype.kind == "u" and samples.itemsize <= self._layout.sample_bytes
        if not fits or samples.shape != self._layout.shape:
            raise RefusalError(Reason.CORRUPT, "a compressed frame's samples are not those of the header")
        return decoded

    def _looks_whole(self, start: int, end: int) -> bool:
        """Check a frame's start and end markers. Padding after the end is seldom more than a byte."""
        head = self._fragments.between(start, start + 12)
        tail = self._fragments.between(max(start, end - 8), end)
        is_closed = codestreams.END_MARKER in tail or not self._codec.has_end_marker
        return head.startswith(self._codec.signatures) and is_closed
