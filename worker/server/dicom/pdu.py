"""PDU framing, PS3.8 section 9.3. PDUs are read as a stream, so memory is flat whatever length they claim."""

import io
import socket
import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

BUFFER_BYTES = 256 << 10
MAX_REQUEST_BYTES = 1 << 20
MAX_COMMAND_BYTES = 64 << 10

_PDU_HEADER = struct.Struct(">BxL")
_FRAGMENT_HEADER = struct.Struct(">LBB")
_COMMAND_BIT, _LAST_BIT = 1, 2


class PduType(IntEnum):
    ASSOCIATE = 1
    ACCEPT = 2
    DATA = 4
    RELEASE = 5
    ABORT = 7


class ProtocolError(Exception):
    """The peer has broken the DICOM protocol. The message quotes nothing that it sent."""


class ReleasedError(Exception):
    """The peer has asked to release the association."""


class _Fragment(NamedTuple):
    size: int
    context_id: int
    is_command: bool
    is_last: bool


def encode_pdu(kind: PduType, body: bytes) -> bytes:
    return _PDU_HEADER.pack(kind, len(body)) + body


class PduStream:
    """Reads and writes the PDUs of one connection, blocking on its socket.

    Reads raise `ConnectionError` once the peer has aborted or gone, and `TimeoutError` if it falls silent.
    """

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._stream = io.BufferedReader(connection.makefile("rb", 0), BUFFER_BYTES)
        self._left_in_pdu = 0

    def close(self) -> None:
        self._stream.close()

    def wait(self) -> None:
        """Block until the peer sends something, or hangs up."""
        self._stream.peek(1)

    def read_request(self) -> bytes:
        """Read the A-ASSOCIATE-RQ, and return its body."""
        kind, length = _PDU_HEADER.unpack(self._read(_PDU_HEADER.size))
        if kind != PduType.ASSOCIATE or length > MAX_REQUEST_BYTES:
            raise ProtocolError("it did not begin with a request to associate; is it using TLS or HTTP?")
        return self._read(length)

    def read_command(self) -> tuple[int, bytes]:
        """Read a command set, and return its presentation context's id and its bytes."""
        command = b""
        while True:
            fragment = self._next_fragment()
            if not fragment.is_command or len(command) + fragment.size > MAX_COMMAND_BYTES:
                raise ProtocolError("it sent something other than a command")
            command += self._read(fragment.size)
            if fragment.is_last:
                return fragment.context_id, command

    def read_data_set(self, context_id: int) -> Iterator[bytes]:
        """Yield the data set in blocks, as they arrive."""
        while True:
            fragment = self._next_fragment()
            if fragment.is_command or fragment.context_id != context_id:
                raise ProtocolError("it interrupted a data set")
            left = fragment.size
            while left:
                if not (block := self._stream.read1(min(left, BUFFER_BYTES))):
                    raise ConnectionAbortedError
                left -= len(block)
                yield block
            if fragment.is_last:
                return

    def send_command(self, context_id: int, command: bytes) -> None:
        """Send a command set in one P-DATA-TF PDU."""
        fragment = _FRAGMENT_HEADER.pack(len(command) + 2, context_id, _COMMAND_BIT | _LAST_BIT) + command
        self.send(encode_pdu(PduType.DATA, fragment))

    def send(self, pdu: bytes) -> None:
        self._connection.sendall(pdu)
        if hasattr(socket, "TCP_QUICKACK"):
            # Most senders leave Nagle's algorithm on, and would wait 40 ms a file for a delayed ACK.
            self._connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, True)

    def _next_fragment(self) -> _Fragment:
        while not self._left_in_pdu:
            kind, length = _PDU_HEADER.unpack(self._read(_PDU_HEADER.size))
            if kind == PduType.RELEASE:
                self._read(4)
                raise ReleasedError
            if kind == PduType.ABORT:
                raise ConnectionAbortedError
            if kind != PduType.DATA:
                raise ProtocolError("it sent an unexpected kind of PDU")
            self._left_in_pdu = length
        length, context_id, control = _FRAGMENT_HEADER.unpack(self._read(_FRAGMENT_HEADER.size))
        self._left_in_pdu -= length + 4
        if length < 2 or self._left_in_pdu < 0:
            raise ProtocolError("a fragment does not fit its PDU")
        return _Fragment(length - 2, context_id, bool(control & _COMMAND_BIT), bool(control & _LAST_BIT))

    def _read(self, size: int) -> bytes:
        if len(content := self._stream.read(size)) < size:
            raise ConnectionAbortedError
        return content
