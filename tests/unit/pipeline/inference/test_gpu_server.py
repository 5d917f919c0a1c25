"""The GPU server and its clients in one process, over real sockets and shared memory."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import zip_longest
from types import SimpleNamespace

import numpy as np
import pytest

from pipeline.backends.backend import BackendChoice
from pipeline.backends.signature import GraphSignature, TensorSpec
from pipeline.core.errors import BackendError, BundleError
from pipeline.core.graphs import Graph
from pipeline.inference.gpu_server import server
from pipeline.inference.gpu_server.batcher import DynamicBatcher
from pipeline.inference.gpu_server.client import RemoteBackend
from pipeline.inference.gpu_server.supervisor import GpuServers

FLOATS = TensorSpec(np.dtype("f4"), (3,))
INPUTS = {"pixels": TensorSpec(np.dtype("u1"), (3,)), "x": FLOATS}


class Adder:
    name, description = BackendChoice.CUDA, "an adder"

    def __init__(self, before=lambda: None):
        self.signatures = {Graph.GRADE: GraphSignature(Graph.GRADE, INPUTS, {"sum": FLOATS, "x": FLOATS})}
        self.before, self.runs = before, []

    def run(self, graph, inputs):
        self.runs.append(len(inputs["x"]))
        self.before()
        return {"sum": inputs["x"] + inputs["pixels"], "x": inputs["x"]}


def batch(rows, seed=0):
    random = np.random.default_rng(seed)
    return {"pixels": random.integers(256, size=(rows, 3), dtype="u1"), "x": random.random((rows, 3), "f4")}


def check(client, inputs):
    outputs = client.run(Graph.GRADE, inputs)
    np.testing.assert_array_equal(outputs["sum"], inputs["x"] + inputs["pixels"])
    np.testing.assert_array_equal(outputs["x"], inputs["x"])


def fail():
    raise BackendError("an illegal memory access")


@pytest.fixture
def gpu_server(tmp_path_factory):
    """Serves each backend until it fails, and then the next, as the supervisor has it."""
    listeners = []

    def start(*backends, bundles=()):
        path, endings = str(tmp_path_factory.mktemp("e") / "s"), []
        listeners.append(listener := socket.create_server(path, family=socket.AF_UNIX))

        def serve():
            with listener, suppress(OSError, ValueError):
                for backend, bundle in zip_longest(backends, bundles, fillvalue="bundle"):
                    try:
                        server.GpuServer(bundle, [backend]).serve(listener)
                    except BackendError as error:
                        endings.append(str(error))

        threading.Thread(target=serve, daemon=True).start()
        return SimpleNamespace(path=path, endings=endings)

    yield start
    for listener in listeners:
        listener.close()


def client_of(*servers, bundle="bundle"):
    return RemoteBackend(GpuServers(tuple(served.path for served in servers)), bundle)


def test_callers_get_their_own_rows_and_two_gpus_share_the_calls(gpu_server):
    first, second = Adder(), Adder()
    client = client_of(gpu_server(first), gpu_server(second))
    assert client.description == "an adder, 2 GPUs"
    batches = [batch(rows, seed) for seed in range(10) for rows in (0, 1, 17, 150)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda inputs: check(client, inputs), batches))
    assert sum(first.runs + second.runs) == 10 * 168
    assert min(sum(first.runs), sum(second.runs)) > 168


def test_calls_that_come_during_a_run_go_into_the_next_together():
    running, go_on = threading.Event(), threading.Event()
    backend = Adder(lambda: (running.set(), go_on.wait()))
    batcher, batches = DynamicBatcher(backend, Graph.GRADE), [batch(rows, rows) for rows in (1, 2, 3, 4)]
    answers = [batcher.submit(batches[0], 1)]
    running.wait()
    answers += [batcher.submit(inputs, len(inputs["x"])) for inputs in batches[1:]]
    go_on.set()
    for answer, inputs in zip(answers, batches, strict=True):
        np.testing.assert_array_equal(answer.result(30)["x"], inputs["x"])
    assert backend.runs == [1, 9]


def test_a_wrong_batch_never_reaches_the_gpu_server(gpu_server):
    client = client_of(gpu_server(backend := Adder()))
    with pytest.raises(BackendError, match="The grade graph takes"):
        client.run(Graph.GRADE, {"x": batch(1)["x"]})
    assert not backend.runs


def test_a_device_that_failed_runs_nothing_more_and_its_replacement_answers(gpu_server):
    served = gpu_server(broken := Adder(fail), Adder())
    one, other = client_of(served), client_of(served)
    check(one, batch(5))
    check(other, batch(6))
    assert (served.endings, broken.runs) == (["an illegal memory access"], [5])


def test_a_device_that_keeps_failing_is_an_error_in_its_own_words(gpu_server):
    with pytest.raises(BackendError, match="an illegal memory access"):
        client_of(gpu_server(*(Adder(fail) for _ in range(3)))).run(Graph.GRADE, batch(1))


def test_a_run_that_hangs_ends_the_gpu_server(gpu_server, monkeypatch):
    monkeypatch.setattr(server, "HANG_SECONDS", 0.05)
    go_on = threading.Event()
    served = gpu_server(Adder(go_on.wait))
    with ThreadPoolExecutor() as pool:
        pool.submit(check, client_of(served), batch(1))
        while not served.endings:
            time.sleep(0.02)
        go_on.set()
    assert "gave no answer" in served.endings[0]


def test_a_replacement_with_another_bundle_is_the_backends_fault_and_no_images(gpu_server):
    client = client_of(gpu_server(Adder(fail), Adder(), bundles=("bundle", "another")))
    with pytest.raises(BackendError, match=r"could not be replaced.*have changed"):
        client.run(Graph.GRADE, batch(1))


def test_a_gpu_server_with_another_bundle_is_refused(gpu_server):
    with pytest.raises(BundleError, match="have changed"):
        client_of(gpu_server(Adder()), bundle="another")
