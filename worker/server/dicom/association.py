"""Decodes A-ASSOCIATE-RQ and encodes A-ASSOCIATE-AC, PS3.8 sections 9.3.2 and 9.3.3.

Only what decides the answer is read. Every other item is skipped, known or not, as section 9.3.1 requires.
pynetdicom's decoder validates them all, and so turns away senders that other archives accept.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

from pydicom.config import IGNORE
from pydicom.uid import UID

from worker.server.dicom.messages import IMPLEMENTATION_NAME, IMPLEMENTATION_UID
from worker.server.dicom.pdu import PduType, ProtocolError, encode_pdu

APPLICATION_CONTEXT = UID("1.2.840.10008.3.1.1.1")
MAX_PDU_BYTES = 1 << 20
MAX_UID_CHARACTERS = 64
PROTOCOL_VERSION = 1

_FIXED_FIELDS = struct.Struct(">H2x16s16s32x")
_ITEM_HEADER = struct.Struct(">BxH")
_CONTEXT_HEADER = struct.Struct(">BxBx")


class _Item(IntEnum):
    APPLICATION_CONTEXT = 0x10
    PROPOSED_CONTEXT = 0x20
    ANSWERED_CONTEXT = 0x21
    ABSTRACT_SYNTAX = 0x30
    TRANSFER_SYNTAX = 0x40
    USER_INFORMATION = 0x50
    MAXIMUM_LENGTH = 0x51
    IMPLEMENTATION_UID = 0x52
    IMPLEMENTATION_NAME = 0x55


class PresentationContext(NamedTuple):
    """A proposed presentation context."""

    id: int
    sop_class: UID | None
    syntaxes: list[UID]


class ContextResult(NamedTuple):
    """The answer to one presentation context: a result code, and the chosen transfer syntax."""

    context: PresentationContext
    result: int
    syntax: UID


@dataclass(frozen=True)
class AssociationRequest:
    """The parts of an A-ASSOCIATE-RQ that decide the answer."""

    title_fields: tuple[bytes, bytes]
    """The called and calling AE titles, as received. The answer repeats them."""
    application_context: UID | None
    contexts: list[PresentationContext]

    @classmethod
    def decode(cls, body: bytes) -> Self:
        """Decode the body of the PDU, or raise ProtocolError."""
        try:
            _, called, calling = _FIXED_FIELDS.unpack_from(body)
            items = _decode_items(body, _FIXED_FIELDS.size)
            contexts = list(map(_decode_context, items[_Item.PROPOSED_CONTEXT]))
        except struct.error:
            raise ProtocolError("its request to associate cannot be read") from None
        return cls((called, calling), next(map(_uid, items[_Item.APPLICATION_CONTEXT]), None), contexts)

    @property
    def called(self) -> str:
        return _text(self.title_fields[0])

    @property
    def calling(self) -> str:
        return _text(self.title_fields[1])

    def acceptance(self, results: Iterable[ContextResult]) -> bytes:
        """Encode the A-ASSOCIATE-AC PDU."""
        parts = [
            _FIXED_FIELDS.pack(PROTOCOL_VERSION, *self.title_fields),
            _encode_item(_Item.APPLICATION_CONTEXT, APPLICATION_CONTEXT.encode()),
        ]
        for context, result, syntax in results:
            chosen = _encode_item(_Item.TRANSFER_SYNTAX, syntax.encode())
            parts.append(
                _encode_item(_Item.ANSWERED_CONTEXT, _CONTEXT_HEADER.pack(context.id, result) + chosen)
            )
        user_information = (
            _encode_item(_Item.MAXIMUM_LENGTH, MAX_PDU_BYTES.to_bytes(4))
            + _encode_item(_Item.IMPLEMENTATION_UID, IMPLEMENTATION_UID.encode())
            + _encode_item(_Item.IMPLEMENTATION_NAME, IMPLEMENTATION_NAME.encode())
        )
        return encode_pdu(
            PduType.ACCEPT, b"".join([*parts, _encode_item(_Item.USER_INFORMATION, user_information)])
        )


def _decode_context(content: bytes) -> PresentationContext:
    context_id, _ = _CONTEXT_HEADER.unpack_from(content)
    items = _decode_items(content, _CONTEXT_HEADER.size)
    sop_class = next(map(_uid, items[_Item.ABSTRACT_SYNTAX]), None)
    return PresentationContext(
        context_id, sop_class, list(filter(None, map(_uid, items[_Item.TRANSFER_SYNTAX])))
    )


def _decode_items(content: bytes, offset: int) -> Mapping[int, list[bytes]]:
    """Return the items' values by type, with an empty list for a type that is absent."""
    items: dict[int, list[bytes]] = defaultdict(list)
    while offset < len(content):
        kind, length = _ITEM_HEADER.unpack_from(content, offset)
        items[kind] += struct.unpack_from(f"{length}s", content, offset + _ITEM_HEADER.size)
        offset += _ITEM_HEADER.size + length
    return items


def _encode_item(kind: _Item, value: bytes) -> bytes:
    return _ITEM_HEADER.pack(kind, len(value)) + value


def _uid(value: bytes) -> UID:
    return UID(_text(value)[:MAX_UID_CHARACTERS], IGNORE)


def _text(value: bytes) -> str:
    """Decode a field as printable ASCII, fit for logs. Some senders pad with NUL, followed by old bytes."""
    text = value.partition(b"\0")[0].decode("latin-1").strip(" ")
    return "".join(character if " " <= character <= "~" else "?" for character in text)
