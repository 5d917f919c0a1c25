"""The embedded worker's processes: the same task as under Celery, woken through a pipe."""

import math
import os
import signal
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING, Self

import structlog

from pipeline.core.errors import BackendError, ThyradError
from pipeline.inference.gpu_server.supervisor import GpuServers
from worker.common.errors import ProcessDiedError
from worker.common.logs import configure_logging
from worker.common.processes import FRESH
from worker.common.worker_info import Model, Worker
from worker.jobs.worker_setup import gpu_servers_for, model_of, process_count, start_chain, start_failure
from worker.settings.settings import Settings

if TYPE_CHECKING:
    from pipeline.inference.chain import Chain

CLAIM_SECONDS = 0.5
"""A process that was woken this long ago has made its claim, and so will not take what is still waiting."""

log = structlog.get_logger()


@dataclass
class _Hand:
    process: BaseProcess
    pipe: "Connection[object, object]"
    started: bool = False
    idle: bool = False
    woken_at: float = math.inf


class LocalPool:
    """Starts one process at once, and more only when there is work for them."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._worker: Worker | None = None
        self._leaving = ExitStack()
        self._engines = self._leaving.enter_context(gpu_servers_for(settings))
        self._hands = [self._hire()]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._leaving:
            self.dismiss()

    @property
    def living(self) -> list[int]:
        return [hand.process.pid for hand in self._hands if hand.process.pid]

    def worker(self) -> Worker:
        """Waits for the first process to load the bundle, and raises what stopped it if it could not."""
        while self._worker is None:
            self.listen(None)
        return self._worker

    def confine_to(self, study_ids: Iterable[int]) -> Worker:
        """Before the first wake: leave the site's other studies to its own workers."""
        self._worker = replace(self.worker(), scope=frozenset(study_ids))
        return self._worker

    def wake(self, wanted: int) -> None:
        """There is unclaimed work for this many processes."""
        idle = [hand for hand in self._hands if hand.idle]
        for hand in idle[:wanted]:
            hand.idle, hand.woken_at = False, time.monotonic()
            with suppress(ConnectionError):  # It has just died, which `listen` will notice.
                hand.pipe.send(self._worker)
        busy = sum(not hand.idle and time.monotonic() - hand.woken_at > CLAIM_SECONDS for hand in self._hands)
        self.grow_to(busy + wanted)

    def grow_to(self, wanted: int) -> None:
        missing = min(wanted, process_count(self._settings)) - len(self._hands)
        self._hands += [self._hire() for _ in range(missing)]

    def listen(self, seconds: float | None) -> None:
        """Wait for a process to start, run out of work or die."""
        speaking = wait([hand.pipe for hand in self._hands], seconds)
        for hand in [hand for hand in self._hands if hand.pipe in speaking]:
            try:
                self._hear(hand, hand.pipe.recv())
            except (EOFError, ConnectionError):
                self._bury(hand)

    def dismiss(self) -> None:
        """Let each process store the batch that it holds."""
        for hand in self._hands:
            hand.pipe.close()
            if hand.idle or not hand.started:
                hand.process.kill()
        if self._hands and self._worker:
            log.info("worker_stopping")
        for hand in self._hands:
            hand.process.join()
        self._hands = []

    def _hire(self) -> _Hand:
        ours, theirs = FRESH.Pipe()
        process = FRESH.Process(target=_work, args=(self._settings, self._engines, theirs))
        process.start()
        theirs.close()
        return _Hand(process, ours)

    def _hear(self, hand: _Hand, message: object) -> None:
        if isinstance(message, ThyradError):
            raise message
        if isinstance(message, Model):
            self._worker = self._worker or Worker(message, process_count(self._settings))
            self._worker.require(message)
        hand.started = hand.idle = True

    def _bury(self, hand: _Hand) -> None:
        hand.process.join()
        hand.pipe.close()
        self._hands.remove(hand)
        if not hand.started:
            raise start_failure(self._settings)
        log.error("process_died", process=hand.process.pid, status=hand.process.exitcode)


def _work(settings: Settings, engines: GpuServers | None, pipe: "Connection[object, object]") -> None:
    # A terminal or a service manager signals the whole group. The parent decides what follows.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    configure_logging(settings.log_level or "info")
    with suppress(EOFError, ConnectionError):  # The parent has gone.
        try:
            chain = start_chain(settings, engines)
        except ThyradError as error:
            pipe.send(error)
            return
        log.info("process_ready", process=os.getpid())
        pipe.send(model_of(chain))
        _answer_wakes(settings, pipe, chain)


def _answer_wakes(settings: Settings, pipe: "Connection[object, object]", chain: "Chain") -> None:
    from worker.jobs.batch_runner import BatchRunner
    from worker.store.database import Database
    from worker.store.schema import SCHEMA

    with Database(settings, schema=SCHEMA) as database:
        while isinstance(worker := pipe.recv(), Worker):
            try:
                # Nothing is sent to a busy process, so its pipe turns readable only by being closed.
                BatchRunner(
                    settings, database, worker, chain.analyse, pipe.poll, partial(chain.analyse, overlap=True)
                ).drain()
            except BackendError:
                return  # To be replaced.
            except Exception:  # Not an image's doing, so a replacement would only meet it again.
                log.exception("task_failed")
                pipe.send(ProcessDiedError("The work stopped on an error; the log gives the cause."))
                return
            pipe.send(None)
