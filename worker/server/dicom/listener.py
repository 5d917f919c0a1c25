"""The DICOM listener: C-ECHO and C-STORE, with a thread for each connection."""

import math
import socket
import socketserver
import ssl
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from ipaddress import ip_address
from typing import Any

import structlog
from pynetdicom.pdu import A_ABORT_RQ, A_RELEASE_RP

from worker.common.listener import GREETING_SECONDS, Listener, hang_up
from worker.common.sockets import listen_on
from worker.common.timeouts import DRAIN_SECONDS, IDLE_SECONDS, SILENCE_SECONDS
from worker.intake.context import IntakeContext, Transfer
from worker.intake.from_network import Answer, Status, Upload
from worker.intake.routing import Sender
from worker.server.dicom.messages import C_ECHO, C_STORE, Command
from worker.server.dicom.negotiation import Proposal, Rejection
from worker.server.dicom.pdu import ProtocolError, ReleasedError, Wire

POLL_SECONDS = 0.1
PAUSE_SECONDS = 1
"""While draining, an association that has gone this long without a file is taken to be idle."""
SERVICE_PROVIDER = 2
MAX_GREETINGS = 64
"""Connections that have not yet asked to associate."""

log = structlog.get_logger()


class DicomListener(socketserver.ThreadingTCPServer):
    daemon_threads = True
    socket: Listener

    def __init__(self, reception: IntakeContext, tls: ssl.SSLContext | None) -> None:
        settings = reception.settings
        self.reception = reception
        self.tls = tls
        self.calls: set[_Call] = set()
        self.places = threading.Semaphore(settings.max_associations)
        listening = listen_on(settings.host, settings.dicom_port, "Check THYRAD_DICOM_PORT and THYRAD_HOST.")
        self.socket = Listener(listening, "dicom", settings.max_associations + MAX_GREETINGS)
        socketserver.BaseServer.__init__(self, self.socket.getsockname(), _Call)

    @contextmanager
    def listening(self) -> Iterator[int]:
        """Gives the port. On leaving, senders that are at work get some time to finish."""
        threading.Thread(target=self.serve_forever, args=(POLL_SECONDS,), name="dicom").start()
        try:
            yield self.server_address[1]
        finally:
            self.shutdown()
            self.server_close()
            deadline = time.monotonic() + DRAIN_SECONDS
            while self.calls:
                for call in self.calls.copy():
                    if call.idle_seconds > PAUSE_SECONDS or time.monotonic() > deadline:
                        hang_up(call.request)
                time.sleep(POLL_SECONDS)

    def service_actions(self) -> None:
        self.socket.expire()

    def take_place(self) -> bool:
        """Count one more association. With no place left, one that has long been idle gives up its own."""
        if self.places.acquire(blocking=False):
            return True
        associated = (call for call in self.calls.copy() if call.calling is not None)
        idlest = max(associated, key=lambda call: call.idle_seconds, default=None)
        if idlest is None or idlest.idle_seconds < SILENCE_SECONDS:
            return False
        idlest.log_closing("it was idle, and another caller needed its place")
        hang_up(idlest.request)
        return self.places.acquire(timeout=PAUSE_SECONDS)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.exception("association_failed")


class _Call(socketserver.BaseRequestHandler):
    server: DicomListener
    request: socket.socket

    def setup(self) -> None:
        address = ip_address(self.client_address[0])
        self._address = str(getattr(address, "ipv4_mapped", None) or address)
        self._idle_since: float | None = time.monotonic()
        self.calling: str | None = None
        """Set once it is associated."""
        self.server.calls.add(self)

    def finish(self) -> None:
        self.request.close()
        self.server.calls.discard(self)

    @property
    def idle_seconds(self) -> float:
        since = self._idle_since
        return 0 if since is None else time.monotonic() - since

    def log_closing(self, cause: str) -> None:
        log.warning("association_closed", address=self._address, calling=self.calling, cause=cause)

    def handle(self) -> None:
        with suppress(OSError):  # The peer has gone or fallen silent. A file in hand has said so.
            if self._greet():
                with closing(Wire(self.request)) as wire:
                    self._converse(wire)

    def _greet(self) -> bool:
        """A port check, a stranger or a stalled handshake takes no association's place."""
        self.request.settimeout(GREETING_SECONDS)
        if not self.request.recv(1, socket.MSG_PEEK):
            return False
        callers = self.server.reception.settings.callers
        if callers and not any(caller.may_call_from(self._address) for caller in callers):
            self._log_rejection("its address is not in THYRAD_DICOM_CALLERS")
            return False
        try:
            if self.server.tls:
                secured = self.server.tls.wrap_socket(self.request, True, do_handshake_on_connect=False)
                self.request = secured
                self.server.socket.replace(self.client_address, secured)
                secured.do_handshake()
        except ssl.SSLError as error:
            self._log_rejection(f"its TLS handshake failed: {error.reason}")
            return False
        return True

    def _converse(self, wire: Wire) -> None:
        try:
            self._associate(wire, Proposal(wire.read_request()))
        except ReleasedError:
            wire.send(A_RELEASE_RP().encode())
        except (ProtocolError, TimeoutError) as error:
            if isinstance(error, ProtocolError):
                log.warning("association_aborted", address=self._address, cause=str(error))
            else:
                self.log_closing(f"it sent nothing for {self.request.gettimeout():g} s")
            abort = A_ABORT_RQ()
            abort.source, abort.reason_diagnostic = SERVICE_PROVIDER, 0
            wire.send(abort.encode())

    def _associate(self, wire: Wire, proposal: Proposal) -> None:
        reception, calling, called = self.server.reception, proposal.calling, proposal.called
        rejection = proposal.rejection(self._address, reception.settings, reception.routes)
        if rejection or not self.server.take_place():
            rejection = rejection or Rejection.BUSY
            # In what is not DICOM, the titles' place may hold anything, such as a patient's name.
            titles = {} if rejection is Rejection.NOT_DICOM else {"calling": calling, "called": called}
            self._log_rejection(rejection.cause, **titles)
            wire.send(rejection.encode())
            return
        transfer = Transfer(reception, Sender(f"C-STORE from {calling}", calling, called))
        try:
            self.calling = calling
            self.server.socket.wait_for(self.client_address, math.inf)
            _keep_alive(self.request)
            if undecodable := proposal.undecodable:
                log.warning("transfer_syntax_refused", calling=calling, syntaxes=undecodable)
            wire.send(proposal.acceptance())
            syntaxes = proposal.syntaxes
            while True:
                self.request.settimeout(IDLE_SECONDS)
                wire.wait()
                self.request.settimeout(SILENCE_SECONDS)
                self._serve(wire, transfer, syntaxes)
        finally:
            transfer.end()
            self.server.places.release()

    def _serve(self, wire: Wire, transfer: Transfer, syntaxes: Mapping[int, str]) -> None:
        context_id, encoded = wire.read_command()
        command = Command.decode(encoded)
        if context_id not in syntaxes:
            raise ProtocolError("it used a presentation context that was not accepted")
        if command.field == C_ECHO:
            wire.send_command(context_id, command.response(Status.SUCCESS))
        elif command.field == C_STORE and command.has_data_set:
            self._idle_since = None
            answer = _store(
                transfer, command.file_header(syntaxes[context_id]), wire.read_data_set(context_id)
            )
            wire.send_command(context_id, command.response(answer.status, answer.comment))
            self._idle_since = time.monotonic()
        else:
            raise ProtocolError("it asked for something other than C-ECHO or C-STORE")

    def _log_rejection(self, cause: str, **titles: str) -> None:
        log.warning("association_rejected", address=self._address, cause=cause, **titles)


def _keep_alive(connection: socket.socket) -> None:
    """So that a firewall remembers an idle association, and a scanner that was switched off is noticed."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    if hasattr(socket, "TCP_KEEPIDLE"):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, math.ceil(SILENCE_SECONDS))


def _store(transfer: Transfer, file_header: bytes, blocks: Iterator[bytes]) -> Answer:
    upload = Upload(transfer)
    try:
        upload.write(file_header)
        for block in blocks:
            upload.write(block)
        return upload.finish()
    finally:
        upload.abandon()
