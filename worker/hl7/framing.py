"""MLLP, which frames HL7 messages on a TCP connection."""

import socket
import time

from worker.hl7.errors import MessageError

START, END = b"\x0b", b"\x1c\r"
MAX_MESSAGE_BYTES = 1 << 18
"""For a message that is received. An ADT message or an acknowledgement has a few thousand."""
BLOCK_BYTES = 1 << 16


class MllpStream:
    """Sends and receives whole messages on a connection."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self.pending = b""
        """The bytes that have been received and not yet returned."""

    def send(self, content: bytes, seconds: float) -> None:
        self._connection.settimeout(seconds)
        self._connection.sendall(START + content + END)

    def wait(self, seconds: float) -> None:
        """Wait until a message begins. Raise as `receive` does."""
        deadline = time.monotonic() + seconds
        while not (begun := self.pending.lstrip(b"\r\n")):
            self.pending = b""
            self._read(deadline)
        self.pending = begun

    def receive(self, seconds: float) -> bytes:
        """Return the next message, which must arrive whole within `seconds`, however slowly it is sent.

        Raise TimeoutError, EOFError if the peer closes the connection, or MessageError for a bad frame.
        """
        deadline = time.monotonic() + seconds
        self.wait(seconds)
        if not self.pending.startswith(START):
            raise MessageError("it does not begin with MLLP's start byte")
        while (end := self.pending.find(END)) < 0 and len(self.pending) <= MAX_MESSAGE_BYTES:
            self._read(deadline)
        if not 0 < end <= MAX_MESSAGE_BYTES:
            raise MessageError(f"it is larger than {MAX_MESSAGE_BYTES >> 10} KiB")
        content = self.pending[1:end]
        if START in content:
            raise MessageError("another message began before it ended")
        self.pending = self.pending[end + len(END) :]
        return content

    def _read(self, deadline: float) -> None:
        if (seconds := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._connection.settimeout(seconds)
        if not (block := self._connection.recv(BLOCK_BYTES)):
            raise EOFError
        self.pending += block
