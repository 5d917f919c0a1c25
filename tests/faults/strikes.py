"""The faults. Each waits for work in flight, makes sure of it, and returns how much it caught."""

import resource
import signal
import threading
import time
from contextlib import contextmanager, suppress

import psutil

from tests.support.disks import can_mount
from tests.support.ris import CLOSE, acknowledgement
from tests.support.servers import outage
from tests.support.serving import silent_connections
from worker.jobs.retries import MAX_CRASHES

SETTLE_SECONDS = 0.05
"""For what a process sent just before it was stopped to take effect."""
NUDGE_SECONDS = 0.5
OUTAGE_SECONDS = 0.3, 1.5
ROOM_BYTES = 100_000
"""Less than an image. A long log is cut too."""
USUAL_OPEN_FILES = 1024
UNLIMITED = resource.RLIM_INFINITY
_SENDING = "deliveries WHERE channel = 'ris' AND lease_token IS NOT NULL"


def _catch(hospital, caught, what, hungry=lambda: True):
    """If the work runs out before it is caught, the router sends another study."""
    fed_at = time.monotonic()

    def attempt():
        nonlocal fed_at
        if not (result := caught()) and time.monotonic() - fed_at > NUDGE_SECONDS:
            if not hospital.router.busy and hungry():
                hospital.router.send_one()
            fed_at = time.monotonic()
        return result

    return hospital.wait_until(attempt, what, every=0.005)


def _stop_a_busy_worker(hospital):
    """Returns it, under SIGSTOP, with the images that SQL shows it to hold after it has stopped."""

    def holdings(worker):
        query = "SELECT image_id, crashes FROM jobs WHERE worker_id = %s"
        held = hospital.rows(query, worker.started["worker"]) if worker.started else []
        # An image that is in hand at every crash is failed by design, and so would differ from a calm run.
        return [image for image, _ in held] if all(n < MAX_CRASHES - 1 for _, n in held) else []

    def caught():
        for worker in filter(holdings, hospital.workers):
            worker.running.signal_all(signal.SIGSTOP)
            time.sleep(SETTLE_SECONDS)
            if images := holdings(worker):
                return worker, images
            worker.running.signal_all(signal.SIGCONT)
        return None

    return _catch(hospital, caught, "a batch in flight", lambda: not hospital.count("jobs"))


def _kill(service):
    service.running.signal_all(signal.SIGKILL)
    service.running.process.wait()
    service.start()


def kill_worker(hospital, _random):
    """images under lease"""
    worker, images = _stop_a_busy_worker(hospital)
    _kill(worker)
    return len(images)


def freeze_worker(hospital, _random):
    """images under lease, which another finished first"""
    hospital.wait_until(
        lambda: all(each.running.events("process_ready") for each in hospital.workers), "both"
    )
    worker, images = _stop_a_busy_worker(hospital)
    query = "SELECT image_id FROM findings WHERE image_id = ANY(%s) AND worker_id <> %s"
    hospital.wait_until(
        lambda: len(hospital.column(query, images, worker.started["worker"])) == len(images),
        "another worker to finish a frozen one's batch",
    )
    worker.running.signal_all(signal.SIGCONT)
    return len(images)


def restart_postgresql(hospital, random):
    """images under lease"""
    worker, images = _stop_a_busy_worker(hospital)
    with hospital.database_outage():
        worker.running.signal_all(signal.SIGCONT)
        time.sleep(random.uniform(*OUTAGE_SECONDS))
    return len(images)


def kill_intake(hospital, _random):
    """transfers with no status yet"""
    serve, router = hospital.serve, hospital.router

    def caught():
        if not (serve.started and (before := set(router.in_flight.copy().values()))):
            return 0
        serve.running.signal_all(signal.SIGSTOP)
        time.sleep(SETTLE_SECONDS)
        if not (stuck := before & set(router.in_flight.copy().values())):
            serve.running.signal_all(signal.SIGCONT)
        return len(stuck)

    transfers = _catch(hospital, caught, "a transfer in flight")
    _kill(serve)
    return transfers


@contextmanager
def _wake_ups_unread(hospital):
    """With the workers' parents stopped, wake-ups stay in Redis until the fault destroys them."""
    hospital.wait_until(lambda: all(worker.started for worker in hospital.workers), "the workers")
    parents = [worker.running.process for worker in hospital.workers]
    queue = f"thyrad.{hospital.workers[0].started['bundle']}"

    def unread():
        return hospital.redis.client.llen(queue)

    def attempt():
        for parent in parents:
            parent.send_signal(signal.SIGSTOP)
        deadline = time.monotonic() + NUDGE_SECONDS * 2
        while not unread() and time.monotonic() < deadline:
            time.sleep(0.01)
        time.sleep(SETTLE_SECONDS)
        return unread() or resume()

    def resume():
        for parent in parents:
            parent.send_signal(signal.SIGCONT)
        time.sleep(0.2)  # They must check in now and then, or no one would wake them.

    try:
        yield _catch(hospital, attempt, "a wake-up in Redis")
    finally:
        resume()


def restart_redis(hospital, random):
    """wake-ups destroyed"""
    with _wake_ups_unread(hospital) as messages:
        hospital.redis.stop()
    time.sleep(random.uniform(*OUTAGE_SECONDS))
    hospital.redis.start()
    return messages


def flush_redis(hospital, _random):
    """wake-ups destroyed"""
    with _wake_ups_unread(hospital) as messages:
        hospital.redis.client.flushall()
    return messages


@contextmanager
def _object_unanswered(hospital, status):
    """The PACS has an object in hand, and answers only after the fault."""
    arrived, struck, usual = threading.Event(), threading.Event(), hospital.pacs.answer

    def hold(_event):
        arrived.set()
        struck.wait()
        return status

    hospital.pacs.answer = hold
    try:
        _catch(hospital, arrived.is_set, "an object on its way to the PACS", lambda: hospital.idle)
        yield
    finally:
        hospital.pacs.answer = usual
        struck.set()


def kill_delivery(hospital, _random):
    """objects that the PACS stored and could not confirm"""
    with _object_unanswered(hospital, 0x0000):
        _kill(hospital.serve)
    return 1


def stop_pacs(hospital, random):
    """objects that the PACS had in hand and lost"""
    with _object_unanswered(hospital, 0xA700):
        pass
    with outage(hospital.pacs):
        time.sleep(random.uniform(*OUTAGE_SECONDS))
    return 1


@contextmanager
def _ris_answering(hospital, answer):
    """The RIS answers this way until the block ends. It starts once a message has had that answer."""
    offered = []
    hospital.ris.answer = lambda report: offered.append(report) or answer(report)
    try:
        _catch(hospital, lambda: offered, "a message on its way to the RIS", lambda: hospital.idle)
        yield offered
    finally:
        hospital.ris.answer = acknowledgement


def stop_ris(hospital, _random):
    """attempts that found the RIS down"""
    before = hospital.count_in_logs("no connection to the RIS")

    def refused():
        return hospital.count_in_logs("no connection to the RIS") - before

    with outage(hospital.ris):
        return _catch(hospital, refused, "an attempt to reach the RIS", lambda: hospital.idle)


def slow_ris(hospital, _random):
    """messages that the RIS stored, and did not answer until thyrad had given up"""
    given_up, before = threading.Event(), hospital.count_in_logs("RIS did not answer")
    with _ris_answering(hospital, lambda report: given_up.wait() and acknowledgement(report)) as offered:
        try:
            hospital.wait_until(lambda: hospital.count_in_logs("RIS did not answer") > before, "a timeout")
        finally:
            given_up.set()
    return len(offered)


def ris_answers_ae(hospital, _random):
    """messages refused with the patient's name, until a delivery failed and was retried by command"""

    def refuse(report):
        return acknowledgement(
            report, "AE", f"ERR|||204|E||||Unknown: {report.field('PID', 5).replace('^', ' ')}"
        )

    with _ris_answering(hospital, refuse) as offered:
        _catch(
            hospital,
            lambda: hospital.count("deliveries WHERE state = 'failed'"),
            "a failure",
            lambda: hospital.idle,
        )
    # A refusal that is still on its way could fail its delivery after the retry.
    hospital.wait_until(lambda: not hospital.count(_SENDING), "the last refusal")
    hospital.thyrad.run("retry", "--only", "deliveries")
    return len(offered)


def ris_answers_another_id(hospital, _random):
    """messages answered with AA for another control id"""
    with _ris_answering(
        hospital, lambda report: acknowledgement(report).replace(b"|AA|", b"|AA|0")
    ) as offered:
        return len(offered)


def ris_hangs_up(hospital, _random):
    """messages that the RIS stored, closing before the ACK"""
    with _ris_answering(hospital, lambda _report: CLOSE) as offered:
        return len(offered)


def kill_ris_delivery(hospital, _random):
    """messages that the RIS stored and could not confirm"""
    struck = threading.Event()
    with _ris_answering(hospital, lambda report: struck.wait() and acknowledgement(report)) as offered:
        _kill(hospital.serve)
        struck.set()
        return len(offered)


def cut_writes_short(hospital, _random):
    """transfers refused"""
    hospital.wait_until(lambda: hospital.serve.started, "serve")
    serve = psutil.Process(hospital.serve.running.process.pid)

    def limit_files(most_bytes):
        """The kernel then fails a write part of the way through, as on a full disk."""
        serve.rlimit(resource.RLIMIT_FSIZE, (most_bytes, UNLIMITED))
        for child in serve.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.rlimit(resource.RLIMIT_FSIZE, (most_bytes, UNLIMITED))

    hospital.serve.running.log_may_be_cut = True
    limit_files(ROOM_BYTES)
    try:
        return _refusals(hospital)
    finally:
        limit_files(UNLIMITED)


def _refusals(hospital):
    router, before = hospital.router, hospital.router.refusals
    _catch(hospital, lambda: router.refusals >= before + 3, "transfers to be refused")
    return router.refusals - before


def fill_spool(hospital, _random):
    """transfers refused"""
    with hospital.spool_disk.full():
        return _refusals(hospital)


def fill_database(hospital, _random):
    """writes refused"""
    before = hospital.count_in_logs("disk is full")

    def refused():
        return hospital.count_in_logs("disk is full") - before

    worker, _ = _stop_a_busy_worker(hospital)
    with hospital.postgresql.disk.full():
        worker.running.signal_all(signal.SIGCONT)
        # Long enough for an image to use up its attempts, were each lease that runs out counted as one.
        until = time.monotonic() + (MAX_CRASHES + 1) * hospital.thyrad.settings["lease_seconds"]
        _catch(hospital, lambda: time.monotonic() > until and refused(), "the database to refuse writes")
    return refused()


def unmount_spool(hospital, _random):
    """images under lease, with `serve` started meanwhile"""
    worker, images = _stop_a_busy_worker(hospital)
    with hospital.spool_disk.unmounted():
        worker.running.signal_all(signal.SIGCONT)
        _kill(hospital.serve)
        hospital.wait_until(lambda: hospital.serve.started, "serve")
        _refusals(hospital)
    hospital.serve.surprises += [
        f"{path} was written to the mount point" for path in hospital.spool_disk.strays
    ]
    return len(images)


def crowd_listeners(hospital, _random):
    """images acknowledged past 1,050 silent connections to each port"""
    started, router = hospital.wait_until(lambda: hospital.serve.started, "serve"), hospital.router
    serve = psutil.Process(hospital.serve.running.process.pid)
    serve.rlimit(resource.RLIMIT_NOFILE, (USUAL_OPEN_FILES, USUAL_OPEN_FILES))
    with silent_connections(started["dicom_port"], 1050), silent_connections(started["http_port"], 1050):
        before = len(router.acknowledged)
        _catch(hospital, lambda: len(router.acknowledged) >= before + 3, "images to get through")
        return len(router.acknowledged) - before


STRIKES = (
    kill_worker,
    freeze_worker,
    kill_intake,
    kill_delivery,
    restart_redis,
    flush_redis,
    restart_postgresql,
    stop_pacs,
    stop_ris,
    slow_ris,
    ris_answers_ae,
    ris_answers_another_id,
    ris_hangs_up,
    kill_ris_delivery,
    cut_writes_short,
    crowd_listeners,
    *((fill_spool, fill_database, unmount_spool) if can_mount() else ()),
)
