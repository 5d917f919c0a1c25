"""A DICOM file, parsed as far as its pixels."""

import io
from dataclasses import dataclass
from typing import BinaryIO, cast

from pydicom import uid
from pydicom.filereader import data_element_generator
from pydicom.uid import UID_dictionary  # type: ignore[attr-defined]

from pipeline.errors import RefusalError
from pipeline.outcomes import Reason
from pipeline.reading.attributes import Attributes, Element
from pipeline.reading.boundary import refusal_for
from pipeline.reading.streams import Inflated, Metered

PREAMBLE_BYTES = 132
UNDEFINED_LENGTH = 0xFFFFFFFF

_PIXEL_DATA = 0x7FE00010
_LARGEST_VALUE = 32 << 20
"""Larger ones, all of them private, are stepped over."""


@dataclass(frozen=True)
class PixelData:
    offset: int
    length: int
    vr: str | None


@dataclass(frozen=True)
class DicomFile:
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
    """A UID's name, for a message. The value itself is never shown: in a damaged file it may be anything."""
    return UID_dictionary[value][0] if value in UID_dictionary else "not a standard one"


def has_preamble(start: bytes) -> bool:
    return start[128:PREAMBLE_BYTES] == b"DICM"


def is_bare_data_set(start: bytes) -> bool:
    """Without a preamble, a file opens with an early element of group 2 or 8, and a short value."""
    if len(start) < 8 or start[:2] not in (b"\x02\0", b"\x08\0", b"\0\x08"):
        return False
    element = int.from_bytes(start[2:4], "little" if start[0] else "big")
    return element <= 0x18 and (_is_explicit(start) or int.from_bytes(start[4:8], "little") <= 256)


def parse(file: BinaryIO) -> DicomFile:
    if not has_preamble(file.read(PREAMBLE_BYTES)):
        file.seek(0)
    parser = _Parser()
    parser.read_meta(file)
    syntax = Attributes(parser.elements).code("TransferSyntaxUID")
    stream = io.BufferedReader(Inflated(file)) if syntax == uid.DeflatedExplicitVRLittleEndian else file
    syntax = parser.read_data_set(stream, syntax)
    return DicomFile(Attributes(parser.elements), syntax, stream, parser.pixel_data, parser.damage)


class _Parser:
    def __init__(self) -> None:
        self.elements: list[Element] = []
        self.pixel_data: PixelData | None = None
        self.damage: RefusalError | None = None

    def read_meta(self, file: BinaryIO) -> None:
        start = _peek(file)
        if start[:2] == b"\x02\0":
            stream = cast(BinaryIO, Metered(file))
            self.elements += data_element_generator(
                stream, not _is_explicit(start), True, lambda tag, _vr, _length: tag >> 16 != 2
            )

    def read_data_set(self, stream: BinaryIO, syntax: str) -> str:
        """Return the transfer syntax, which is inferred when the file names none."""
        start = _peek(stream)
        if not syntax:
            syntax = uid.ExplicitVRBigEndian if start[:2] == b"\0\x08" else uid.ExplicitVRLittleEndian

        def at_pixels(tag: int, vr: str | None, length: int) -> bool:
            if int(tag) == _PIXEL_DATA:
                self.pixel_data = PixelData(stream.tell(), length, vr)
            return self.pixel_data is not None

        metered = Metered(stream)
        # Some writers name an explicit syntax and write an implicit one, so the bytes decide.
        implicit, little = not _is_explicit(start), syntax != uid.ExplicitVRBigEndian
        try:
            for element in data_element_generator(
                cast(BinaryIO, metered), implicit, little, at_pixels, _LARGEST_VALUE
            ):
                self.elements.append(element)
        except Exception as error:  # noqa: BLE001
            cut_short = RefusalError(Reason.TRUNCATED, "the file ends inside its header")
            self.damage = metered.refusal or (
                cut_short if metered.ended else refusal_for(error, "the header")
            )
        return syntax


def _is_explicit(start: bytes) -> bool:
    return start[4:6].isalpha() and start[4:6].isupper()


def _peek(stream: BinaryIO) -> bytes:
    start = stream.read(8)
    stream.seek(-len(start), io.SEEK_CUR)
    return start
