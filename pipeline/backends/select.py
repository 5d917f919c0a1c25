"""Opens the backend that was asked for, or the best one present."""

from collections.abc import Mapping
from pathlib import Path

from pipeline.backends.backend import Backend, BackendChoice, Graph
from pipeline.errors import BackendError


def open_backend(
    choice: BackendChoice, graphs: Mapping[Graph, bytes], *, cache: Path, threads: int
) -> Backend:
    from pipeline.backends.cpu import CpuBackend

    if choice not in (BackendChoice.AUTO, BackendChoice.CPU):
        raise BackendError(f"The {choice} backend is not available.")
    return CpuBackend(graphs, threads=threads)
