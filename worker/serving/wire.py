"""Two parts of pynetdicom, replaced so that a file goes from the socket to the spool in flat memory.

Its own read 4 KB at a time, believe any length that a PDU claims, and gather each data set in memory or in
the system's temporary folder.
"""

import socket
import time
from collections.abc import Callable
from typing import cast

import structlog
from pynetdicom.association import Association
from pynetdicom.dimse import DIMSEServiceProvider
from pynetdicom.dimse_messages import C_STORE_RQ
from pynetdicom.dsutils import create_file_meta, encode_file_meta
from pynetdicom.pdu_primitives import P_DATA
from pynetdicom.transport import AssociationSocket

from worker.intake.upload import Upload

PDU_BYTES = 1 << 20
LARGEST_PDU_BYTES = 16 << 20
"""Some senders overshoot what they were told."""
COMMAND_BYTES = 64 << 10
PREAMBLE = bytes(128) + b"DICM"

_COMMAND_BIT, _LAST_BIT = 1, 2
_INVALID_PDU = "Evt19"

log = structlog.get_logger()


class BoundedSocket(AssociationSocket):
    def recv(self, nr_bytes: int) -> bytearray:
        """Short if the connection has closed, which is also the answer to a PDU that is too long."""
        if nr_bytes > LARGEST_PDU_BYTES:
            log.warning("association_aborted", cause=f"it sent a PDU of {nr_bytes:,} bytes")
            return bytearray()
        buffer, filled = bytearray(nr_bytes), 0
        with memoryview(buffer) as view:
            while filled < nr_bytes and (count := cast(socket.socket, self.socket).recv_into(view[filled:])):
                filled += count
        del buffer[filled:]
        return buffer


class SpoolingService(DIMSEServiceProvider):
    """Diverts the data set of each C-STORE into an upload. pynetdicom sees an empty one."""

    def __init__(self, association: Association, new_upload: Callable[[], Upload]) -> None:
        super().__init__(association)
        self._new_upload = new_upload
        self._arriving: Upload | None = None
        self._arrived: Upload | None = None
        self._command_bytes = 0
        self.active_at = time.monotonic()

    @property
    def busy(self) -> bool:
        return bool(self._arriving or self._arrived)

    @property
    def arrived(self) -> Upload:
        """The file of the request that is being served. An empty one if the request had none."""
        return self._arrived or self._new_upload()

    def answered(self) -> None:
        self._arrived, self.active_at = None, time.monotonic()

    def abandon(self) -> None:
        for upload in filter(None, (self._arriving, self._arrived)):
            upload.abandon()

    def receive_primitive(self, primitive: P_DATA) -> None:
        for context_id, fragment in primitive.presentation_data_value_list:
            if not (
                self._command(fragment) if fragment[0] & _COMMAND_BIT else self._data(context_id, fragment)
            ):
                log.warning("association_aborted", cause="it broke the message protocol")
                self.dul.event_queue.put(_INVALID_PDU)
                return
            if fragment[0] & (_COMMAND_BIT | _LAST_BIT):
                passed_on = P_DATA()
                kept = fragment if fragment[0] & _COMMAND_BIT else fragment[:1]
                passed_on.presentation_data_value_list.append((context_id, kept))
                super().receive_primitive(passed_on)

    def _command(self, fragment: bytes) -> bool:
        """One operation at a time was negotiated, so that an answer cannot be taken for another file's."""
        total = self._command_bytes + len(fragment)
        self._command_bytes = 0 if fragment[0] & _LAST_BIT else total
        return total <= COMMAND_BYTES and not self.busy and self.msg_queue.empty()

    def _data(self, context_id: int, fragment: bytes) -> bool:
        upload = self._arriving or self._begin(context_id)
        if upload is None:
            return False
        upload.write(memoryview(fragment)[1:])
        if fragment[0] & _LAST_BIT:
            self._arrived, self._arriving = upload, None
        return True

    def _begin(self, context_id: int) -> Upload | None:
        context = next((each for each in self.assoc.accepted_contexts if each.context_id == context_id), None)
        if not isinstance(self.message, C_STORE_RQ) or context is None:
            return None
        command = self.message.command_set
        meta = create_file_meta(
            sop_class_uid=command.AffectedSOPClassUID,
            sop_instance_uid=command.AffectedSOPInstanceUID,
            transfer_syntax=context.transfer_syntax[0],
        )
        self._arriving = self._new_upload()
        self._arriving.write(PREAMBLE + encode_file_meta(meta))
        return self._arriving
