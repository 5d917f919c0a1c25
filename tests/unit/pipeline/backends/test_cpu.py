import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from pipeline.backends import cpu, select
from pipeline.backends.backend import BackendChoice
from pipeline.backends.cpu import CpuBackend
from pipeline.backends.select import open_backend
from pipeline.bundle.bundle import load_bundle
from pipeline.core.errors import BackendError
from pipeline.core.graphs import BUNDLE_GRAPHS, Graph
from tests.support.graphs import assert_close, batch_for, near_the_thresholds, rows_of, small_graphs


@pytest.fixture(scope="module")
def starter():
    return load_bundle()


@pytest.fixture(scope="module")
def backend(starter):
    return CpuBackend(starter.graphs, threads=2)


@pytest.fixture(scope="module")
def small():
    return CpuBackend(small_graphs(), threads=2)


@pytest.mark.parametrize("graph", BUNDLE_GRAPHS)
def test_a_row_is_bit_identical_whatever_its_batch_and_the_threads(starter, backend, graph):
    batch = batch_for(graph, starter.graph(graph), 7)
    whole = backend.run(graph, batch)
    assert not np.array_equal(*next(iter(whole.values()))[:2])
    for rows in ([], [3], [6, 0, 0, 2]):
        assert_close(backend.run(graph, rows_of(batch, rows)), rows_of(whole, rows), 0)
    for threads in (1, 5):
        assert_close(CpuBackend({graph: starter.graph(graph)}, threads=threads).run(graph, batch), whole, 0)


def test_thresholds_stay_in_fp32(small):
    batch, splits = near_the_thresholds(6)
    np.testing.assert_array_equal(small.run(Graph.GRADE, batch)["splits"], splits)


def test_concurrent_callers_get_their_own_results_from_no_more_threads_than_allowed(small, monkeypatch):
    calls = [
        (graph, batch_for(graph, content, 5, seed))
        for seed in range(8)
        for graph, content in small_graphs().items()
    ]
    alone = [small.run(*call) for call in calls]
    workers, run_row = set(), cpu._CompiledGraph.run_row

    def watched(*arguments):
        workers.add(threading.get_ident())
        return run_row(*arguments)

    monkeypatch.setattr(cpu._CompiledGraph, "run_row", watched)
    with ThreadPoolExecutor(6) as pool:
        for actual, expected in zip(
            pool.map(lambda call: small.run(*call), calls * 5), alone * 5, strict=True
        ):
            assert_close(actual, expected, 0)
    assert len(workers) <= 2


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda features: features.astype(float), r"takes .* float32 \[N, 8\], not .* float64 \[N, 8\]"),
        (lambda features: features[:, :1], r"not .* float32 \[N, 1\]"),
        (lambda features: features[:1], r"differ in length: \[1, 2\]"),
    ],
)
def test_a_batch_that_does_not_fit_is_refused(small, change, complaint):
    batch, _ = near_the_thresholds(2)
    with pytest.raises(BackendError, match=complaint):
        small.run(Graph.GRADE, {**batch, "features": change(batch["features"])})


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda graph: setattr(graph.node[-1], "op_type", "Unheard"), r"(?s)could not compile.*Unheard"),
        (lambda graph: graph.initializer[0].external_data.add(key="location", value="x"), "other files"),
        (lambda graph: setattr(graph.input[0].type.tensor_type.shape.dim[0], "dim_value", 2), "first axis"),
        (lambda graph: graph.Clear(), "must have inputs"),
    ],
)
def test_an_unusable_graph_is_refused(spoil, complaint):
    model = onnx.load_from_string(small_graphs()[Graph.FIND])
    spoil(model.graph)
    with pytest.raises(BackendError, match=complaint):
        CpuBackend({Graph.FIND: model.SerializeToString()}, threads=1)


FIRST_BATCH = """
import builtins, sys, time
import numpy as np
from pipeline.core.graphs import BUNDLE_GRAPHS, Graph
from pipeline.backends.cpu import CpuBackend

backend = CpuBackend({Graph.FIND: sys.stdin.buffer.read()}, threads=4)
plain = builtins.__import__
builtins.__import__ = lambda *arguments, **options: time.sleep(0.05) or plain(*arguments, **options)
backend.run(Graph.FIND, {"views": np.zeros((8, 1, 48, 64), np.uint8)})
"""


def test_the_first_batch_of_a_process_cannot_deadlock():
    """OpenVINO imports NumPy under a C++ lock on first use. A slow import lets a second thread meet it."""
    subprocess.run(
        [sys.executable, "-c", FIRST_BATCH], input=small_graphs()[Graph.FIND], timeout=60, check=True
    )


def test_bytes_that_are_not_onnx_are_refused():
    with pytest.raises(BackendError, match="find graph is not ONNX"):
        CpuBackend({Graph.FIND: b"not a graph"}, threads=1)


def test_without_a_gpu_auto_takes_the_cpu_and_a_named_gpu_backend_refuses(tmp_path, monkeypatch):
    monkeypatch.setattr(select, "has_driver", lambda: False)
    assert (
        open_backend(BackendChoice.AUTO, small_graphs(), cache=tmp_path, threads=1).name == BackendChoice.CPU
    )
    for choice in (BackendChoice.CUDA, BackendChoice.TENSORRT):
        with pytest.raises(BackendError, match=f"{choice} backend is not available: .* no NVIDIA driver"):
            open_backend(choice, small_graphs(), cache=tmp_path, threads=1)
