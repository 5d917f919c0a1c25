"""The DICOM listener: C-ECHO and C-STORE, with a thread for each connection."""

import math
import socket
import socketserver
import ssl
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any

import structlog
from pynetdicom.pdu import A_ABORT_RQ, A_RELEASE_RP

from worker.common.listener import GREETING_SECONDS, Listener, hang_up, peer_address
from worker.common.sockets import listen_on
from worker.common.timeouts import DRAIN_SECONDS, IDLE_SECONDS, SILENCE_SECONDS
from worker.intake.context import IntakeContext, Transfer
from worker.intake.from_network import StoreResult, StoreStatus, Upload
from worker.intake.routing import Sender
from worker.server.dicom.messages import C_ECHO, C_STORE, Command
from worker.server.dicom.negotiation import AssociationRejection, Negotiation
from worker.server.dicom.pdu import PduStream, ProtocolError, ReleasedError

POLL_SECONDS = 0.1
PAUSE_SECONDS = 1
"""While draining, an association that has gone this long without a file is taken to be idle."""
SERVICE_PROVIDER = 2
MAX_PENDING_CONNECTIONS = 64
"""The limit on connections that have not yet asked to associate."""

log = structlog.get_logger()


class DicomListener(socketserver.ThreadingTCPServer):
    """Accepts connections on the DICOM port, which is bound on construction."""

    daemon_threads = True
    socket: Listener

    def __init__(self, intake: IntakeContext, tls: ssl.SSLContext | None) -> None:
        settings = intake.settings
        self.intake = intake
        self.tls = tls
        self.connections: set[_ConnectionHandler] = set()
        self.slots = threading.Semaphore(settings.max_associations)
        listening = listen_on(settings.host, settings.dicom_port, "Check THYRAD_DICOM_PORT and THYRAD_HOST.")
        self.socket = Listener(listening, "dicom", settings.max_associations + MAX_PENDING_CONNECTIONS)
        socketserver.BaseServer.__init__(self, self.socket.getsockname(), _ConnectionHandler)

    @contextmanager
    def listening(self) -> Iterator[int]:
        """Serve until the block ends, and yield the port. On exit, active senders get time to finish."""
        threading.Thread(target=self.serve_forever, args=(POLL_SECONDS,), name="dicom").start()
        try:
            yield self.server_address[1]
        finally:
            self.shutdown()
            self.server_close()
            deadline = time.monotonic() + DRAIN_SECONDS
            while self.connections:
                for connection in self.connections.copy():
                    if connection.idle_seconds > PAUSE_SECONDS or time.monotonic() > deadline:
                        hang_up(connection.request)
                time.sleep(POLL_SECONDS)

    def service_actions(self) -> None:
        self.socket.expire()

    def acquire_slot(self) -> bool:
        """Take an association slot. If none is free, close an association that has long been idle."""
        if self.slots.acquire(blocking=False):
            return True
        associated = (connection for connection in self.connections.copy() if connection.calling is not None)
        idlest = max(associated, key=lambda connection: connection.idle_seconds, default=None)
        if idlest is None or idlest.idle_seconds < SILENCE_SECONDS:
            return False
        idlest.log_closing("it was idle, and another caller needed its place")
        hang_up(idlest.request)
        return self.slots.acquire(timeout=PAUSE_SECONDS)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.exception("association_failed")


class _ConnectionHandler(socketserver.BaseRequestHandler):
    server: DicomListener
    request: socket.socket

    def setup(self) -> None:
        self._address = peer_address(self.client_address)
        self._idle_since: float | None = time.monotonic()
        self.calling: str | None = None
        """The calling AE title, once the association is accepted."""
        self.server.connections.add(self)

    def finish(self) -> None:
        self.request.close()
        self.server.connections.discard(self)

    @property
    def idle_seconds(self) -> float:
        since = self._idle_since
        return 0 if since is None else time.monotonic() - since

    def log_closing(self, cause: str) -> None:
        log.warning("association_closed", address=self._address, calling=self.calling, cause=cause)

    def handle(self) -> None:
        with suppress(OSError):  # The peer has gone or timed out. An interrupted file has logged that.
            if self._handshake():
                with closing(PduStream(self.request)) as stream:
                    self._run_protocol(stream)

    def _handshake(self) -> bool:
        """Check the caller's address and start TLS. Return whether to go on.

        This comes first, so that a port check, an unknown caller or a stalled handshake takes no association
        slot.
        """
        self.request.settimeout(GREETING_SECONDS)
        if not self.request.recv(1, socket.MSG_PEEK):
            return False
        callers = self.server.intake.settings.callers
        if callers and not any(caller.may_call_from(self._address) for caller in callers):
            self._log_rejection("its address is not in THYRAD_DICOM_CALLERS")
            return False
        try:
            if self.server.tls:
                self.request = self.server.socket.secure(self.client_address, self.request, self.server.tls)
        except ssl.SSLError as error:
            self._log_rejection(f"its TLS handshake failed: {error.reason}")
            return False
        return True

    def _run_protocol(self, stream: PduStream) -> None:
        try:
            self._associate(stream, Negotiation(stream.read_request()))
        except ReleasedError:
            stream.send(A_RELEASE_RP().encode())
        except (ProtocolError, TimeoutError) as error:
            if isinstance(error, ProtocolError):
                log.warning("association_aborted", address=self._address, cause=str(error))
            else:
                self.log_closing(f"it sent nothing for {self.request.gettimeout():g} s")
            abort = A_ABORT_RQ()
            abort.source, abort.reason_diagnostic = SERVICE_PROVIDER, 0
            stream.send(abort.encode())

    def _associate(self, stream: PduStream, negotiation: Negotiation) -> None:
        intake, calling, called = self.server.intake, negotiation.calling, negotiation.called
        rejection = negotiation.rejection(self._address, intake.settings, intake.routes)
        if rejection or not self.server.acquire_slot():
            rejection = rejection or AssociationRejection.BUSY
            # In another protocol, the title fields may hold anything, such as a patient's name.
            titles = (
                {} if rejection is AssociationRejection.NOT_DICOM else {"calling": calling, "called": called}
            )
            self._log_rejection(rejection.cause, **titles)
            stream.send(rejection.encode())
            return
        sender = Sender(f"C-STORE from {calling}", calling, called)
        transfer = Transfer(intake, sender, brings_priors=intake.settings.is_priors_title(called))
        try:
            self.calling = calling
            self.server.socket.wait_for(self.client_address, math.inf)
            _keep_alive(self.request)
            if undecodable := negotiation.undecodable:
                log.warning("transfer_syntax_refused", calling=calling, syntaxes=undecodable)
            stream.send(negotiation.acceptance())
            syntaxes = negotiation.syntaxes
            while True:
                self.request.settimeout(IDLE_SECONDS)
                stream.wait()
                self.request.settimeout(SILENCE_SECONDS)
                self._serve_request(stream, transfer, syntaxes)
        finally:
            transfer.end()
            self.server.slots.release()

    def _serve_request(self, stream: PduStream, transfer: Transfer, syntaxes: Mapping[int, str]) -> None:
        context_id, encoded = stream.read_command()
        command = Command.decode(encoded)
        if context_id not in syntaxes:
            raise ProtocolError("it used a presentation context that was not accepted")
        if command.field == C_ECHO:
            stream.send_command(context_id, command.response(StoreStatus.SUCCESS))
        elif command.field == C_STORE and command.has_data_set:
            self._idle_since = None
            result = _store(
                transfer, command.file_header(syntaxes[context_id]), stream.read_data_set(context_id)
            )
            stream.send_command(context_id, command.response(result.status, result.comment))
            self._idle_since = time.monotonic()
        else:
            raise ProtocolError("it asked for something other than C-ECHO or C-STORE")

    def _log_rejection(self, cause: str, **titles: str) -> None:
        log.warning("association_rejected", address=self._address, cause=cause, **titles)


def _keep_alive(connection: socket.socket) -> None:
    """Switch on TCP keep-alive, so that firewalls keep an idle association and a dead peer is noticed."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    if hasattr(socket, "TCP_KEEPIDLE"):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, math.ceil(SILENCE_SECONDS))


def _store(transfer: Transfer, file_header: bytes, blocks: Iterator[bytes]) -> StoreResult:
    upload = Upload(transfer)
    try:
        upload.write(file_header)
        for block in blocks:
            upload.write(block)
        return upload.finish()
    finally:
        upload.abandon()
