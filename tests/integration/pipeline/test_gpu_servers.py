"""Real GPU server processes, with the `cpu` backend where a node would have a GPU."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from pipeline.backends.backend import BackendChoice, Precision
from pipeline.core.errors import BackendError, BundleError
from pipeline.core.graphs import Graph
from pipeline.inference.gpu_server.remote_chain import open_remote_chain
from pipeline.inference.gpu_server.supervisor import ServerOptions, start_gpu_servers, start_gpu_servers_on
from pipeline.phantoms.screen import ScreenStyle
from pipeline.phantoms.study import random_study

CALLER_THAT_DIES = """
import os, socket, sys
caller = socket.socket(socket.AF_UNIX)
caller.connect(sys.argv[1])
caller.recv(1)
os.kill(os.getpid(), 9)
"""


def server_process():
    (gpu_server,) = [
        gpu_server
        for supervisor in psutil.Process().children()
        for gpu_server in supervisor.children()
        if is_server(gpu_server)
    ]
    return gpu_server


def is_server(process):
    return any("thyrad-batch" in region.path for region in process.memory_maps())


def test_a_gpu_server_outlives_its_callers_and_they_outlive_it(chain, tmp_path):
    files = random_study(1, healthy=1, screen=ScreenStyle(rows=360, columns=480)).write(tmp_path)
    expected = chain.analyse(files)
    assert any(findings.detections for findings in expected)
    with start_gpu_servers_on(["0"], ServerOptions(None, BackendChoice.CPU, tmp_path)) as servers:
        fed = open_remote_chain(None, servers)
        assert fed.description == chain.description
        first = server_process()
        subprocess.run([sys.executable, "-c", CALLER_THAT_DIES, *servers.sockets], check=False)
        first.terminate()  # As a service manager does to every process, while batches are still running.
        assert fed.analyse(files) == expected
        assert server_process() == first

        first.suspend()
        threading.Timer(0.3, os.kill, (first.pid, signal.SIGKILL)).start()
        assert fed.analyse(files) == expected
        second = server_process()
    assert second != first
    assert not second.is_running()
    assert not Path(servers.sockets[0]).parent.exists()


def test_a_gpu_server_loads_the_workers_precision_and_the_text_graphs(tmp_path):
    options = ServerOptions(None, BackendChoice.CPU, tmp_path, Precision.FP32, read_screen=True)
    with start_gpu_servers_on(["0"], options) as servers:
        fed = open_remote_chain(None, servers)
        assert fed.description.endswith(", FP32")
        assert fed.backend.signatures.keys() == set(Graph) - {Graph.TEXT}


def test_what_keeps_a_gpu_server_from_starting_reaches_its_callers(tmp_path):
    with (
        start_gpu_servers_on(
            ["0"], ServerOptions(tmp_path / "missing", BackendChoice.CPU, tmp_path)
        ) as servers,
        pytest.raises(BundleError, match="missing is not a readable bundle"),
    ):
        open_remote_chain(None, servers)


def test_without_a_gpu_no_process_is_started(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.inference.gpu_server.supervisor.has_driver", lambda: False)
    with start_gpu_servers(ServerOptions(None, BackendChoice.AUTO, tmp_path)) as servers:
        assert servers is None


def test_a_driver_that_does_not_answer_stops_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.inference.gpu_server.supervisor.has_driver", lambda: True)
    monkeypatch.setattr("pipeline.inference.gpu_server.supervisor.DRIVER_SECONDS", 0)
    with (
        pytest.raises(BackendError, match="gave no answer"),
        start_gpu_servers(ServerOptions(None, BackendChoice.AUTO, tmp_path)),
    ):
        pass
