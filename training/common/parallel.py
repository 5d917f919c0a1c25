"""Runs independent pieces of work in several processes, with a progress bar."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_jobs(work: Callable[[Job], Result], jobs: Sequence[Job], title: str, processes: int) -> list[Result]:
    """Call `work` on each job in parallel, and return the results in order. Processes share the cores."""
    if not jobs:
        return []
    parallel = Parallel(min(processes, len(jobs)), return_as="generator", max_nbytes=None)
    return list(tqdm(parallel(map(delayed(work), jobs)), title, len(jobs), mininterval=1))
