"""Association negotiation: who may call, with which SOP classes, and in which transfer syntax."""

from collections.abc import Sequence
from enum import Enum

from pydicom import uid
from pydicom.uid import UID
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.service_class import StorageServiceClass
from pynetdicom.sop_class import uid_to_service_class

from pipeline.dicom.dataset import standard_name
from pipeline.dicom.syntaxes import TRANSFER_SYNTAXES, VIDEO_SYNTAXES
from worker.intake.routing import Routes
from worker.server.dicom.association import (
    APPLICATION_CONTEXT,
    AssociationRequest,
    ContextResult,
    PresentationContext,
)
from worker.settings import Settings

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


class AssociationRejection(Enum):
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


class Negotiation:
    """Decodes an A-ASSOCIATE-RQ, and decides the answer."""

    def __init__(self, encoded: bytes) -> None:
        self._request = AssociationRequest.decode(encoded)
        self._results = list(map(_decide, self._request.contexts))
        self.calling, self.called = self._request.calling, self._request.called

    @property
    def syntaxes(self) -> dict[int, UID]:
        """The chosen transfer syntax, by the id of each accepted presentation context."""
        return {context.id: syntax for context, result, syntax in self._results if result == _ACCEPTED}

    @property
    def undecodable(self) -> list[str]:
        """The names of unsupported transfer syntaxes, for storage classes that were offered in no other."""
        served = {context.sop_class for context, result, _ in self._results if result == _ACCEPTED}
        names = set()
        for context, result, syntax in self._results:
            if result == _SYNTAXES_NOT_SUPPORTED and context.syntaxes and context.sop_class not in served:
                names.add(standard_name(syntax))
        return sorted(names)

    def rejection(self, address: str, settings: Settings, routes: Routes) -> AssociationRejection | None:
        """Return why the association is rejected, or None.

        With no allow-list, which is possible only on loopback, any AE titles are accepted.
        """
        if self._request.application_context != APPLICATION_CONTEXT:
            return AssociationRejection.NOT_DICOM
        if not (callers := settings.callers):
            return None
        if not any(caller.title == self.calling and caller.may_call_from(address) for caller in callers):
            return AssociationRejection.UNKNOWN_CALLER
        is_ours = self.called == settings.ae_title or settings.is_priors_title(self.called)
        if not is_ours and not routes.answers_to(self.called):
            return AssociationRejection.UNKNOWN_TITLE
        return None

    def acceptance(self) -> bytes:
        """Encode the A-ASSOCIATE-AC PDU."""
        return self._request.acceptance(self._results)


def _decide(context: PresentationContext) -> ContextResult:
    syntax = _choose_syntax(context.syntaxes)
    if not context.sop_class or not _is_served(context.sop_class):
        result = _CLASS_NOT_SUPPORTED
    else:
        result = _ACCEPTED if syntax else _SYNTAXES_NOT_SUPPORTED
    return ContextResult(context, result, syntax or next(iter(context.syntaxes), uid.ImplicitVRLittleEndian))


def _is_served(sop_class: UID) -> bool:
    """Return whether a SOP class is accepted.

    Retired and private storage classes are, so that a router that forwards whole studies never fails on one
    object.
    """
    if sop_class == VERIFICATION or sop_class.startswith(STORAGE_ROOT) or sop_class.is_private:
        return True
    return uid_to_service_class(sop_class) is StorageServiceClass


def _choose_syntax(offered: Sequence[UID]) -> UID | None:
    """Choose the first supported lossless transfer syntax, or failing that the first supported lossy one."""
    usable = [syntax for syntax in offered if syntax in TRANSFER_SYNTAXES]
    return min(usable, key=lambda syntax: syntax in LOSSY_SYNTAXES, default=None)
