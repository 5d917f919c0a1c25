"""The MLLP listener, with a thread for each connection."""

import math
import socket
import socketserver
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import structlog

from worker.common.listener import GREETING_SECONDS, Listener, peer_address
from worker.common.sockets import listen_on
from worker.common.timeouts import IDLE_SECONDS
from worker.hl7.errors import MessageError
from worker.hl7.framing import BLOCK_BYTES, START, MllpStream
from worker.server.hl7.receiver import AdtReceiver
from worker.settings import Settings
from worker.store.database import Database

MAX_CONNECTIONS = 32
MESSAGE_SECONDS = 10.0
"""The time from a message's first byte to its last."""
ADMITTED_IDLE_SECONDS = 86_400
LINGER_SECONDS = 1
HEADER_BYTES = 2048
POLL_SECONDS = 0.1

log = structlog.get_logger()


class AdtListener(socketserver.ThreadingTCPServer):
    """Accepts connections on the HL7 port, which is bound on construction."""

    socket: Listener

    def __init__(self, settings: Settings, database: Database, tls: ssl.SSLContext | None) -> None:
        self.settings = settings
        self.database = database
        self.tls = tls
        listening = listen_on(settings.host, settings.hl7_port, "Check THYRAD_HL7_PORT and THYRAD_HOST.")
        self.socket = Listener(listening, "hl7", MAX_CONNECTIONS)
        socketserver.BaseServer.__init__(self, self.socket.getsockname(), _ConnectionHandler)

    @contextmanager
    def listening(self) -> Iterator[int]:
        """Serve until the block ends, and yield the port. A sender resends a message that got no answer."""
        threading.Thread(target=self.serve_forever, args=(POLL_SECONDS,), name="hl7").start()
        try:
            yield self.server_address[1]
        finally:
            self.shutdown()
            self.socket.drop_all()
            self.server_close()  # It waits for the connections' threads.

    def service_actions(self) -> None:
        self.socket.expire()

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.exception("task_failed", listener="hl7")


class _ConnectionHandler(socketserver.BaseRequestHandler):
    server: AdtListener
    request: socket.socket

    def handle(self) -> None:
        address = peer_address(self.client_address)
        with suppress(OSError, EOFError):  # The peer has gone, or was idle for too long.
            if self._admit(address):
                self._serve(AdtReceiver(self.server.settings, self.server.database, address))

    def finish(self) -> None:
        self.request.close()

    def _admit(self, address: str) -> bool:
        """Check the peer's address and start TLS. Return whether to go on."""
        server = self.server
        known = any(sender.may_call_from(address) for sender in server.settings.adt_senders)
        if known and not server.tls:
            return True
        self.request.settimeout(GREETING_SECONDS)
        if not self.request.recv(1, socket.MSG_PEEK):  # Only a port check.
            return False
        if not known:
            log.warning("adt_refused", address=address, cause="its address is not in THYRAD_HL7_SENDERS")
            return False
        try:
            if server.tls:
                self.request = server.socket.secure(self.client_address, self.request, server.tls)
        except ssl.SSLError as error:
            log.warning("adt_refused", address=address, cause=f"its TLS handshake failed: {error.reason}")
            return False
        return True

    def _serve(self, receiver: AdtReceiver) -> None:
        stream, listener = MllpStream(self.request), self.server.socket
        # An interface engine connects, and may then have nothing to send for a long time. When the port is
        # full, a connection that has sent nothing yet goes before one from a known sender.
        idle_seconds: float = IDLE_SECONDS
        while True:
            listener.wait_for(self.client_address, idle_seconds)
            stream.wait(idle_seconds)
            try:
                content = _receive(stream)
            except MessageError as error:
                # Where the next message begins is not known, so the connection ends.
                start = stream.pending.removeprefix(START)[:HEADER_BYTES]
                stream.send(receiver.refuse(start, "AR", error), MESSAGE_SECONDS)
                self._discard_input()
                return
            listener.wait_for(self.client_address, math.inf)
            stream.send(receiver.answer(content), MESSAGE_SECONDS)
            if not receiver.admitted:
                return
            idle_seconds = ADMITTED_IDLE_SECONDS

    def _discard_input(self) -> None:
        """Read what the peer still sends, for a moment. Closing on unread input would destroy the answer."""
        self.request.settimeout(LINGER_SECONDS)
        deadline = time.monotonic() + LINGER_SECONDS
        while time.monotonic() < deadline and self.request.recv(BLOCK_BYTES):
            pass


def _receive(stream: MllpStream) -> bytes:
    try:
        return stream.receive(MESSAGE_SECONDS)
    except TimeoutError:
        raise MessageError(f"it did not end within {MESSAGE_SECONDS:g} s") from None
    except EOFError:
        raise MessageError("the connection closed before it ended") from None
