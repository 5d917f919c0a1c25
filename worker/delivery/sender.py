"""Works through the outbox: renders each delivery's objects, sends them, and records the outcome."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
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
from worker.delivery.leases import NOTE, Delivery, SpooledObject
from worker.delivery.needed_messages import load_message_contents
from worker.delivery.needed_objects import DeliveryContents, load_contents
from worker.delivery.oru import render_message
from worker.delivery.render_process import RenderRequest, render_and_spool
from worker.delivery.statuses import SendFile
from worker.delivery.transport import connector_for
from worker.settings import Settings
from worker.settings.delivery import Address, Channel
from worker.store.database import Database
from worker.store.destination import (
    HEARTBEAT_SECONDS,
    confirm_destination,
    forget_destination,
    leave_destination,
    record_destination,
)
from worker.store.restores import count_signed_report, detect_restore
from worker.store.site_spool import open_site_spool

DELIVERIES_PER_ROUND = {Channel.PACS: 8, Channel.RIS: 1}
"""Each round has one connection, and many a RIS closes it after each message."""
POLL_SECONDS = 0.25
PAUSE_SECONDS = 1
MAX_BACKOFF_FACTOR = 60
"""The longest wait between attempts, as a multiple of the first wait."""
UNDELIVERABLE_ATTEMPTS = 3

log = structlog.get_logger()


@contextmanager
def delivering(settings: Settings, database: Database) -> Iterator[None]:
    """Deliver in the background to each destination that is set. On exit, the object being sent is finished.

    Each destination has its own thread, so that one which is down or slow never delays the other.
    """
    addresses = {Channel.PACS: settings.destination_address, Channel.RIS: settings.ris_address}
    with ExitStack() as stack:
        senders = []
        for channel, address in addresses.items():
            if address is None:
                forget = partial(forget_destination, database, channel)
                forget()
                stack.enter_context(repeating("destination", forget, HEARTBEAT_SECONDS))
            elif channel is Channel.RIS:
                senders.append(OutboxSender(settings, database, address, render_message))
            else:
                render = partial(stack.enter_context(IsolatedProcess()).call, render_and_spool)
                senders.append(OutboxSender(settings, database, address, render))
        for sender in senders:
            stack.enter_context(sender.running())
        for sender in senders:  # So that both stop at once.
            stack.callback(sender.stopping.set)
        yield


@dataclass
class DeliveryAttempt:
    """One attempt at a delivery."""

    delivery: Delivery
    unsent: list[SpooledObject] = field(default_factory=list)
    errors: list[DeliveryError] = field(default_factory=list)
    contents: DeliveryContents | None = None
    prepared: bool = False
    transient: list[str] = field(default_factory=list)
    """The digests of objects rendered while the spool was nearly full. They are removed afterwards."""


class OutboxSender:
    """Sends the outbox's deliveries to one destination."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        address: Address,
        render: Callable[[RenderRequest], SpooledObject],
    ) -> None:
        self.stopping = threading.Event()
        self._settings = settings
        self._database = database
        self._address = str(address)
        self._channel = address.channel
        self._render = render
        self._connect = connector_for(address, settings)
        self._spool = open_site_spool(settings, database)
        self._lease_seconds = settings.lease_seconds + settings.delivery_timeout_seconds
        detect_restore(database)
        with database.writing() as connection:
            record_destination(connection, self._channel, self._address, settings.delivery_mode)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Deliver in a thread until the block ends."""
        thread = threading.Thread(target=self.run, name="outbox")
        thread.start()
        try:
            with repeating("destination", self.heartbeat, HEARTBEAT_SECONDS):
                yield
        finally:
            self.stopping.set()
            thread.join()
            with suppress(OutageError), self._database.writing() as connection:
                leave_destination(connection, self._channel)

    def heartbeat(self) -> None:
        """Record that a process is still delivering to this destination."""
        with self._database.writing() as connection:
            confirm_destination(connection, self._channel, self._address, self._settings.delivery_mode)

    def run(self) -> None:
        """Deliver until `stopping` is set."""
        log.info("delivery_started", destination=self._address, mode=self._settings.delivery_mode)
        wait, paused = 0.0, False
        while not self.stopping.wait(wait):
            try:
                wait = 0 if self.run_once() else POLL_SECONDS
                paused = False
            except OutageError as error:
                if not paused:
                    log.warning("delivery_paused", cause=str(error))
                wait, paused = PAUSE_SECONDS, True
            except Exception:  # If this thread ended, intake would go on and nothing would be delivered.
                log.exception("task_failed")
                wait = PAUSE_SECONDS

    def run_once(self) -> int:
        """Attempt a few deliveries over one connection, and return how many.

        An outage of the database or the spool does not count as a failed attempt.
        """
        with self._database.writing() as connection:
            limit = DELIVERIES_PER_ROUND[self._channel]
            claimed = leases.claim(connection, self._channel, limit, self._lease_seconds)
        attempts = [DeliveryAttempt(delivery) for delivery in claimed]
        try:
            for attempt in attempts:
                with self._collecting_errors(attempt):
                    self._prepare(attempt)
            if sendable := [attempt for attempt in attempts if attempt.unsent]:
                self._send_all(sendable)
        finally:
            if transient := [digest for attempt in attempts for digest in attempt.transient]:
                with suppress(OutageError):
                    self._spool.remove(transient)
            for attempt in attempts:
                self._record_outcome(attempt)
        return len(attempts)

    @staticmethod
    @contextmanager
    def _collecting_errors(attempt: DeliveryAttempt) -> Iterator[None]:
        """Add an object's error to the attempt, so that it stops no other object and no other study."""
        try:
            yield
        except (OutageError, UnreachableError):
            raise
        except DeliveryError as error:
            attempt.errors.append(error)
        except ProcessDiedError:
            attempt.errors.append(UndeliverableError("the process that made an object crashed or hung"))
        except Exception as error:
            log.exception("task_failed", delivery=attempt.delivery.id)
            attempt.errors.append(UndeliverableError(f"an error in thyrad ({type(error).__name__})"))

    def _prepare(self, attempt: DeliveryAttempt) -> None:
        """Render the objects that are neither delivered nor in the spool, and list all that are unsent."""
        self._spool.require()
        with self._database.reading() as connection:
            if self._channel is Channel.RIS:
                contents = load_message_contents(connection, attempt.delivery, self._settings)
            else:
                contents = load_contents(connection, attempt.delivery, self._address)
            attempt.contents = contents
            known = leases.load_objects(connection, attempt.delivery)
        for number in contents.numbers:
            if number in known:
                spooled = known[number]
                if spooled is None:  # Already delivered.
                    continue
                if self._spool.has(spooled.digest):
                    attempt.unsent.append(spooled)
                    continue
            if not self._may_continue(attempt):
                return
            with self._collecting_errors(attempt):
                if not self._add_object(attempt, contents, number):
                    return
        if contents.report and contents.report.signature:
            count_signed_report(self._database)
        attempt.prepared = True

    def _add_object(self, attempt: DeliveryAttempt, contents: DeliveryContents, number: int) -> bool:
        """Render and record an object. Return False if the lease was lost."""
        rendered = self._render(RenderRequest(contents, number, self._settings))
        # Pausing would never end: retention frees a study's images only once its report has gone.
        # An HL7 message is small, and is kept so that a retry sends the same bytes.
        if self._channel is Channel.PACS and self._spool.free_megabytes() < self._settings.min_free_mb:
            attempt.transient.append(rendered.digest)
        listed = contents.rejection.objects if contents.rejection and number == NOTE else ()
        with self._database.writing() as connection:
            content, rejected = contents.key_images.get(number), [sent.sop_uid for sent in listed]
            if kept := leases.record_object(connection, attempt.delivery, rendered, content, rejected):
                attempt.unsent.append(rendered)
        return kept

    def _send_all(self, attempts: list[DeliveryAttempt]) -> None:
        """Send the attempts' objects over one connection.

        If it cannot be opened, every attempt fails. If it breaks, the object being sent may be the cause, so
        only that attempt fails, and the rest are released.
        """
        blamed = attempts
        try:
            with self._connect() as send_file:
                for attempt in attempts:
                    blamed = [attempt]
                    self._send(attempt, send_file)
        except UnreachableError as error:
            for attempt in blamed:
                attempt.errors.append(error)

    def _send(self, attempt: DeliveryAttempt, send_file: SendFile) -> None:
        for spooled in list(attempt.unsent):
            optional = spooled.number == NOTE and bool(attempt.contents and attempt.contents.report)
            if (optional and attempt.errors) or not self._may_continue(attempt, spooled):
                return
            with self._collecting_errors(attempt):
                try:
                    with self._spool.file(spooled.digest) as path:
                        send_file(path, spooled.sop_uid)
                except DeliveryError as error:
                    if error.refusal is not None:
                        with self._database.writing() as connection:
                            leases.count_unanswered(connection, attempt.delivery, spooled, -1)
                    # Many a PACS takes no rejection note, and the new report names the old one anyway.
                    if not optional or isinstance(error, UnreachableError):
                        raise
                    log.info("rejection_note_refused", delivery=attempt.delivery.id, cause=str(error))
                else:
                    with self._database.writing() as connection:
                        leases.mark_stored(connection, attempt.delivery, spooled, self._address)
                attempt.unsent.remove(spooled)

    def _may_continue(self, attempt: DeliveryAttempt, sending: SpooledObject | None = None) -> bool:
        """Renew the lease. If `sending` may go, record that it is on its way before it leaves."""
        if self.stopping.is_set():
            return False
        with self._database.writing() as connection:
            allowed = leases.renew(connection, attempt.delivery, self._lease_seconds)
            if allowed and sending and self._channel is Channel.RIS:
                leases.count_unanswered(connection, attempt.delivery, sending, 1)
        return allowed

    def _record_outcome(self, attempt: DeliveryAttempt) -> None:
        delivery = attempt.delivery
        ids = {"study": delivery.study_id, "delivery": delivery.id, "channel": self._channel}
        with self._database.writing() as connection:
            if attempt.errors:
                cause, wait = str(attempt.errors[0]), self._next_wait(attempt)
                if not leases.fail(connection, delivery, attempt.errors[0], wait):
                    return
                if wait is None:
                    log.error("delivery_failed", **ids, cause=cause)
                else:
                    log.warning("delivery_postponed", **ids, cause=cause, seconds=wait)
            elif attempt.unsent or not attempt.prepared:
                leases.release(connection, delivery)
            elif not (attempt.contents and attempt.contents.numbers):  # Nothing that it recalls had arrived.
                leases.withdraw(connection, delivery)
            elif leases.finish(connection, delivery):
                log.info("report_delivered" if attempt.contents.report else "rejection_note_delivered", **ids)

    def _next_wait(self, attempt: DeliveryAttempt) -> float | None:
        """Return the seconds until the next attempt, or None if no attempt is left."""
        failures, attempts = attempt.delivery.failures, self._settings.delivery_attempts
        if all(isinstance(error, UndeliverableError) for error in attempt.errors):
            attempts = min(attempts, UNDELIVERABLE_ATTEMPTS)
        if failures + 1 >= attempts:
            return None
        return self._settings.delivery_retry_seconds * min(1 << failures, MAX_BACKOFF_FACTOR)
