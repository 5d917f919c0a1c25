"""Loads a worker's chain. It is quick to import, so that the chain can start loading before all else."""

import gc
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from pipeline.annotations.vocabulary import load_vocabulary
from pipeline.backends.backend import BackendChoice
from pipeline.backends.select import has_driver
from pipeline.inference.gpu_server.supervisor import GpuServers, ServerOptions, start_gpu_servers
from worker.common.errors import ProcessDiedError
from worker.common.logs import configure_logging
from worker.common.processes import die_after
from worker.common.worker_info import Model
from worker.settings import Settings, usable_cores

if TYPE_CHECKING:
    from pipeline.inference.chain import Chain

CPU_START_SECONDS = 300
GPU_START_SECONDS = 1800
"""A first start builds TensorRT's engines."""


def model_of(chain: "Chain") -> Model:
    return Model(chain.bundle.id, chain.bundle.manifest, f"{chain.backend.name} ({chain.description})")


def process_count(settings: Settings) -> int:
    """Return how many analysis processes a worker runs."""
    return settings.processes or usable_cores()


def gpu_servers_for(settings: Settings) -> AbstractContextManager[GpuServers | None]:
    """Start a server on each GPU, for all of a worker's processes. It yields None without a GPU."""
    options = ServerOptions(
        settings.bundle,
        settings.backend,
        settings.cache,
        settings.precision,
        settings.read_screen,
        partial(configure_logging, settings.log_level or "info"),
    )
    return start_gpu_servers(options)


def start_chain(settings: Settings, gpu_servers: GpuServers | None = None) -> "Chain":
    """Load the chain, or end this process with a stack trace if that hangs."""
    die_after(_start_seconds(settings))
    try:
        return load_chain(settings, gpu_servers)
    finally:
        die_after(None)


def start_failure(settings: Settings) -> ProcessDiedError:
    """Make the error for a process that died in `start_chain`."""
    return ProcessDiedError(
        f"A process crashed while loading the bundle, or took over {_start_seconds(settings):g} s. "
        "Check THYRAD_BUNDLE and THYRAD_BACKEND, or raise THYRAD_START_SECONDS."
    )


def _start_seconds(settings: Settings) -> float:
    on_gpu = settings.backend is not BackendChoice.CPU and has_driver()
    return settings.start_seconds or (GPU_START_SECONDS if on_gpu else CPU_START_SECONDS)


def load_chain(settings: Settings, gpu_servers: GpuServers | None = None) -> "Chain":
    """Load the chain. Call it only in a child: CUDA does not survive a fork, and native code can crash."""
    threads = max(1, usable_cores() // process_count(settings))
    with _gc_paused():
        # Slow to import, and the parent process never needs them.
        from pipeline.inference.gpu_server.remote_chain import open_remote_chain  # noqa: PLC0415
        from pipeline.inference.loading import open_local_chain  # noqa: PLC0415

        vocabulary = load_vocabulary(settings.vocabulary)
        for_screens = vocabulary if settings.read_screen else None
        if gpu_servers:
            chain = open_remote_chain(settings.bundle, gpu_servers, for_screens)
        else:
            chain = open_local_chain(
                settings.bundle,
                settings.backend,
                cache=settings.cache,
                threads=threads,
                precision=settings.precision,
                vocabulary=for_screens,
            )
        return replace(chain, vocabulary=vocabulary)


@contextmanager
def _gc_paused() -> Iterator[None]:
    """Pause garbage collection, then freeze what was loaded: it stays for good, so need never be scanned."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def try_model(settings: Settings, gpu_servers: GpuServers | None = None) -> Model:
    """Load the chain, which checks its golden findings, and describe its model."""
    return model_of(start_chain(settings, gpu_servers))
