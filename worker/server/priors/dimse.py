"""Finds and retrieves studies by C-FIND and C-MOVE, in the Study Root model."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from pydicom import Dataset
from pydicom.multival import MultiValue
from pydicom.uid import UID
from pynetdicom import AE, evt
from pynetdicom.association import Association

from worker.common.errors import FetchError, SourceUnreachableError
from worker.delivery.cstore import tune_socket
from worker.intake.context import IntakeContext
from worker.server.priors.source import RETURN_KEYS, ListedStudy, OnProgress, check_match_count
from worker.settings import Settings
from worker.settings.delivery import Address

FIND, MOVE = UID("1.2.840.10008.5.1.4.1.2.2.1"), UID("1.2.840.10008.5.1.4.1.2.2.2")
SUCCESS, UNKNOWN_DESTINATION = 0x0000, 0xA801
PENDING = {0xFF00, 0xFF01}
MAX_CONNECT_SECONDS = 10


class DimseSource:
    """A PACS that answers C-FIND, and sends what C-MOVE asks for to thyrad's DICOM listener."""

    def __init__(self, address: Address, settings: Settings, tls: ssl.SSLContext | None) -> None:
        self._address, self._tls = address, tls
        self._destination = settings.priors_ae_title
        self._seconds = settings.priors_timeout_seconds
        self._entity = entity = AE(settings.ae_title)
        entity.connection_timeout = entity.acse_timeout = min(self._seconds, MAX_CONNECT_SECONDS)
        entity.dimse_timeout, entity.network_timeout = self._seconds, None
        for model in (FIND, MOVE):
            entity.add_requested_context(model)

    def find(self, matching: dict[str, str]) -> list[ListedStudy]:
        query = _query(dict.fromkeys(RETURN_KEYS, "") | matching)
        listed = []
        with self._associated() as association:
            for status, match in association.send_c_find(query, FIND):
                if _is_pending(status, "C-FIND") and match is not None:
                    listed.append(ListedStudy.of(partial(_values, match)))
                    check_match_count(len(listed))
        return listed

    def retrieve(self, study_uid: str, context: IntakeContext, on_progress: OnProgress) -> None:
        query = _query({"StudyInstanceUID": study_uid})
        with self._associated() as association:
            for status, _ in association.send_c_move(query, self._destination, MOVE):
                if status.get("Status") == UNKNOWN_DESTINATION:
                    raise FetchError(f"the PACS does not know the destination {self._destination}")
                if _is_pending(status, f"C-MOVE to {self._destination}"):
                    on_progress()
                elif status.get("NumberOfFailedSuboperations"):
                    raise FetchError("the PACS could not send some of the study's objects")

    def interrupt(self) -> None:
        self._entity.shutdown()

    @contextmanager
    def _associated(self) -> Iterator[Association]:
        address = self._address
        try:
            association = self._entity.associate(
                address.host,
                address.port,
                ae_title=address.title,
                tls_args=(self._tls, address.host) if self._tls else None,
                evt_handlers=[(evt.EVT_CONN_OPEN, partial(tune_socket, self._seconds))],
            )
        except OSError as error:
            raise SourceUnreachableError(f"no connection: {error.strerror}") from None
        try:
            if association.is_rejected:
                raise SourceUnreachableError("the PACS rejected the association")
            if association.rejected_contexts:
                raise FetchError("the PACS does not offer both C-FIND and C-MOVE in the Study Root model")
            if not association.is_established:
                raise SourceUnreachableError("no association: the PACS is down or silent, or TLS failed")
            yield association
        except BaseException:
            if association.is_established:
                association.abort()
            raise
        association.release()


def _query(keys: dict[str, str]) -> Dataset:
    query = Dataset()
    if not all(value.isascii() for value in keys.values()):
        query.SpecificCharacterSet = "ISO_IR 192"
    query.QueryRetrieveLevel = "STUDY"
    for keyword, value in keys.items():
        setattr(query, keyword, value)
    return query


def _is_pending(status: Dataset, service: str) -> bool:
    """Return whether more responses follow. Raise for any final status but success."""
    if "Status" not in status:
        raise SourceUnreachableError(f"the PACS gave {service} no status: it timed out or broke off")
    if status.Status not in {SUCCESS, *PENDING}:
        raise FetchError(f"the PACS answered {service} with status {status.Status:04X}")
    return status.Status in PENDING


def _values(match: Dataset, keyword: str) -> list[str]:
    value = match.get(keyword)
    return [str(part) for part in (value if isinstance(value, MultiValue) else [value]) if part is not None]
