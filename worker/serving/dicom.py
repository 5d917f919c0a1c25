"""The DICOM listener: C-ECHO and C-STORE."""

import logging
import socket
import socketserver
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import IPv6Address, ip_address
from typing import Any, cast

import structlog
from pydicom import Dataset
from pynetdicom import AE, _config, evt
from pynetdicom.association import Association
from pynetdicom.pdu_primitives import A_ASSOCIATE
from pynetdicom.presentation import build_context
from pynetdicom.transport import RequestHandler, ThreadedAssociationServer

from worker.intake.reception import Reception, Transfer
from worker.intake.routing import Sender
from worker.intake.upload import Status, Upload
from worker.serving import contexts
from worker.serving.access import binding
from worker.serving.timeouts import DRAIN_SECONDS, GREETING_SECONDS, SILENCE_SECONDS
from worker.serving.wire import PDU_BYTES, BoundedSocket, SpoolingService

COMMENT_CHARACTERS = 64
POLL_SECONDS = 0.1
PAUSE_SECONDS = 1
"""While draining, an association that has gone this long without a file is taken to be idle."""
# Result, source and reason of an A-ASSOCIATE-RJ.
UNKNOWN_CALLING_TITLE = 1, 1, 3
UNKNOWN_CALLED_TITLE = 1, 1, 7

log = structlog.get_logger()


class DicomListener(ThreadedAssociationServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, reception: Reception, tls: ssl.SSLContext | None) -> None:
        # pynetdicom's log quotes what peers send. Its standard handlers format it even when nobody listens.
        logging.getLogger("pynetdicom").propagate = False
        _config.LOG_HANDLER_LEVEL = "none"
        self.reception = reception
        self.tls = tls
        self.calls: set[_Call] = set()
        settings = reception.settings
        entity = AE(settings.ae_title)
        entity.maximum_associations = settings.max_associations
        entity.maximum_pdu_size = PDU_BYTES
        entity.acse_timeout, entity.network_timeout = GREETING_SECONDS, SILENCE_SECONDS
        address = str(settings.host), settings.dicom_port
        with binding(settings, "THYRAD_DICOM_PORT", settings.dicom_port):
            super().__init__(
                entity,
                address,
                settings.ae_title,
                [build_context(contexts.VERIFICATION)],
                request_handler=_Call,
            )

    @contextmanager
    def listening(self) -> Iterator[int]:
        """Gives the port. On leaving, senders that are at work get some time to finish."""
        thread = threading.Thread(target=self.serve_forever, args=(POLL_SECONDS,), name="dicom")
        thread.start()
        try:
            yield self.server_address[1]
        finally:
            socketserver.TCPServer.shutdown(self)
            self.server_close()
            deadline = time.monotonic() + DRAIN_SECONDS
            while self.calls:
                for call in self.calls.copy():
                    if call.idle or time.monotonic() > deadline:
                        call.hang_up()
                time.sleep(POLL_SECONDS)

    def service_actions(self) -> None:
        """pynetdicom's forces a full garbage collection, which stalls every sender."""

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.exception("association_failed")


class _Call(RequestHandler):
    """One connection, in a thread that lasts as long as it does."""

    server: DicomListener
    _service: SpoolingService | None = None
    _transfer: Transfer | None = None

    @property
    def idle(self) -> bool:
        service = self._service
        return not service or (not service.busy and time.monotonic() - service.active_at > PAUSE_SECONDS)

    def hang_up(self) -> None:
        with suppress(OSError):
            socket.socket.shutdown(self.request, socket.SHUT_RDWR)  # Beneath any TLS.

    def handle(self) -> None:
        self.server.calls.add(self)
        try:
            if self._greet():
                self._associate()
        finally:
            self.request.close()
            self.server.calls.discard(self)

    def _greet(self) -> bool:
        """A port check, a stranger or a stalled handshake takes no association's place."""
        callers = self.server.reception.settings.callers
        try:
            self.request.settimeout(GREETING_SECONDS)
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            if not self.request.recv(1, socket.MSG_PEEK):
                return False
            if callers and not any(caller.may_call_from(self._address) for caller in callers):
                self._log_rejection("its address is not in THYRAD_DICOM_CALLERS")
                return False
            if self.server.tls:
                self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        except ssl.SSLError as error:
            self._log_rejection(f"its TLS handshake failed: {error.reason}")
            return False
        except OSError:
            return False
        self.request.settimeout(SILENCE_SECONDS)
        return True

    def _associate(self) -> None:
        association = self._create_association()
        cast(Any, association.dul.socket).__class__ = BoundedSocket
        association.dimse = service = self._service = SpoolingService(association, self._new_upload)
        association.bind(evt.EVT_REQUESTED, lambda _: self._requested(association))
        association.bind(evt.EVT_SOP_COMMON, lambda _: contexts.unknown_classes_as_storage(association))
        association.bind(evt.EVT_REJECTED, lambda _: self._log_rejection("THYRAD_MAX_ASSOCIATIONS are open"))
        association.bind(evt.EVT_C_STORE, lambda _: self._store(service))
        association.start()
        association.join()
        self.hang_up()
        association.dul.join()
        service.abandon()
        if self._transfer:
            self._transfer.end()

    def _requested(self, association: Association) -> None:
        """pynetdicom accepts the association if this raises, so it supports nothing until the last line."""
        association.acceptor.supported_contexts = []
        request = cast(A_ASSOCIATE, association.requestor.primitive)
        calling, called = request.calling_ae_title.strip(), request.called_ae_title.strip()
        if rejection := self._objection(calling, called):
            codes, cause = rejection
            self._log_rejection(cause, calling=calling, called=called)
            association.acse.send_reject(*codes)
            association.kill()
            return
        self._transfer = Transfer(self.server.reception, Sender(f"C-STORE from {calling}", calling, called))
        contexts.support_proposals(association)

    def _objection(self, calling: str, called: str) -> tuple[tuple[int, int, int], str] | None:
        settings, routes = self.server.reception.settings, self.server.reception.routes
        if not (callers := settings.callers):
            return None
        if not any(caller.title == calling and caller.may_call_from(self._address) for caller in callers):
            return UNKNOWN_CALLING_TITLE, "its AE title and address are not in THYRAD_DICOM_CALLERS"
        if called != settings.ae_title and not routes.answers_to(called):
            return UNKNOWN_CALLED_TITLE, "it called an AE title other than THYRAD_AE_TITLE"
        return None

    def _new_upload(self) -> Upload:
        return Upload(cast(Transfer, self._transfer))

    def _store(self, service: SpoolingService) -> int | Dataset:
        answer = service.arrived.finish()
        service.answered()
        if answer.status is Status.SUCCESS:
            return int(answer.status)
        failure = Dataset()
        failure.Status, failure.ErrorComment = int(answer.status), answer.comment[:COMMENT_CHARACTERS]
        return failure

    @property
    def _address(self) -> str:
        address = ip_address(self.client_address[0])
        return str((isinstance(address, IPv6Address) and address.ipv4_mapped) or address)

    def _log_rejection(self, cause: str, **titles: str) -> None:
        log.warning("association_rejected", address=self._address, cause=cause, **titles)
