"""Sends objects by DICOM C-STORE."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from pydicom import dcmread, uid
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from worker.common.errors import UndeliverableError, UnreachableError
from worker.delivery.compression import decompress
from worker.delivery.statuses import SendFile, check_status
from worker.settings.delivery import Address

SOP_CLASSES = (uid.ComprehensiveSRStorage, uid.SecondaryCaptureImageStorage)
TRANSFER_SYNTAXES = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)


@contextmanager
def association(
    address: Address, calling_title: str, tls: ssl.SSLContext | None, seconds: float
) -> Iterator[SendFile]:
    """Open an association, and yield a function that sends one file over it."""
    with _associated(address, calling_title, tls, seconds) as opened:
        yield partial(_store, opened)


def probe(address: Address, calling_title: str, tls: ssl.SSLContext | None, seconds: float) -> None:
    """Raise DeliveryError unless the destination accepts reports and key images. Nothing is stored."""
    with _associated(address, calling_title, tls, seconds) as opened:
        for sop_class in SOP_CLASSES:
            _require_accepted(opened, sop_class)


@contextmanager
def _associated(
    address: Address, calling_title: str, tls: ssl.SSLContext | None, seconds: float
) -> Iterator[Association]:
    entity = AE(calling_title)
    entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = seconds
    entity.network_timeout = None  # It would count the time between two objects.
    # With Verification, a destination that takes neither class still associates, and so can be told apart.
    for sop_class in (*SOP_CLASSES, uid.KeyObjectSelectionDocumentStorage, Verification):
        entity.add_requested_context(sop_class, list(TRANSFER_SYNTAXES))
    entity.add_requested_context(uid.SecondaryCaptureImageStorage, uid.JPEGBaseline8Bit)
    try:
        opened = entity.associate(
            address.host,
            address.port,
            ae_title=address.title,
            tls_args=(tls, address.host) if tls else None,
            evt_handlers=[(evt.EVT_CONN_OPEN, partial(tune_socket, seconds))],
        )
    except OSError as error:
        raise UnreachableError(f"no connection: {error.strerror}") from None
    if not opened.is_established:
        raise UnreachableError(_failure_cause(opened, encrypted=tls is not None))
    try:
        yield opened
    finally:
        opened.release()


def tune_socket(seconds: float, event: evt.Event) -> None:
    """Switch off Nagle's algorithm (40 ms an object), and time out on a peer that stops reading."""
    if (transport := event.assoc.dul.socket) and transport.socket:
        transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        transport.socket.settimeout(seconds)


def _failure_cause(opened: Association, *, encrypted: bool) -> str:
    if opened.is_rejected and (answer := opened.acceptor.primitive):
        return f"the destination rejected the association: {answer.reason_str.lower()}"
    if opened.rejected_contexts:
        return "the destination accepts neither reports nor secondary captures"
    return f"no association: the destination is down or silent{', or TLS failed' if encrypted else ''}"


def _require_accepted(opened: Association, sop_class: uid.UID) -> None:
    if not any(context.abstract_syntax == sop_class for context in opened.accepted_contexts):
        raise UndeliverableError(f"the destination does not accept {sop_class.name}")


def _store(opened: Association, path: Path, _sop_uid: str) -> None:
    dataset = dcmread(path)
    _require_accepted(opened, dataset.SOPClassUID)
    accepted = {context.transfer_syntax[0] for context in opened.accepted_contexts}
    if dataset.file_meta.TransferSyntaxUID == uid.JPEGBaseline8Bit and uid.JPEGBaseline8Bit not in accepted:
        decompress(dataset)
    try:
        answer = opened.send_c_store(dataset)
    except RuntimeError:
        raise UnreachableError("the destination ended the association") from None
    if "Status" not in answer:
        raise UnreachableError("the destination gave no status: it timed out or ended the association")
    check_status(answer.Status)
