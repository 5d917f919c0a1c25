"""Lenient access to the attributes of a data set.

pydicom finds the elements; their values are converted here, on demand. Its own conversion takes most of
the time of a read, and raises or warns over faults that real scanners commit every day.
"""

import io
import math
import struct
from collections.abc import Iterable
from typing import BinaryIO, TypeAlias, cast

from pydicom.charset import convert_encodings, decode_bytes
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.filereader import read_sequence
from pydicom.valuerep import TEXT_VR_DELIMS

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom import limits
from pipeline.dicom.refusals import refusal_for
from pipeline.dicom.streams import LimitedReader

Element: TypeAlias = RawDataElement | DataElement

_BINARY_FORMATS = {"US": "H", "SS": "h", "UL": "L", "SL": "l", "FL": "f", "FD": "d", "US or SS": "H"}
_TEXT_BYTES = 4096
_EMPTY_ITEM = struct.pack("<HHL", 0xFFFE, 0xE000, 0)
_NAME_DELIMITERS = {ord("^"), ord("=")}


class Attributes:
    """Attributes by keyword. One that is absent, empty or malformed reads as empty."""

    def __init__(self, elements: Iterable[Element], character_sets: list[str] | None = None) -> None:
        self._elements = {int(element.tag): element for element in elements}
        self._terms = character_sets

    def raw(self, keyword: str) -> bytes:
        element = self._elements.get(keyword_dict[keyword])
        if isinstance(element, RawDataElement) and element.value and len(element.value) == element.length:
            return element.value
        return b""

    def codes(self, keyword: str) -> list[str]:
        """The values of an attribute that is always ASCII: a code, a date, a number or a UID."""
        value = self.raw(keyword)[:_TEXT_BYTES].decode("latin-1")
        return [part.strip(" \0") for part in value.split("\\")] if value else []

    def code(self, keyword: str) -> str:
        return next(iter(self.codes(keyword)), "")

    def text(self, keyword: str) -> str:
        value = self.raw(keyword)[:_TEXT_BYTES]
        if value.isascii() and b"\x1b" not in value:
            return value.decode("ascii").strip(" \0")
        delimiters = _NAME_DELIMITERS if dictionary_VR(keyword) == "PN" else TEXT_VR_DELIMS
        return self._decode(value, delimiters).strip(" \0")

    def numbers(self, keyword: str) -> tuple[float, ...]:
        value = self.raw(keyword)[:_TEXT_BYTES]
        if not value:
            return ()
        element = cast(RawDataElement, self._elements[keyword_dict[keyword]])
        vr = dictionary_VR(keyword) if element.VR in (None, "UN") else element.VR
        try:
            if code := _BINARY_FORMATS.get(vr or ""):
                order = "<" if element.is_little_endian else ">"
                numbers = tuple(number for (number,) in struct.iter_unpack(order + code, value))
            else:
                numbers = tuple(map(float, self.codes(keyword)))
        except (struct.error, ValueError):
            return ()
        return numbers if all(map(math.isfinite, numbers)) else ()

    def number(self, keyword: str, default: float = 0) -> float:
        return next(iter(self.numbers(keyword)), default)

    def integer(self, keyword: str, default: int = 0) -> int:
        return int(self.number(keyword, default))

    def length(self, keyword: str) -> int:
        """Return the bytes that a value declares; 0 if it is absent, or a sequence of undefined length."""
        element = self._elements.get(keyword_dict[keyword])
        return element.length if isinstance(element, RawDataElement) else 0

    def items(self, keyword: str) -> list["Attributes"]:
        """Return the items of a sequence, as far as they can be read."""
        try:
            return self._items(keyword, limits.HEADER_READS)[0]
        except Exception:  # noqa: BLE001 - no sequence is worth losing the image for.
            return []

    def checked_items(self, keyword: str) -> list["Attributes"]:
        """Return the items of a sequence, or raise if it is damaged."""
        items, whole = self._items(keyword, limits.REPORT_READS)
        if not whole:
            raise RefusalError(Reason.TRUNCATED, f"its {keyword} ends early")
        return items

    def _items(self, keyword: str, max_reads: int) -> tuple[list["Attributes"], bool]:
        """Return the items of a sequence, and whether all its bytes were there."""
        element = self._elements.get(keyword_dict[keyword])
        if isinstance(element, DataElement):
            sequence, whole = element.value, True
        elif element is not None and (value := self.raw(keyword)):
            unknown = element.VR == "UN"  # Its content is implicit little endian, whatever the file's syntax.
            reader = LimitedReader(io.BytesIO(value), len(value), max_reads)
            implicit, little = element.is_implicit_VR or unknown, element.is_little_endian or unknown
            try:
                sequence = read_sequence(cast(BinaryIO, reader), implicit, little, len(value), "latin-1")
            except Exception as error:  # noqa: BLE001 - pydicom raises many kinds.
                raise reader.refusal or refusal_for(error, f"its {keyword}") from None
            whole = not reader.ended or value.endswith(_EMPTY_ITEM)  # pydicom peeks into each item.
        else:
            return [], not self.length(keyword)
        return [Attributes(item.values(), self._character_sets()) for item in sequence], whole

    def _character_sets(self) -> list[str]:
        if self._terms is None:
            self._terms = self.codes("SpecificCharacterSet")
        return self._terms

    def _decode(self, value: bytes, delimiters: set[int]) -> str:
        try:
            if any(terms := self._character_sets()):
                return decode_bytes(value, convert_encodings(terms), delimiters)
            return value.decode("utf-8")  # Undeclared, but other text is hardly ever valid UTF-8.
        except (LookupError, ValueError):
            return value.decode("latin-1")
