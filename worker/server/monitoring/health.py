"""Whether a command is alive and ready, judged from outside by what its processes have counted."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

if TYPE_CHECKING:  # This module is imported before prometheus_client may be: see FOLDER_VARIABLE.
    from prometheus_client import Metric

Role = Literal["serve", "worker"]

STALL_SECONDS = 120
"""Longer than any wait for a server, so that an outage restarts nothing."""
PAUSED_SECONDS = 5
"""A process that cannot work says so every second or two."""
_STARTING_EVENTS = {"serve": {"serve_started"}, "worker": {"worker_started", "process_ready"}}


@dataclass(frozen=True)
class Health:
    started: bool
    stopping: bool
    stalled: bool
    thread_lost: bool
    paused: bool

    @classmethod
    def read(cls, counted: Iterable["Metric"], role: Role) -> Self:
        """Derive a command's health from its metrics."""
        samples = [sample for family in counted for sample in family.samples if sample.value]
        events = {sample.labels["event"] for sample in samples if sample.name == "thyrad_events_total"}
        values = {sample.name: sample.value for sample in samples}
        last_loop = values.get("thyrad_last_round_timestamp_seconds")
        stopping = bool(events & {"serve_stopping", "worker_stopping"})
        return cls(
            started=_STARTING_EVENTS[role] <= events,
            stopping=stopping,
            # The main loop does not run while TensorRT engines are built or the last batches finish.
            stalled=last_loop is not None and not stopping and time.time() - last_loop > STALL_SECONDS,
            thread_lost="thyrad_threads_lost_total" in values,
            paused=0 <= time.time() - values.get("thyrad_last_pause_timestamp_seconds", 0) < PAUSED_SECONDS,
        )

    @property
    def liveness_problems(self) -> list[str]:
        """The problems that only a restart would fix."""
        signs = {"the main loop has stalled": self.stalled, "a thread has died": self.thread_lost}
        return [sign for sign, present in signs.items() if present]

    @property
    def readiness_problems(self) -> list[str]:
        """The reasons why the command takes no work, apart from its dependencies."""
        signs = {"starting": not self.started, "stopping": self.stopping}
        return [*self.liveness_problems, *(sign for sign, present in signs.items() if present)]
