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
from typing import Self, TypeVar

from pipeline.core.stopwatch import Stage, stopwatch
from pipeline.inference.chain import Chain
from pipeline.inference.gpu_server.supervisor import GpuServers
from pipeline.inference.parity import Parity, check_parity
from worker.common.chunks import chunks
from worker.common.processes import IsolatedProcess
from worker.common.worker_info import Model
from worker.jobs.worker_setup import gpu_servers_for, load_chain, model_of
from worker.settings import Settings, usable_cores

Argument = TypeVar("Argument")
Result = TypeVar("Result")

_loaded: list[Chain] = []
"""In each of the runner's processes, its chain."""


@dataclass(frozen=True)
class Timing:
    processes: int
    frames_per_second: float
    cpu_ms: float
    """For each frame, as are the stages."""
    stage_ms: dict[Stage, float]
    peak_megabytes: int
    """The peak memory of the largest process."""


@dataclass(frozen=True)
class _TimedRun:
    frames: int
    cpu_seconds: float
    spent: dict[Stage, float]
    peak_megabytes: int


class BenchmarkRunner(ExitStack):
    """Runs tasks on the chain in child processes, which start when first needed and stay loaded."""

    def __init__(self, settings: Settings, files: Sequence[Path]) -> None:
        super().__init__()
        # One thread in each, however few of them are running.
        self._settings = settings.model_copy(update={"processes": usable_cores()})
        self._batches = list(chunks(files, settings.batch_size))
        self._children: list[IsolatedProcess] = []

    def __enter__(self) -> Self:
        with ExitStack() as failing:
            failing.push(self)
            self._gpu_servers = self.enter_context(gpu_servers_for(self._settings))
            (self.model,) = self._grow_to(1)
            failing.pop_all()
        return self

    def time(self, processes: int, seconds: float) -> Timing:
        """Measure the throughput. Each process analyses all the files repeatedly until the time is up."""
        runs = self.run(partial(_timed_run, self._batches, seconds), processes)
        frames, spent = max(1, sum(run.frames for run in runs)), Counter[Stage]()
        for run in runs:
            spent.update(run.spent)
        return Timing(
            processes,
            frames_per_second=sum(run.frames / sum(run.spent.values()) for run in runs),
            cpu_ms=1000 * sum(run.cpu_seconds for run in runs) / frames,
            stage_ms={stage: 1000 * spent[stage] / frames for stage in Stage if stage in spent},
            peak_megabytes=max(run.peak_megabytes for run in runs),
        )

    def parity(self, files: Sequence[Path]) -> Parity:
        """Compare the backend with FP32. Call it last: the reference adds to the peak memory."""
        return self.run(partial(_check_parity, files), 1)[0]

    def run(self, task: Callable[[Chain], Result], processes: int) -> list[Result]:
        """Run the task in that many processes at once, and return each one's result."""
        self._grow_to(processes)
        return _call_in_all(self._children[:processes], run_task, task)

    def _grow_to(self, processes: int) -> list[Model]:
        new = [self.enter_context(IsolatedProcess()) for _ in range(processes - len(self._children))]
        self._children += new
        return _call_in_all(new, partial(load_bundle, self._settings, self._gpu_servers), self._batches[0])


def _call_in_all(
    children: Sequence[IsolatedProcess], function: Callable[[Argument], Result], argument: Argument
) -> list[Result]:
    with ThreadPoolExecutor(len(children) or 1) as callers:
        return list(callers.map(lambda child: child.call(function, argument), children))


def load_bundle(settings: Settings, gpu_servers: GpuServers | None, warm_up: Sequence[Path]) -> Model:
    """Load the chain in a child process, and warm it up."""
    chain = load_chain(settings, gpu_servers)
    _loaded.append(chain)
    chain.analyse(warm_up)
    return model_of(chain)


def run_task(task: Callable[[Chain], Result]) -> Result:
    """Run a task on the chain that this child process has loaded."""
    return task(_loaded[0])


def _timed_run(batches: Sequence[Sequence[Path]], seconds: float, chain: Chain) -> _TimedRun:
    frames, started, deadline = 0, time.process_time(), time.monotonic() + seconds
    with stopwatch() as spent:
        while True:
            frames += sum(found.frames_analysed for batch in batches for found in chain.analyse(batch))
            if time.monotonic() >= deadline:
                break
    return _TimedRun(frames, time.process_time() - started, spent, _peak_megabytes())


def _check_parity(files: Sequence[Path], chain: Chain) -> Parity:
    return check_parity(chain, files, threads=usable_cores())


def _peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
