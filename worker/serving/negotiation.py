"""Answers a request to associate: who may call, which SOP classes, and in which transfer syntax."""

from collections.abc import Sequence
from enum import Enum
from typing import cast

from pydicom import uid
from pydicom.uid import UID
from pynetdicom.pdu import A_ASSOCIATE_AC, A_ASSOCIATE_RJ, A_ASSOCIATE_RQ
from pynetdicom.pdu_primitives import (
    A_ASSOCIATE,
    ImplementationClassUIDNotification,
    ImplementationVersionNameNotification,
    MaximumLengthNotification,
)
from pynetdicom.presentation import PresentationContext
from pynetdicom.service_class import StorageServiceClass
from pynetdicom.sop_class import uid_to_service_class

from pipeline.reading.dicom import standard_name
from pipeline.reading.syntaxes import TRANSFER_SYNTAXES, VIDEO_SYNTAXES
from worker.intake.routing import Routes
from worker.serving.messages import IMPLEMENTATION_NAME, IMPLEMENTATION_UID
from worker.serving.wire import ProtocolError
from worker.settings import Settings

PDU_BYTES = 1 << 20
APPLICATION_CONTEXT = UID("1.2.840.10008.3.1.1.1")
VERIFICATION = "1.2.840.10008.1.1"
STORAGE_ROOT = "1.2.840.10008.5.1.4.1.1."
LOSSY_SYNTAXES = VIDEO_SYNTAXES | {
    uid.JPEGBaseline8Bit,
    uid.JPEGExtended12Bit,
    uid.JPEGLSNearLossless,
    uid.JPEG2000,
    uid.HTJ2K,
    UID("1.2.840.10008.1.2.4.111"),  # JPEG XL, recompressed from JPEG or lossy.
    UID("1.2.840.10008.1.2.4.112"),
}

_ACCEPTED, _CLASS_NOT_SUPPORTED, _SYNTAXES_NOT_SUPPORTED = 0, 3, 4


class Rejection(Enum):
    """The result, source and reason of an A-ASSOCIATE-RJ, and the cause to log."""

    NOT_DICOM = 1, 1, 2, "it named another application context"
    UNKNOWN_CALLER = 1, 1, 3, "its AE title and address are not in THYRAD_DICOM_CALLERS"
    UNKNOWN_TITLE = 1, 1, 7, "it called an AE title other than THYRAD_AE_TITLE"
    BUSY = 2, 3, 2, "THYRAD_MAX_ASSOCIATIONS are open"

    @property
    def cause(self) -> str:
        return self.value[3]

    def encode(self) -> bytes:
        pdu = A_ASSOCIATE_RJ()
        pdu.result, pdu.source, pdu.reason_diagnostic = self.value[:3]
        return pdu.encode()


class Proposal:
    def __init__(self, encoded: bytes) -> None:
        try:
            pdu = A_ASSOCIATE_RQ()
            pdu.decode(encoded)
            self._request = pdu.to_primitive()
            self._contexts = list(map(_decide, self._request.presentation_context_definition_list))
        except Exception:  # noqa: BLE001 - pynetdicom raises many kinds, and may quote the bytes.
            raise ProtocolError("its request to associate cannot be read") from None
        self.calling = self._request.calling_ae_title.strip()
        self.called = self._request.called_ae_title.strip()

    @property
    def syntaxes(self) -> dict[int, UID]:
        """By the id of each accepted context."""
        accepted = (context for context in self._contexts if context.result == _ACCEPTED)
        return {cast(int, context.context_id): context.transfer_syntax[0] for context in accepted}

    @property
    def undecodable(self) -> list[str]:
        """The standard transfer syntaxes of storage classes for which nothing else was offered."""
        served = {context.abstract_syntax for context in self._contexts if context.result == _ACCEPTED}
        refused = (
            context.transfer_syntax[0]
            for context in self._contexts
            if context.result == _SYNTAXES_NOT_SUPPORTED and context.abstract_syntax not in served
        )
        return sorted(set(map(standard_name, refused)))

    def rejection(self, address: str, settings: Settings, routes: Routes) -> Rejection | None:
        """With no allow-list, which only loopback may have, any titles will do."""
        if self._request.application_context_name != APPLICATION_CONTEXT:
            return Rejection.NOT_DICOM
        if not (callers := settings.callers):
            return None
        if not any(caller.title == self.calling and caller.may_call_from(address) for caller in callers):
            return Rejection.UNKNOWN_CALLER
        if self.called != settings.ae_title and not routes.answers_to(self.called):
            return Rejection.UNKNOWN_TITLE
        return None

    def acceptance(self) -> bytes:
        length = MaximumLengthNotification()
        length.maximum_length_received = PDU_BYTES
        implementation = ImplementationClassUIDNotification()
        implementation.implementation_class_uid = UID(IMPLEMENTATION_UID)
        name = ImplementationVersionNameNotification()
        name.implementation_version_name = IMPLEMENTATION_NAME
        answer = A_ASSOCIATE()
        answer.application_context_name = APPLICATION_CONTEXT
        answer.calling_ae_title = self._request.calling_ae_title
        answer.called_ae_title = self._request.called_ae_title
        answer.presentation_context_definition_results_list = self._contexts
        answer.user_information = [length, implementation, name]
        return A_ASSOCIATE_AC(answer).encode()


def _decide(context: PresentationContext) -> PresentationContext:
    syntax = _choose_syntax(context.transfer_syntax)
    if not context.abstract_syntax or not _is_served(context.abstract_syntax):
        context.result = _CLASS_NOT_SUPPORTED
    else:
        context.result = _ACCEPTED if syntax else _SYNTAXES_NOT_SUPPORTED
    context.transfer_syntax = [syntax or next(iter(context.transfer_syntax), uid.ImplicitVRLittleEndian)]
    return context


def _is_served(sop_class: UID) -> bool:
    """Retired and private classes too: a router that forwards whole studies must not fail on one object."""
    if sop_class == VERIFICATION or sop_class.startswith(STORAGE_ROOT) or sop_class.is_private:
        return True
    return uid_to_service_class(sop_class) is StorageServiceClass


def _choose_syntax(offered: Sequence[UID]) -> UID | None:
    """The sender's first choice, unless that could make it throw detail away."""
    usable = [syntax for syntax in offered if syntax in TRANSFER_SYNTAXES]
    return min(usable, key=lambda syntax: syntax in LOSSY_SYNTAXES, default=None)
