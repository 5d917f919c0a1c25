"""Works through the outbox: makes each delivery's objects, sends them, and records what became of them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import structlog

from worker.common.errors import (
    DeliveryError,
    OutageError,
    ProcessDiedError,
    UndeliverableError,
    UnreachableError,
)
from worker.common.periodic import repeating
from worker.common.processes import IsolatedProcess
from worker.delivery import leases
from worker.delivery.leases import NOTE, Delivery, Spooled
from worker.delivery.needed_objects import Contents, read_contents
from worker.delivery.render_process import Order, make_and_spool
from worker.delivery.transport import Store, transport_to
from worker.settings.delivery import Address
from worker.settings.settings import Settings
from worker.store.database import Database
from worker.store.destination import (
    HEARTBEAT_SECONDS,
    confirm_destination,
    forget_destination,
    leave_destination,
    record_destination,
)
from worker.store.restores import count_signed_report, notice_restore
from worker.store.site_spool import open_site_spool

DELIVERIES_PER_ROUND = 8
POLL_SECONDS = 0.25
PAUSE_SECONDS = 1
LONGEST_WAIT = 60
"""In multiples of the first."""
UNDELIVERABLE_ATTEMPTS = 3

log = structlog.get_logger()


@contextmanager
def delivering(settings: Settings, database: Database) -> Iterator[None]:
    """Deliver in the background, if there is a destination. On leaving, the object in flight is finished."""
    if (address := settings.destination_address) is None:
        forget_destination(database)
        with repeating("destination", partial(forget_destination, database), HEARTBEAT_SECONDS):
            yield
        return
    with IsolatedProcess() as sidecar:
        courier = OutboxSender(settings, database, address, lambda order: sidecar.call(make_and_spool, order))
        thread = threading.Thread(target=courier.run, name="courier")
        thread.start()
        try:
            with repeating("destination", courier.heartbeat, HEARTBEAT_SECONDS):
                yield
        finally:
            courier.stopping.set()
            thread.join()
            with suppress(OutageError), database.writing() as connection:
                leave_destination(connection)


@dataclass
class DeliveryAttempt:
    """One attempt at a delivery."""

    delivery: Delivery
    unsent: list[Spooled] = field(default_factory=list)
    errors: list[DeliveryError] = field(default_factory=list)
    contents: Contents | None = None
    packed: bool = False
    transient: list[str] = field(default_factory=list)
    """The digests of objects that were made in the spool's reserve, and that go again after this attempt."""


class OutboxSender:
    def __init__(
        self, settings: Settings, database: Database, address: Address, make: Callable[[Order], Spooled]
    ) -> None:
        self.stopping = threading.Event()
        self._settings = settings
        self._database = database
        self._address = str(address)
        self._make = make
        self._connect = transport_to(address, settings)
        self._spool = open_site_spool(settings, database)
        self._lease_seconds = settings.lease_seconds + settings.delivery_timeout_seconds
        notice_restore(database)
        with database.writing() as connection:
            record_destination(connection, self._address, settings.delivery_mode)

    def heartbeat(self) -> None:
        with self._database.writing() as connection:
            confirm_destination(connection, self._address, self._settings.delivery_mode)

    def run(self) -> None:
        log.info("delivery_started", destination=self._address, mode=self._settings.delivery_mode)
        wait, paused = 0.0, False
        while not self.stopping.wait(wait):
            try:
                wait, paused = 0 if self.run_once() else POLL_SECONDS, False
            except OutageError as error:
                if not paused:
                    log.warning("delivery_paused", cause=str(error))
                wait, paused = PAUSE_SECONDS, True
            except Exception:  # Or intake would go on with no one to deliver.
                log.exception("task_failed")
                wait = PAUSE_SECONDS

    def run_once(self) -> int:
        """Attempt a few deliveries over one connection, and return how many. An outage costs them nothing."""
        with self._database.writing() as connection:
            parcels = list(
                map(DeliveryAttempt, leases.claim(connection, DELIVERIES_PER_ROUND, self._lease_seconds))
            )
        try:
            for parcel in parcels:
                with self._isolated(parcel):
                    self._pack(parcel)
            if sendable := [parcel for parcel in parcels if parcel.unsent]:
                self._send_all(sendable)
        finally:
            if transient := [digest for parcel in parcels for digest in parcel.transient]:
                with suppress(OutageError):
                    self._spool.remove(transient)
            for parcel in parcels:
                self._settle(parcel)
        return len(parcels)

    @staticmethod
    @contextmanager
    def _isolated(parcel: DeliveryAttempt) -> Iterator[None]:
        """One object's fault stops neither its study's other objects nor another study's."""
        try:
            yield
        except (OutageError, UnreachableError):
            raise
        except DeliveryError as error:
            parcel.errors.append(error)
        except ProcessDiedError:
            parcel.errors.append(UndeliverableError("the process that made an object crashed or hung"))
        except Exception as error:
            log.exception("task_failed", delivery=parcel.delivery.id)
            parcel.errors.append(UndeliverableError(f"an error in thyrad ({type(error).__name__})"))

    def _pack(self, parcel: DeliveryAttempt) -> None:
        self._spool.require()
        with self._database.reading() as connection:
            parcel.contents = contents = read_contents(connection, parcel.delivery, self._address)
            known = leases.objects_of(connection, parcel.delivery)
        for number in contents.numbers:
            if number in known and ((kept := known[number]) is None or self._spool.has(kept.digest)):
                parcel.unsent += [kept] if kept else []
                continue
            if not self._may_go(parcel):
                return
            with self._isolated(parcel):
                if not self._add_object(parcel, contents, number):
                    return
        if contents.subject and contents.subject.signature:
            count_signed_report(self._database)
        parcel.packed = True

    def _add_object(self, parcel: DeliveryAttempt, contents: Contents, number: int) -> bool:
        """Make an object, and return False if the lease is lost."""
        made = self._make(Order(contents, number, self._settings))
        # Pausing would never end: retention frees a study's images only once its report has gone.
        if self._spool.free_megabytes() < self._settings.min_free_mb:
            parcel.transient.append(made.digest)
        listed = contents.rejection.objects if contents.rejection and number == NOTE else ()
        with self._database.writing() as connection:
            content, rejected = contents.key_images.get(number), [each.sop_uid for each in listed]
            if kept := leases.keep_object(connection, parcel.delivery, made, content, rejected):
                parcel.unsent.append(made)
        return kept

    def _send_all(self, parcels: list[DeliveryAttempt]) -> None:
        """No connection fails them all. A broken one may be its object's doing, so the rest go back."""
        blamed = parcels
        try:
            with self._connect() as store:
                for parcel in parcels:
                    blamed = [parcel]
                    self._send(parcel, store)
        except UnreachableError as error:
            for parcel in blamed:
                parcel.errors.append(error)

    def _send(self, parcel: DeliveryAttempt, store: Store) -> None:
        for spooled in list(parcel.unsent):
            tidying = spooled.number == NOTE and bool(parcel.contents and parcel.contents.subject)
            if (tidying and parcel.errors) or not self._may_go(parcel):
                return
            with self._isolated(parcel):
                try:
                    with self._spool.file(spooled.digest) as path:
                        store(path, spooled.sop_uid)
                except DeliveryError as error:
                    # Many a PACS takes no rejection note, and the new report names the old one anyway.
                    if not tidying or isinstance(error, UnreachableError):
                        raise
                    log.info("rejection_note_refused", delivery=parcel.delivery.id, cause=str(error))
                else:
                    with self._database.writing() as connection:
                        leases.note_stored(connection, parcel.delivery, spooled, self._address)
                parcel.unsent.remove(spooled)

    def _may_go(self, parcel: DeliveryAttempt) -> bool:
        if self.stopping.is_set():
            return False
        with self._database.writing() as connection:
            return leases.renew(connection, parcel.delivery, self._lease_seconds)

    def _settle(self, parcel: DeliveryAttempt) -> None:
        delivery = parcel.delivery
        ids = {"study": delivery.study_id, "delivery": delivery.id}
        with self._database.writing() as connection:
            if parcel.errors:
                cause, wait = str(parcel.errors[0]), self._next_wait(parcel)
                if not leases.fail(connection, delivery, cause, wait):
                    return
                if wait is None:
                    log.error("delivery_failed", **ids, cause=cause)
                else:
                    log.warning("delivery_postponed", **ids, cause=cause, seconds=wait)
            elif parcel.unsent or not parcel.packed:
                leases.put_back(connection, delivery)
            elif not (parcel.contents and parcel.contents.numbers):  # Nothing that it recalls had arrived.
                leases.withdraw(connection, delivery)
            elif leases.finish(connection, delivery):
                log.info("report_delivered" if parcel.contents.subject else "rejection_note_delivered", **ids)

    def _next_wait(self, parcel: DeliveryAttempt) -> float | None:
        """None once the attempts are spent."""
        failures, attempts = parcel.delivery.failures, self._settings.delivery_attempts
        if all(isinstance(error, UndeliverableError) for error in parcel.errors):
            attempts = min(attempts, UNDELIVERABLE_ATTEMPTS)
        if failures + 1 >= attempts:
            return None
        return self._settings.delivery_retry_seconds * min(1 << failures, LONGEST_WAIT)
