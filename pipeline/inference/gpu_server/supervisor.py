"""Starts an engine process for each GPU, under a keeper that replaces any that dies.

The keeper holds the listening sockets, so a caller waits out a replacement and is never refused. It is a
process, since the worker that starts it goes on to fork.
"""

import ctypes
import logging
import multiprocessing
import os
import shutil
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path

from pipeline.backends.backend import BackendChoice
from pipeline.backends.select import gpus_for, has_driver
from pipeline.core.errors import BackendError, ThyradError

DRIVER_SECONDS = 300
"""Most of it is for importing PyTorch from a cold disk."""

_FRESH = multiprocessing.get_context("spawn")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GpuServers:
    """Where a worker's engine processes listen."""

    sockets: tuple[str, ...]


@dataclass(frozen=True)
class _Post:
    """All that one engine process is started with."""

    bundle: Path | None
    backend: BackendChoice
    cache: Path
    device: str
    listener: socket.socket


@contextmanager
def gpu_servers(bundle: Path | None, backend: BackendChoice, *, cache: Path) -> Iterator[GpuServers | None]:
    """Start a server for each GPU. Yield None if there is no GPU to use."""
    devices: Sequence[str] = ()
    if backend is not BackendChoice.CPU and has_driver():
        # In a child, since counting starts CUDA, which does not survive a fork. Leaving the block kills it.
        with _FRESH.Pool(1) as pool:
            try:
                devices = pool.apply_async(gpus_for, [backend]).get(DRIVER_SECONDS)
            except multiprocessing.TimeoutError:
                raise BackendError(
                    f"The NVIDIA driver crashed, or gave no answer in {DRIVER_SECONDS} s. Check `nvidia-smi`."
                ) from None
    if not devices:
        yield None
        return
    with gpu_servers_on(devices, bundle, backend, cache=cache) as engines:
        yield engines


@contextmanager
def gpu_servers_on(
    devices: Sequence[str], bundle: Path | None, backend: BackendChoice, *, cache: Path
) -> Iterator[GpuServers]:
    """Returns at once. Each device is a value for CUDA_VISIBLE_DEVICES."""
    folder = Path(tempfile.mkdtemp(prefix="thyrad-"))  # Closed to other users.
    sockets = tuple(str(folder / str(number)) for number in range(len(devices)))
    posts = [
        _Post(bundle, backend, cache, device, socket.create_server(path, family=socket.AF_UNIX))
        for device, path in zip(devices, sockets, strict=True)
    ]
    dismissed, dismiss = _FRESH.Pipe(duplex=False)
    keeper = _FRESH.Process(target=_keep, args=(posts, dismissed, folder), name="thyrad-keeper")
    keeper.start()
    for post in posts:
        post.listener.close()
    try:
        yield GpuServers(sockets)
    finally:
        dismiss.send(None)
        keeper.join()


def _keep(posts: Sequence[_Post], dismissed: Connection, folder: Path) -> None:
    """Until the worker ends or dies, or an engine crashes before it can serve."""
    _ignore_signals()
    engines = [_Engine(post) for post in posts]
    try:
        while dismissed not in wait([dismissed, *(engine.process.sentinel for engine in engines)]):
            for number, engine in enumerate(engines):
                if (status := engine.process.exitcode) is None:
                    continue
                log.error("The engine process of GPU %s ended with status %s.", engine.post.device, status)
                if not engine.started.value:
                    return
                engines[number] = _Engine(engine.post)
    finally:
        for engine in engines:
            engine.process.kill()
            engine.process.join()
        shutil.rmtree(folder, ignore_errors=True)


class _Engine:
    def __init__(self, post: _Post) -> None:
        self.post = post
        self.started = _FRESH.RawValue(ctypes.c_bool)
        self.process = _FRESH.Process(target=_run_engine, args=(post, self.started), name="thyrad-engine")
        self.process.start()


def _run_engine(post: _Post, started: ctypes.c_bool) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = post.device
    threading.Thread(target=_follow_keeper, daemon=True).start()
    try:
        _serve(post, started)
    except Exception:
        log.exception("The engine process of GPU %s failed.", post.device)
    os._exit(1)  # An orderly exit would wait for a device that hangs.


def _serve(post: _Post, started: ctypes.c_bool) -> None:
    from pipeline.inference.gpu_server.protocol import GraphRole
    from pipeline.inference.gpu_server.server import GpuServer, turn_away
    from pipeline.inference.loading import open_local_chain

    try:
        # With its golden check, so that every GPU and every replacement is proved before it serves.
        chain = open_local_chain(post.bundle, post.backend, cache=post.cache, threads=1)
    except ThyradError as error:
        turn_away(post.listener, error)
        return
    started.value = True
    backends = {GraphRole.EXACT: chain.backend, GraphRole.PREFILTER: chain.prefilter or chain.backend}
    GpuServer(chain.bundle.id, backends).serve(post.listener)


def _ignore_signals() -> None:
    """A terminal or a service manager signals the whole group, and the batches in hand must still finish.

    The engines inherit this.
    """
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


def _follow_keeper() -> None:
    if keeper := multiprocessing.parent_process():
        keeper.join()
    os._exit(1)
