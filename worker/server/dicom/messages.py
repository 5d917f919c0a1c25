"""The C-ECHO and C-STORE command sets, PS3.7 section 9.3, and the file header that a C-STORE implies."""

import io
import struct
from dataclasses import dataclass
from typing import Self

from pydicom.filereader import data_element_generator

from worker.server.dicom.pdu import ProtocolError

C_STORE, C_ECHO = 0x0001, 0x0030
IMPLEMENTATION_UID = "2.25.337102206949530675728152469973147283343"
IMPLEMENTATION_NAME = "THYRAD"

_SOP_CLASS, _FIELD, _MESSAGE_ID, _ANSWERED_ID = 0x0002, 0x0100, 0x0110, 0x0120
_DATA_SET_TYPE, _STATUS, _ERROR_COMMENT, _SOP_INSTANCE = 0x0800, 0x0900, 0x0902, 0x1000
_NO_DATA_SET = 0x0101
_RESPONSE_BIT = 0x8000
_VALUE_BYTES = 64
"""The maximum length of a UID or a comment."""


@dataclass(frozen=True)
class Command:
    """The command set of a DIMSE request."""

    field: int
    message_id: int
    sop_class: bytes
    sop_instance: bytes
    has_data_set: bool

    @classmethod
    def decode(cls, encoded: bytes) -> Self:
        """Decode a command set, or raise ProtocolError."""
        try:
            elements = data_element_generator(io.BytesIO(encoded), True, True)
            values = {int(element.tag): bytes(element.value or b"") for element in elements}
            numbers = values[_FIELD] + values[_MESSAGE_ID] + values[_DATA_SET_TYPE]
            field, message_id, data_set_type = struct.unpack("<3H", numbers)
        except Exception:  # noqa: BLE001 - pydicom raises many kinds, and may quote the bytes.
            raise ProtocolError("it sent a command that cannot be read") from None
        sop_class, sop_instance = (
            values.get(tag, b"").rstrip(b"\0 ")[:_VALUE_BYTES] for tag in (_SOP_CLASS, _SOP_INSTANCE)
        )
        return cls(field, message_id, sop_class, sop_instance, data_set_type != _NO_DATA_SET)

    def response(self, status: int, comment: str = "") -> bytes:
        """Encode the command set of the response."""
        values = {
            _SOP_CLASS: _even(self.sop_class),
            _FIELD: _short(self.field | _RESPONSE_BIT),
            _ANSWERED_ID: _short(self.message_id),
            _DATA_SET_TYPE: _short(_NO_DATA_SET),
            _STATUS: _short(status),
            _ERROR_COMMENT: _even(comment.encode("ascii", "replace")[:_VALUE_BYTES], b" "),
            _SOP_INSTANCE: _even(self.sop_instance),
        }
        body = b"".join(
            struct.pack("<HHL", 0, tag, len(value)) + value for tag, value in values.items() if value
        )
        return struct.pack("<HHLL", 0, 0, 4, len(body)) + body

    def file_header(self, transfer_syntax: str) -> bytes:
        """Encode the preamble and file meta information that turn the data set into a DICOM file.

        They name neither the sender nor the time, so that a resend is the same file, byte for byte.
        """
        uids = {
            0x02: self.sop_class,
            0x03: self.sop_instance,
            0x10: transfer_syntax.encode(),
            0x12: IMPLEMENTATION_UID.encode(),
        }
        body = struct.pack("<HH2s2xL2s", 2, 1, b"OB", 2, b"\0\1")
        for element, uid in uids.items():
            body += struct.pack("<HH2sH", 2, element, b"UI", len(_even(uid))) + _even(uid)
        return bytes(128) + b"DICM" + struct.pack("<HH2sHL", 2, 0, b"UL", 4, len(body)) + body


def _short(number: int) -> bytes:
    return number.to_bytes(2, "little")


def _even(value: bytes, padding: bytes = b"\0") -> bytes:
    return value + padding * (len(value) % 2)
