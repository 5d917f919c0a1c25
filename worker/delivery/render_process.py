"""Runs in a child process: a decoder may crash or hang, and highdicom would keep the GIL from intake."""

import warnings
from typing import NamedTuple, cast

from pipeline.core.errors import ThyradError
from worker.common.errors import UndeliverableError
from worker.common.processes import die_after
from worker.delivery.leases import NOTE, Spooled
from worker.delivery.needed_objects import Contents, Rejection
from worker.delivery.report_data import Subject
from worker.settings.settings import Settings
from worker.store.spool import open_spool

MAKING_SECONDS = 60


class Order(NamedTuple):
    contents: Contents
    number: int
    settings: Settings


def make_and_spool(order: Order) -> Spooled:
    from worker.delivery.documents import make_object
    from worker.delivery.rejection_notes import make_note

    spool, contents = open_spool(order.settings), order.contents
    die_after(MAKING_SECONDS)
    try:
        with warnings.catch_warnings(action="ignore"):  # pydicom's quote the values that they are about.
            if order.number == NOTE:
                sop_uid, content = make_note(cast(Rejection, contents.rejection), contents.filing, spool)
            else:
                subject = cast(Subject, contents.subject)
                sop_uid, content = make_object(subject, order.number, spool, contents.filing)
    except ThyradError:
        raise
    except Exception as error:  # noqa: BLE001 - so may a message, and no study may stop the outbox.
        raise UndeliverableError(f"an object could not be made ({type(error).__name__})") from None
    finally:
        die_after(None)
    with spool.receive([content]) as incoming:
        made = Spooled(order.number, sop_uid, incoming.digest)
    spool.settle([made.digest])
    return made
