"""Renders one object in a child process.

A decoder may crash or hang, and highdicom would keep the GIL from intake.
"""

import warnings
from typing import NamedTuple, cast

from pipeline.core.errors import ThyradError
from worker.common.errors import UndeliverableError
from worker.common.processes import die_after
from worker.delivery.leases import NOTE, SpooledObject
from worker.delivery.needed_objects import DeliveryContents, RejectionNoteData
from worker.delivery.report_data import ReportData
from worker.settings import Settings
from worker.store.spool import open_spool

RENDER_SECONDS = 60


class RenderRequest(NamedTuple):
    """Asks for object `number` of a delivery."""

    contents: DeliveryContents
    number: int
    settings: Settings


def render_and_spool(request: RenderRequest) -> SpooledObject:
    """Render an object, and store it durably in the spool."""
    # Only the child process pays for importing highdicom.
    from worker.delivery.documents import render_object  # noqa: PLC0415
    from worker.delivery.rejection_notes import render_rejection_note  # noqa: PLC0415

    spool, contents = open_spool(request.settings), request.contents
    die_after(RENDER_SECONDS)
    try:
        with warnings.catch_warnings(action="ignore"):  # pydicom's warnings quote patient details.
            if request.number == NOTE:
                sop_uid, content = render_rejection_note(
                    cast(RejectionNoteData, contents.rejection),
                    contents.filing,
                    spool,
                    request.settings.timezone,
                )
            else:
                data = cast(ReportData, contents.report)
                sop_uid, content = render_object(
                    data, request.number, spool, contents.filing, request.settings.timezone
                )
    except ThyradError:
        raise
    except Exception as error:  # noqa: BLE001 - its message may quote them too; the outbox must go on.
        raise UndeliverableError(f"an object could not be made ({type(error).__name__})") from None
    finally:
        die_after(None)
    with spool.receive([content]) as incoming:
        spooled = SpooledObject(request.number, sop_uid, incoming.digest)
    spool.sync([spooled.digest])
    return spooled
