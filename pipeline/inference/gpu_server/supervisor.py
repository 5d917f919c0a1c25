"""Starts a server process for each GPU, under a supervisor that replaces any that dies.

The supervisor holds the listening sockets, so a caller waits for a replacement and is never refused. It is a
process and not a thread, since the worker that starts it goes on to fork.
"""

import ctypes
import logging
import multiprocessing
import os
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path

from pipeline.backends.backend import BackendChoice, Precision
from pipeline.backends.select import gpus_for, has_driver
from pipeline.core.errors import BackendError, ThyradError
from pipeline.core.processes import SPAWN, exit_with_parent, ignore_stop_signals

DRIVER_SECONDS = 300
"""Most of it is for importing PyTorch from a cold disk."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GpuServers:
    """The socket paths of a worker's GPU servers."""

    sockets: tuple[str, ...]


@dataclass(frozen=True)
class ServerOptions:
    """What every server of a worker loads."""

    bundle: Path | None
    backend: BackendChoice
    cache: Path
    precision: Precision = Precision.AUTO
    read_screen: bool = False
    """Load the text graphs too."""
    configure_logging: Callable[[], None] = logging.basicConfig
    """Called in each new process, so it must pickle."""


@dataclass(frozen=True)
class _Config:
    """The arguments of one server process."""

    options: ServerOptions
    device: str
    listener: socket.socket


@contextmanager
def start_gpu_servers(options: ServerOptions) -> Iterator[GpuServers | None]:
    """Start a server for each GPU. Yield None if there is no GPU to use."""
    devices: Sequence[str] = ()
    if options.backend is not BackendChoice.CPU and has_driver():
        # In a child, since counting starts CUDA, which does not survive a fork. Leaving the block kills it.
        with SPAWN.Pool(1) as pool:
            try:
                devices = pool.apply_async(gpus_for, [options.backend]).get(DRIVER_SECONDS)
            except multiprocessing.TimeoutError:
                raise BackendError(
                    f"The NVIDIA driver crashed, or gave no answer in {DRIVER_SECONDS} s. Check `nvidia-smi`."
                ) from None
    if not devices:
        yield None
        return
    with start_gpu_servers_on(devices, options) as servers:
        yield servers


@contextmanager
def start_gpu_servers_on(devices: Sequence[str], options: ServerOptions) -> Iterator[GpuServers]:
    """Start a server on each device, a value for CUDA_VISIBLE_DEVICES, without waiting for it to load."""
    folder = Path(tempfile.mkdtemp(prefix="thyrad-"))  # Closed to other users.
    sockets = tuple(str(folder / str(number)) for number in range(len(devices)))
    configs = [
        _Config(options, device, socket.create_server(path, family=socket.AF_UNIX))
        for device, path in zip(devices, sockets, strict=True)
    ]
    stop_reader, stop_writer = SPAWN.Pipe(duplex=False)
    supervisor = SPAWN.Process(
        target=_supervise, args=(configs, stop_reader, folder), name="thyrad-supervisor"
    )
    supervisor.start()
    for config in configs:
        config.listener.close()
    try:
        yield GpuServers(sockets)
    finally:
        stop_writer.send(None)
        supervisor.join()


def _supervise(configs: Sequence[_Config], stop: Connection, folder: Path) -> None:
    """Replace servers that die, until the worker ends or a server crashes before it can serve."""
    ignore_stop_signals()  # The servers inherit this, so that the current batches can finish.
    configs[0].options.configure_logging()
    servers = [_ServerProcess(config) for config in configs]
    try:
        while stop not in wait([stop, *(server.process.sentinel for server in servers)]):
            for number, server in enumerate(servers):
                if (status := server.process.exitcode) is None:
                    continue
                log.error("The server process of GPU %s ended with status %s.", server.config.device, status)
                if not server.started.value:
                    return
                servers[number] = _ServerProcess(server.config)
    finally:
        for server in servers:
            server.process.kill()
            server.process.join()
        shutil.rmtree(folder, ignore_errors=True)


class _ServerProcess:
    def __init__(self, config: _Config) -> None:
        self.config = config
        self.started = SPAWN.RawValue(ctypes.c_bool)
        self.process = SPAWN.Process(target=_run_server, args=(config, self.started), name="thyrad-gpu")
        self.process.start()


def _run_server(config: _Config, started: ctypes.c_bool) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = config.device
    exit_with_parent()
    config.options.configure_logging()
    try:
        _serve(config, started)
    except Exception:
        log.exception("The server process of GPU %s failed.", config.device)
    os._exit(1)  # An orderly exit would wait for a device that hangs.


def _serve(config: _Config, started: ctypes.c_bool) -> None:
    # These load NumPy and OpenCV, which the process that starts the supervisor does not need.
    from pipeline.inference.gpu_server.server import GpuServer, refuse_callers  # noqa: PLC0415
    from pipeline.inference.loading import open_local_chain, open_text_backend  # noqa: PLC0415

    options = config.options
    try:
        # With its golden check, so that every GPU and every replacement is checked before it serves.
        chain = open_local_chain(
            options.bundle, options.backend, cache=options.cache, threads=1, precision=options.precision
        )
        backends = [chain.backend]
        if options.read_screen:
            backends.append(open_text_backend(chain.backend.name, cache=options.cache, shared_memory=True))
    except ThyradError as error:
        refuse_callers(config.listener, error)
        return
    started.value = True
    GpuServer(chain.bundle.id, backends).serve(config.listener)
