import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.core.graphs import Graph
from tests.support.graphs import small_graphs

# The hook stops each attempt before it is made, on any thread, and the report comes last at exit.
WATCH = """
import atexit, json, sys
attempts = []

def stop(event, arguments):
    if event.startswith(("socket.", "urllib.", "subprocess.", "os.fork", "os.posix_spawn")):
        attempts.append(event)
        raise PermissionError(event)

def report():
    loaded = [name for name, module in sys.modules.items() if module]
    print(json.dumps({"attempts": attempts, "modules": loaded}))

atexit.register(report)
sys.addaudithook(stop)
"""

WORK = """
from pathlib import Path
import numpy as np
from pipeline.backends.backend import BackendChoice
from pipeline.core.graphs import Graph
from pipeline.backends.select import open_backend

graphs = {Graph.FIND: sys.stdin.buffer.read()}
backend = open_backend(BackendChoice.CPU, graphs, cache=Path.home(), threads=2)
backend.run(Graph.FIND, {"views": np.zeros((3, 1, 48, 64), np.uint8)})
"""


def watched(program, home):
    """In a fresh interpreter and a bare environment, since CI=true would silence OpenVINO anyway."""
    root = Path(__file__).parents[4]
    process = subprocess.run(
        [sys.executable, "-c", WATCH + program],
        input=small_graphs()[Graph.FIND],
        env={"HOME": str(home), "TMPDIR": str(home), "PYTHONPATH": str(root)},
        cwd=home,
        capture_output=True,
        check=False,
    )
    return process, json.loads(process.stdout)


def test_rule_9_the_cpu_backend_connects_to_nothing_and_writes_nothing(tmp_path):
    process, report = watched(WORK, tmp_path)
    assert process.returncode == 0, process.stderr.decode()
    assert report["attempts"] == []
    assert list(tmp_path.iterdir()) == []
    assert "openvino" in report["modules"]
    assert not {"openvino_telemetry", "openvino.tools.ovc", "onnxruntime", "torch"} & {*report["modules"]}


def test_the_watch_sees_and_stops_a_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        _, report = watched(f"import socket; socket.create_connection({server.getsockname()})", tmp_path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert report["attempts"]
