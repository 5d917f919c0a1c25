"""Opens the backend that was asked for, or the best one present."""

import ctypes
import logging
import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from pipeline.backends.backend import Backend, BackendChoice
from pipeline.core.errors import BackendError
from pipeline.core.graphs import Graph

log = logging.getLogger(__name__)


def open_backend(
    choice: BackendChoice, graphs: Mapping[Graph, bytes], *, cache: Path, threads: int
) -> Backend:
    """Compile the graphs. A GPU backend that cannot start is an error: nothing falls back to the CPU.

    `cache` holds TensorRT's engines, and `threads` is the most that the `cpu` backend computes on.
    """
    choice = resolve(choice)
    if choice == BackendChoice.CPU:
        from pipeline.backends.cpu import CpuBackend  # noqa: PLC0415 - onnx is slow to import

        return CpuBackend(graphs, threads=threads)

    require(choice)
    from pipeline.backends.cuda import open_cuda  # noqa: PLC0415 - torch is optional
    from pipeline.backends.tensorrt import engine_cache, open_tensorrt  # noqa: PLC0415

    try:
        return (
            open_cuda(graphs) if choice == BackendChoice.CUDA else open_tensorrt(graphs, engine_cache(cache))
        )
    except (ImportError, RuntimeError) as error:
        raise BackendError(f"The {choice} backend could not start: {error}") from error


def gpus_for(choice: BackendChoice) -> list[str]:
    """Return the GPUs that a backend would run on, each as CUDA_VISIBLE_DEVICES names it."""
    choice = resolve(choice)
    if choice == BackendChoice.CPU:
        return []
    require(choice)
    import torch  # noqa: PLC0415

    count = torch.cuda.device_count()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [name.strip() for name in visible.split(",")[:count]] if visible else list(map(str, range(count)))


def resolve(choice: BackendChoice) -> BackendChoice:
    """Return the backend that a choice means on this node."""
    return best_available() if choice == BackendChoice.AUTO else choice


def best_available() -> BackendChoice:
    reasons = {choice: why_unavailable(choice) for choice in (BackendChoice.TENSORRT, BackendChoice.CUDA)}
    best = next((choice for choice, reason in reasons.items() if not reason), BackendChoice.CPU)
    if best is BackendChoice.CPU and has_driver():
        log.warning("This node's GPU is not used: %s.", reasons[BackendChoice.CUDA])
    return best


def require(choice: BackendChoice) -> None:
    """Raise BackendError unless this node can run the backend."""
    if reason := why_unavailable(choice):
        raise BackendError(f"The {choice} backend is not available: {reason}.")


def why_unavailable(choice: BackendChoice) -> str | None:
    """Return why this node cannot run a backend, or None if it can."""
    if choice in (BackendChoice.AUTO, BackendChoice.CPU):
        return None
    # Asked first, so that a node without a GPU never spends seconds importing PyTorch.
    if not has_driver():
        return "this node has no NVIDIA driver"
    for package in ("torch", "tensorrt") if choice == BackendChoice.TENSORRT else ("torch",):
        if find_spec(package) is None:
            return f"{package} is not installed; install thyrad[{choice}]"
    from pipeline.backends.gpu_requirements import unmet_requirement  # noqa: PLC0415 - it imports torch

    return unmet_requirement(choice)


def has_driver() -> bool:
    """Return whether NVIDIA's driver is installed."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True
