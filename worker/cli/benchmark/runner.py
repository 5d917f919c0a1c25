"""Runs the chain in processes like a worker's own, and times it."""

import resource
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from pipeline.core.stopwatch import Stage, stopwatch
from pipeline.inference.gpu_server.supervisor import GpuServers
from worker.common.chunks import chunks
from worker.common.processes import IsolatedProcess
from worker.common.worker_info import Model
from worker.jobs.worker_setup import gpu_servers_for, load_chain, model_of
from worker.settings.settings import Settings, usable_cores

if TYPE_CHECKING:
    from pipeline.inference.chain import Chain
    from pipeline.inference.parity import Parity

Argument = TypeVar("Argument")
Answer = TypeVar("Answer")

_loaded: list["Chain"] = []
"""In each of the rig's processes, its chain."""


@dataclass(frozen=True)
class Timing:
    processes: int
    frames_per_second: float
    cpu_ms: float
    """For each frame, as are the stages."""
    stage_ms: dict[Stage, float]
    peak_megabytes: int
    """Of the largest process."""


@dataclass(frozen=True)
class _Laps:
    frames: int
    cpu_seconds: float
    spent: dict[Stage, float]
    peak_megabytes: int


class Rig(ExitStack):
    """Processes start when they are first needed, and stay loaded."""

    def __init__(self, settings: Settings, files: Sequence[Path]) -> None:
        super().__init__()
        # One thread in each, however few of them are running.
        self._settings = settings.model_copy(update={"processes": usable_cores()})
        self._batches = list(chunks(files, settings.batch_size))
        self._sidecars: list[IsolatedProcess] = []

    def __enter__(self) -> Self:
        with ExitStack() as failing:
            failing.push(self)
            self._engines = self.enter_context(gpu_servers_for(self._settings))
            (self.model,) = self._grow_to(1)
            failing.pop_all()
        return self

    def time(self, processes: int, seconds: float) -> Timing:
        """Each process goes through all the files, again and again until the time is up."""
        laps = self.run(partial(_run_laps, self._batches, seconds), processes)
        frames, spent = max(1, sum(each.frames for each in laps)), Counter[Stage]()
        for each in laps:
            spent.update(each.spent)
        return Timing(
            processes,
            frames_per_second=sum(each.frames / sum(each.spent.values()) for each in laps),
            cpu_ms=1000 * sum(each.cpu_seconds for each in laps) / frames,
            stage_ms={stage: 1000 * spent[stage] / frames for stage in Stage if stage in spent},
            peak_megabytes=max(each.peak_megabytes for each in laps),
        )

    def parity(self, files: Sequence[Path]) -> "Parity":
        """Call it last: the reference stays in the process's peak memory."""
        return self.run(partial(_check_parity, files), 1)[0]

    def run(self, task: Callable[["Chain"], Answer], processes: int) -> list[Answer]:
        """In that many processes at once."""
        self._grow_to(processes)
        return _in_each(self._sidecars[:processes], analyse, task)

    def _grow_to(self, processes: int) -> list[Model]:
        new = [self.enter_context(IsolatedProcess()) for _ in range(processes - len(self._sidecars))]
        self._sidecars += new
        return _in_each(new, partial(load_bundle, self._settings, self._engines), self._batches[0])


def _in_each(
    sidecars: Sequence[IsolatedProcess], function: Callable[[Argument], Answer], given: Argument
) -> list[Answer]:
    with ThreadPoolExecutor(len(sidecars) or 1) as callers:
        return list(callers.map(lambda sidecar: sidecar.call(function, given), sidecars))


def load_bundle(settings: Settings, engines: GpuServers | None, warm_up: Sequence[Path]) -> Model:
    _loaded.append(chain := load_chain(settings, engines))
    chain.analyse(warm_up)
    return model_of(chain)


def analyse(task: Callable[["Chain"], Answer]) -> Answer:
    return task(_loaded[0])


def _run_laps(batches: Sequence[Sequence[Path]], seconds: float, chain: "Chain") -> _Laps:
    frames, started, deadline = 0, time.process_time(), time.monotonic() + seconds
    with stopwatch() as spent:
        while True:
            frames += sum(found.frames_analysed for batch in batches for found in chain.analyse(batch))
            if time.monotonic() >= deadline:
                break
    return _Laps(frames, time.process_time() - started, spent, _peak_megabytes())


def _check_parity(files: Sequence[Path], chain: "Chain") -> "Parity":
    from pipeline.inference.parity import check_parity

    return check_parity(chain, files, threads=usable_cores())


def _peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
