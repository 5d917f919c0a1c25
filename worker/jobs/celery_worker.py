"""The Celery worker: a pool of one process a core, under a parent that listens to Redis and sweeps."""

import ctypes
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import billiard.util  # type: ignore[import-untyped]
import structlog
from celery import bootsteps, signals
from celery.exceptions import SecurityWarning
from celery.worker import state
from celery.worker.consumer import Consumer

from pipeline.core.errors import BackendError
from pipeline.inference.gpu_server.supervisor import GpuServers
from worker.common.errors import BrokerError, ProcessDiedError
from worker.common.processes import on_signals
from worker.common.worker_info import Worker
from worker.jobs.batch_runner import BatchRunner
from worker.jobs.broker import DRAIN_TASK, SHARED_QUEUE, Broker, queue_of
from worker.jobs.sweep import SWEEP_SECONDS, Sweep
from worker.jobs.worker_setup import model_of, start_chain
from worker.settings import Settings
from worker.store.database import Database
from worker.store.schema import SCHEMA

POLL_SECONDS = 0.25

log = structlog.get_logger()

# Delivery guarantees and time limits are the leases' job, so Celery's own stay off: a message is
# acknowledged as its task starts and is never redelivered.
CELERY_SETTINGS = {
    "broker_connection_max_retries": None,
    "broker_connection_retry_on_startup": True,
    # It cancels only tasks that are acknowledged late, which ours are not. Off, it warns at every outage.
    "worker_cancel_long_running_tasks_on_connection_loss": True,
    # A busy worker must leave wake-ups to an idle one.
    "worker_disable_prefetch": True,
    "worker_prefetch_multiplier": 1,
    "worker_enable_prefetch_count_reduction": False,
    "worker_enable_remote_control": False,
    "worker_lost_wait": 1,
    # The default of 4 s kills a process that is still loading its graphs, for ever.
    "worker_proc_alive_timeout": 3600,
}


def _keep_log_handlers() -> None:
    def leave_handlers_alone(**_: object) -> None:
        billiard.util.get_logger().propagate = True  # Celery has just reset it.

    signals.setup_logging.connect(leave_handlers_alone, weak=False)
    warnings.filterwarnings("ignore", category=SecurityWarning)  # About pickle, which is not accepted.


class CeleryWorker:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        broker: Broker,
        worker: Worker,
        gpu_servers: GpuServers | None,
    ) -> None:
        """`database` must keep no pool: the processes are forked from this one."""
        self._settings = settings
        self._broker = broker
        self._worker = worker
        self._gpu_servers = gpu_servers
        self._sweep = Sweep(settings, database, worker)
        self._queue = queue_of(worker.model.bundle_id)
        self._broker_down = False
        # Shared with the processes, and without locks, which a killed one would never release.
        self._stopping = multiprocessing.RawValue(ctypes.c_bool)
        self._broken = multiprocessing.RawValue(ctypes.c_bool)
        self._unannounced_work = multiprocessing.RawValue(ctypes.c_bool)
        # Each process has its own copy of these.
        self._runner: BatchRunner | None = None
        self._draining = threading.Lock()

    def run(self) -> None:
        """Work until SIGTERM or SIGINT, after which each process stores its current batch."""
        app = self._broker.app
        app.conf.update(CELERY_SETTINGS)

        def drain() -> None:
            # A service manager may signal every process, and not the parent alone.
            with on_signals(self._stop_from_process, signal.SIGTERM):
                self._drain()

        app.task(name=DRAIN_TASK, shared=False)(drain)
        app.steps["consumer"].add(self._sweep_step())
        signals.worker_process_init.connect(lambda **_: self._start_process(), weak=False)
        signals.worker_process_shutdown.connect(lambda **_: self._finish_batch(), weak=False)
        signals.worker_shutting_down.connect(lambda **_: self._stop(), weak=False)
        _keep_log_handlers()
        celery = app.Worker(
            hostname=f"thyrad@{self._worker.id}",
            queues=[SHARED_QUEUE, self._queue],
            pool="prefork",
            consumer_cls=self._consumer(),
            concurrency=self._worker.processes,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        self._sweep.run([])
        try:
            celery.start()
        finally:
            self._sweep.deregister()
        if self._broken.value or celery.exitcode:
            raise ProcessDiedError("The worker stopped on an error; its log gives the cause.")

    def _stop(self) -> None:
        self._stopping.value = True
        log.info("worker_stopping")

    def _sweep_step(self) -> type:
        """Make the step that sweeps on Celery's event loop. In a thread, a fork could interrupt a sweep."""
        sweep = self._sweep_and_wake

        class SweepStep(bootsteps.StartStopStep):  # type: ignore[misc]
            requires = ("celery.worker.consumer.tasks:Tasks",)
            timer: Any = None

            def start(self, consumer: Any) -> None:
                self.timer = consumer.timer.call_repeatedly(SWEEP_SECONDS, sweep, (consumer.pool,))

            def stop(self, _consumer: Any) -> None:
                if self.timer:
                    self.timer.cancel()

            shutdown = stop

        return SweepStep

    def _consumer(self) -> type:
        wait_for_broker = self._wait_for_broker

        class PromptConsumer(Consumer):  # type: ignore[misc]
            def ensure_connected(self, connection: Any) -> Any:
                # Celery does this after each connection, but until it has, no dead process can be replaced.
                if self.pool._pool.on_process_down is None:
                    self.pool.register_with_event_loop(self.hub)
                wait_for_broker(self.pool)
                return super().ensure_connected(connection)

        return PromptConsumer

    def _wait_for_broker(self, pool: Any) -> None:
        """Keep sweeping until Redis answers. Celery's own wait grows to 30 s, and blocks the sweep."""
        while not self._try_broker(self._broker.check):
            state.maybe_shutdown()
            self._sweep_and_wake(pool, through_broker=False)
            time.sleep(SWEEP_SECONDS)

    def _try_broker(self, call: Callable[[], None]) -> bool:
        """Make a call to the broker, and return whether it succeeded. An outage is logged once."""
        try:
            call()
        except BrokerError as error:
            if not self._broker_down:
                log.warning("broker_away", cause=str(error))
            self._broker_down = True
            return False
        if self._broker_down:
            log.info("broker_back")
        self._broker_down = False
        return True

    def _sweep_and_wake(self, pool: Any, through_broker: bool = True) -> None:
        pool.maintain_pool()  # Celery often misses a process's end, and looks again only every 5 s.
        wanted = self._sweep.run(pool.info["processes"])
        idle = self._worker.processes - len(state.reserved_requests)
        if through_broker and wanted and idle > 0 and not self._stopping.value:
            self._try_broker(partial(self._broker.wake, min(wanted, idle), self._queue))
        self._unannounced_work.value = wanted > 0 and self._broker_down

    def _start_process(self) -> None:
        threading.Thread(target=self._poll_without_broker, name="stand-by", daemon=True).start()
        try:
            chain = start_chain(self._settings, self._gpu_servers)
            self._worker.require(model_of(chain))
        except Exception:  # Celery would swallow it, and hand tasks to a process that has no chain.
            log.exception("process_cannot_start")
            self._broken.value = True
            os.kill(os.getppid(), signal.SIGTERM)
            self._end_process()
        database = Database(self._settings, schema=SCHEMA)
        self._runner = BatchRunner(
            self._settings,
            database,
            self._worker,
            chain.analyse,
            lambda: self._stopping.value,
            partial(chain.analyse, overlap=True),
        )
        log.info("process_ready", process=os.getpid())

    def _poll_without_broker(self) -> None:
        """In each process: take the work that no message can announce while Redis is unavailable."""
        while not self._stopping.value:
            if self._unannounced_work.value:
                self._drain()
            time.sleep(POLL_SECONDS)
        if self._runner is None:  # Celery would wait for it to load, which may hang.
            self._end_process()

    def _drain(self) -> None:
        if self._runner is None or not self._draining.acquire(blocking=False):
            return
        try:
            self._runner.drain()
        except BackendError:
            self._end_process()
        except Exception:  # Celery's own log line would quote the message.
            log.exception("task_failed")
        finally:
            self._draining.release()

    def _finish_batch(self) -> None:
        """Wait for this process's batch before it ends. Celery waits only for those that its tasks began."""
        if self._draining.locked():
            self._stop_from_process()
        self._draining.acquire()

    def _stop_from_process(self) -> None:
        if not self._stopping.value:
            self._stopping.value = True
            os.kill(os.getppid(), signal.SIGTERM)

    @staticmethod
    def _end_process() -> NoReturn:
        os._exit(1)  # Celery catches SystemExit.
