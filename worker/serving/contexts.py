"""Which presentation contexts are accepted, and in which transfer syntax."""

from collections.abc import Sequence

from pydicom import uid
from pydicom.uid import UID
from pynetdicom.association import Association
from pynetdicom.pdu_primitives import SOPClassCommonExtendedNegotiation
from pynetdicom.presentation import build_context
from pynetdicom.service_class import StorageServiceClass
from pynetdicom.sop_class import uid_to_service_class

from pipeline.reading.syntaxes import TRANSFER_SYNTAXES, VIDEO_SYNTAXES

VERIFICATION = UID("1.2.840.10008.1.1")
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


def is_storage(sop_class: UID) -> bool:
    """Retired and private classes too: a router that forwards whole studies must not fail on one object."""
    known = uid_to_service_class(sop_class) is StorageServiceClass
    return known or sop_class.startswith(STORAGE_ROOT) or sop_class.is_private


def choose_syntax(offered: Sequence[UID]) -> UID | None:
    """The sender's first choice, unless that could make it throw detail away."""
    usable = [syntax for syntax in offered if syntax in TRANSFER_SYNTAXES]
    return min(usable, key=lambda syntax: syntax in LOSSY_SYNTAXES, default=None)


def support_proposals(association: Association) -> None:
    """pynetdicom ranks a class's syntaxes once for all its contexts, so each is narrowed to one first."""
    supported: dict[UID, list[UID]] = {VERIFICATION: []}
    for context in association.requestor.requested_contexts:
        sop_class = context.abstract_syntax
        if sop_class and (sop_class == VERIFICATION or is_storage(sop_class)):
            syntaxes = supported.setdefault(sop_class, [])
            if syntax := choose_syntax(context.transfer_syntax):
                context.transfer_syntax = [syntax]
                syntaxes.append(syntax)
    association.acceptor.supported_contexts = [
        build_context(sop_class, list(dict.fromkeys(syntaxes or [uid.ImplicitVRLittleEndian])))
        for sop_class, syntaxes in supported.items()
    ]


def unknown_classes_as_storage(association: Association) -> dict[UID, SOPClassCommonExtendedNegotiation]:
    """Without this pynetdicom accepts a retired or private class, and then aborts its C-STORE."""
    items = {}
    for context in association.acceptor.supported_contexts:
        sop_class = context.abstract_syntax
        if (
            sop_class
            and sop_class != VERIFICATION
            and uid_to_service_class(sop_class) is not StorageServiceClass
        ):
            item = items[sop_class] = SOPClassCommonExtendedNegotiation()
            item.sop_class_uid, item.service_class_uid = sop_class, UID(StorageServiceClass.uid)
    return items
