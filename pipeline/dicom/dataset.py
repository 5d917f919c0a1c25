"""A DICOM file, parsed as far as its pixels."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO, cast

from pydicom import uid
from pydicom.filereader import data_element_generator
from pydicom.uid import UID_dictionary  # type: ignore[attr-defined]

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom.attributes import Attributes, Element
from pipeline.dicom.refusals import refusal_for
from pipeline.dicom.streams import InflatingReader, LimitedReader

PREAMBLE_BYTES = 132
UNDEFINED_LENGTH = 0xFFFFFFFF

_PIXEL_DATA = 0x7FE00010
_MAX_INFLATION = 1032
"""Deflate cannot do better."""
_MAX_VALUE_BYTES = 32 << 20
"""Larger values, all of them private, are skipped."""


@dataclass(frozen=True)
class PixelData:
    """The position, length and VR of the Pixel Data element."""

    offset: int
    length: int
    vr: str | None


@dataclass(frozen=True)
class DicomFile:
    """A parsed DICOM file: its attributes, and where its pixel data lies."""

    attributes: Attributes
    syntax: str
    stream: BinaryIO
    """The data set's bytes, inflated if need be."""
    pixel_data: PixelData | None
    damage: RefusalError | None
    """What stopped the parser early. The attributes before that point are still good."""

    @property
    def sop_class(self) -> str:
        return self.attributes.code("SOPClassUID") or self.attributes.code("MediaStorageSOPClassUID")

    @property
    def big_endian(self) -> bool:
        return self.syntax == uid.ExplicitVRBigEndian


def standard_name(value: str) -> str:
    """Return a UID's name, for a message. Its value is never shown: in a damaged file it may be anything."""
    return UID_dictionary[value][0] if value in UID_dictionary else "not a standard one"


def has_preamble(start: bytes) -> bool:
    return start[128:PREAMBLE_BYTES] == b"DICM"


def is_bare_data_set(start: bytes) -> bool:
    """Detect a data set without a preamble: it opens with a short, early element of group 2 or 8."""
    if len(start) < 8 or start[:2] not in (b"\x02\0", b"\x08\0", b"\0\x08"):
        return False
    element = int.from_bytes(start[2:4], "little" if start[0] else "big")
    return element <= 0x18 and (_is_explicit(start) or int.from_bytes(start[4:8], "little") <= 256)


def parse(file: BinaryIO) -> DicomFile:
    """Parse a file up to its pixel data. Damage after the meta header is recorded, not raised."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    if not has_preamble(file.read(PREAMBLE_BYTES)):
        file.seek(0)
    parser = _Parser()
    parser.read_meta(file, size)
    syntax = Attributes(parser.elements).code("TransferSyntaxUID") or _native_syntax(_peek(file))
    stream = file
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        inflated = InflatingReader(file)
        stream = io.BufferedReader(inflated)
        parser.read_data_set(stream, size * _MAX_INFLATION, syntax)
        inflated.allowance = math.inf  # The pixels have limits of their own.
    else:
        parser.read_data_set(file, size, syntax)
    return DicomFile(Attributes(parser.elements), syntax, stream, parser.pixel_data, parser.damage)


class _Parser:
    def __init__(self) -> None:
        self.elements: list[Element] = []
        self.pixel_data: PixelData | None = None
        self.damage: RefusalError | None = None

    def read_meta(self, file: BinaryIO, size: int) -> None:
        if _peek(file)[:2] == b"\x02\0":
            self._read(file, size, True, lambda tag, _vr, _length: tag >> 16 != 2)
        if self.damage:
            raise self.damage

    def read_data_set(self, stream: BinaryIO, max_bytes: int, syntax: str) -> None:
        def at_pixels(tag: int, vr: str | None, length: int) -> bool:
            if int(tag) == _PIXEL_DATA:
                self.pixel_data = PixelData(stream.tell(), length, vr)
            is_blank = int(tag) == length == 0  # An interrupted copy may leave the rest of a file as zeros.
            return is_blank or self.pixel_data is not None

        self._read(stream, max_bytes, syntax != uid.ExplicitVRBigEndian, at_pixels)

    def _read(
        self, stream: BinaryIO, max_bytes: int, little: bool, stop: Callable[[int, str | None, int], bool]
    ) -> None:
        # Some writers name an explicit syntax and write an implicit one, so the bytes decide.
        implicit = not _is_explicit(_peek(stream))
        reader = LimitedReader(stream, max_bytes)
        try:
            for element in data_element_generator(
                cast(BinaryIO, reader), implicit, little, stop, _MAX_VALUE_BYTES
            ):
                self.elements.append(element)
        except Exception as error:  # noqa: BLE001
            truncated = RefusalError(Reason.TRUNCATED, "the file ends inside its header")
            self.damage = reader.refusal or (truncated if reader.ended else refusal_for(error, "the header"))


def _native_syntax(start: bytes) -> str:
    return uid.ExplicitVRBigEndian if start[:2] == b"\0\x08" else uid.ExplicitVRLittleEndian


def _is_explicit(start: bytes) -> bool:
    return start[4:6].isalpha() and start[4:6].isupper()


def _peek(stream: BinaryIO) -> bytes:
    start = stream.read(8)
    stream.seek(-len(start), io.SEEK_CUR)
    return start
