"""The embedded worker's processes: the same task as under Celery, woken through a pipe."""

import math
import os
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
from pipeline.core.processes import SPAWN, ignore_stop_signals
from pipeline.inference.gpu_server.supervisor import GpuServers
from worker.common.errors import ProcessDiedError
from worker.common.logs import configure_logging
from worker.common.worker_info import Model, Worker
from worker.jobs.worker_setup import gpu_servers_for, model_of, process_count, start_chain, start_failure
from worker.settings import Settings

if TYPE_CHECKING:
    from pipeline.inference.chain import Chain

CLAIM_SECONDS = 0.5
"""A process that was woken this long ago has made its claim, and so will not take what is still waiting."""

log = structlog.get_logger()


@dataclass
class _Child:
    process: BaseProcess
    pipe: "Connection[object, object]"
    started: bool = False
    idle: bool = False
    woken_at: float = math.inf

    @property
    def has_claimed(self) -> bool:
        return not self.idle and time.monotonic() - self.woken_at > CLAIM_SECONDS


class LocalPool:
    """Starts one process at once, and more only when there is work for them."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._worker: Worker | None = None
        self._exit_stack = ExitStack()
        self._gpu_servers = self._exit_stack.enter_context(gpu_servers_for(settings))
        self._children = [self._spawn()]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._exit_stack:
            self.shutdown()

    @property
    def pids(self) -> list[int]:
        return [child.process.pid for child in self._children if child.process.pid]

    def worker(self) -> Worker:
        """Return the worker once the first process has loaded the bundle, or raise that process's error."""
        while self._worker is None:
            self.poll(None)
        return self._worker

    def confine_to(self, study_ids: Iterable[int]) -> Worker:
        """Restrict the worker to these studies. Call it before the first `wake`."""
        self._worker = replace(self.worker(), scope=frozenset(study_ids))
        return self._worker

    def wake(self, wanted: int) -> None:
        """Wake or start processes, given that there is unclaimed work for `wanted` of them."""
        idle = [child for child in self._children if child.idle]
        for child in idle[:wanted]:
            child.idle, child.woken_at = False, time.monotonic()
            with suppress(ConnectionError):  # It has just died, which `poll` will notice.
                child.pipe.send(self._worker)
        busy = sum(child.has_claimed for child in self._children)
        self.grow_to(busy + wanted)

    def grow_to(self, wanted: int) -> None:
        """Start processes until there are `wanted`, within the configured limit."""
        missing = min(wanted, process_count(self._settings)) - len(self._children)
        self._children += [self._spawn() for _ in range(missing)]

    def poll(self, seconds: float | None) -> None:
        """Wait for a process to start, run out of work or die."""
        readable = wait([child.pipe for child in self._children], seconds)
        for child in [child for child in self._children if child.pipe in readable]:
            try:
                self._handle_message(child, child.pipe.recv())
            except (EOFError, ConnectionError):
                self._reap(child)

    def shutdown(self) -> None:
        """Stop the processes, after each has stored its current batch."""
        for child in self._children:
            child.pipe.close()
            if child.idle or not child.started:
                child.process.kill()
        if self._children and self._worker:
            log.info("worker_stopping")
        for child in self._children:
            child.process.join()
        self._children = []

    def _spawn(self) -> _Child:
        parent_end, child_end = SPAWN.Pipe()
        process = SPAWN.Process(target=_run_child, args=(self._settings, self._gpu_servers, child_end))
        process.start()
        child_end.close()
        return _Child(process, parent_end)

    def _handle_message(self, child: _Child, message: object) -> None:
        if isinstance(message, ThyradError):
            raise message
        if isinstance(message, Model):
            self._worker = self._worker or Worker(message, process_count(self._settings))
            self._worker.require(message)
        child.started = child.idle = True

    def _reap(self, child: _Child) -> None:
        child.process.join()
        child.pipe.close()
        self._children.remove(child)
        if not child.started:
            raise start_failure(self._settings)
        log.error("process_died", process=child.process.pid, status=child.process.exitcode)


def _run_child(
    settings: Settings, gpu_servers: GpuServers | None, pipe: "Connection[object, object]"
) -> None:
    ignore_stop_signals()
    configure_logging(settings.log_level or "info")
    with suppress(EOFError, ConnectionError):  # The parent has gone.
        try:
            chain = start_chain(settings, gpu_servers)
        except ThyradError as error:
            pipe.send(error)
            return
        _drain_when_woken(settings, pipe, chain)


def _drain_when_woken(settings: Settings, pipe: "Connection[object, object]", chain: "Chain") -> None:
    # SQLAlchemy is slow to import, and the parent imports this module before it starts the first child.
    from worker.jobs.batch_runner import BatchRunner  # noqa: PLC0415
    from worker.store.database import Database  # noqa: PLC0415
    from worker.store.schema import SCHEMA  # noqa: PLC0415

    # Only now, or the pool would take the time of these imports for work, and start another process.
    log.info("process_ready", process=os.getpid())
    pipe.send(model_of(chain))
    overlapped = partial(chain.analyse, overlap=True)
    with Database(settings, schema=SCHEMA) as database:
        while isinstance(worker := pipe.recv(), Worker):
            try:
                # Nothing is sent to a busy process, so its pipe turns readable only by being closed.
                BatchRunner(settings, database, worker, chain.analyse, pipe.poll, overlapped).drain()
            except BackendError:
                return  # To be replaced.
            except Exception:  # No image caused it, so a replacement process would fail too.
                log.exception("task_failed")
                pipe.send(ProcessDiedError("The work stopped on an error; the log gives the cause."))
                return
            pipe.send(None)
