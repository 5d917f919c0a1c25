"""The GPU backends' host logic, with CUDA and TensorRT's runtime replaced. tests/gpu has the real thing."""

import ctypes
import gc
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import MagicMock, Mock

import numpy as np
import pytest
import tensorrt_rtx
import torch

from pipeline.backends import select, tensorrt_engines
from pipeline.backends.backend import BackendChoice
from pipeline.backends.buckets import BUCKETS
from pipeline.backends.cpu import CpuBackend
from pipeline.backends.runner import GpuRunner, Program, _capture
from pipeline.backends.select import open_backend
from pipeline.backends.signature import GraphSignature, TensorSpec
from pipeline.backends.tensorrt import open_tensorrt
from pipeline.backends.tensorrt_engines import EngineCache
from pipeline.core.errors import BackendError
from pipeline.core.graphs import Graph
from tests.support.graphs import assert_close, batch_for, small_graphs
from tests.support.pretend_gpu import pretend_gpu

COLUMNS = TensorSpec(np.dtype("float32"), (3,))
SIGNATURE = GraphSignature(Graph.GRADE, {"x": COLUMNS}, {"y": COLUMNS})


@pytest.fixture(autouse=True)
def gpu(monkeypatch):
    small_graphs()
    pretend_gpu(monkeypatch)


@pytest.fixture
def launched():
    return []


@pytest.fixture
def doubler(launched):
    def bind(size, inputs, outputs):
        def launch():
            launched.append(size)
            torch.mul(inputs["x"], 2, out=outputs["y"])

        return launch

    runner = GpuRunner(BackendChoice.CUDA, "Test", {Graph.GRADE: Program(SIGNATURE, bind)})
    launched.clear()
    return runner


def numbers(rows, start=0):
    return np.arange(start, start + rows * 3, dtype=np.float32).reshape(rows, 3)


@pytest.mark.parametrize(
    ("rows", "buckets"), [(0, []), (1, [1]), (5, [16]), (64, [64]), (65, [64, 1]), (260, [64] * 4 + [4])]
)
def test_a_batch_is_cut_and_padded_to_buckets(doubler, launched, rows, buckets):
    np.testing.assert_array_equal(doubler.run(Graph.GRADE, {"x": numbers(rows)})["y"], 2 * numbers(rows))
    assert launched == buckets


def test_concurrent_callers_get_their_own_rows(doubler):
    batches = [numbers(rows, start) for start in range(10) for rows in (3, 70)]
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda x: doubler.run(Graph.GRADE, {"x": x})["y"], batches)
    for x, y in zip(batches, results, strict=True):
        np.testing.assert_array_equal(y, 2 * x)


def test_auto_takes_cuda_without_tensorrt_and_it_agrees_with_fp32(tmp_path, monkeypatch):
    monkeypatch.setattr(select, "find_spec", {"torch": True}.get)
    backend = open_backend(BackendChoice.AUTO, small_graphs(), cache=tmp_path, threads=1)
    assert backend.name == BackendChoice.CUDA
    assert backend.description == f"PyTorch {torch.__version__} on Pretend GPU"
    reference = CpuBackend(small_graphs(), threads=1)
    for graph, content in small_graphs().items():
        batch = batch_for(graph, content, 3)
        assert_close(backend.run(graph, batch), reference.run(graph, batch), 1e-4)


def test_a_gpu_that_fails_to_start_is_an_error_even_under_auto(tmp_path, monkeypatch):
    monkeypatch.setattr(select, "find_spec", {"torch": True}.get)
    monkeypatch.setattr(torch.cuda, "Stream", Mock(side_effect=RuntimeError("out of memory")))
    with pytest.raises(BackendError, match="cuda backend could not start: out of memory"):
        open_backend(BackendChoice.AUTO, small_graphs(), cache=tmp_path, threads=1)


@pytest.mark.parametrize(
    ("visible", "gpus"), [(None, ["0", "1"]), ("3, 1", ["3", "1"]), ("GPU-a,GPU-b,-1,2", ["GPU-a", "GPU-b"])]
)
def test_each_gpu_is_named_as_the_operator_named_it(monkeypatch, visible, gpus):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(select.os, "environ", {"CUDA_VISIBLE_DEVICES": visible} if visible else {})
    assert select.gpus_for(BackendChoice.AUTO) == gpus


class PretendTensorRt:
    """Has only the real classes' attributes. Its engines fill the `neck` output with their profile."""

    __name__, __version__ = "tensorrt", "11.0"
    ILogger = tensorrt_rtx.ILogger
    ExecutionContextAllocationStrategy = tensorrt_rtx.ExecutionContextAllocationStrategy

    def __init__(self):
        engine = Mock(tensorrt_rtx.ICudaEngine, device_memory_size_v2=256)
        engine.create_execution_context.side_effect = self.context
        runtime = Mock(tensorrt_rtx.Runtime)
        runtime.deserialize_cuda_engine.side_effect = {b"good": engine}.get
        self.Runtime = lambda logger: runtime

    def context(self, strategy):
        context = Mock(tensorrt_rtx.IExecutionContext)

        def execute(stream):
            profile = context.set_optimization_profile_async.call_args.args[0]
            context.set_input_shape.assert_called_once_with("views", (BUCKETS[profile], 1, 48, 64))
            addresses = dict(call.args for call in context.set_tensor_address.call_args_list)
            assert addresses.keys() == {"views", "nodule", "neck"}
            (ctypes.c_float * BUCKETS[profile]).from_address(addresses["neck"])[:] = [profile] * BUCKETS[
                profile
            ]
            return True

        context.execute_async_v3.side_effect = execute
        return context


def opened_with(builds, tmp_path, monkeypatch):
    monkeypatch.setattr(tensorrt_engines, "build_engine", Mock(side_effect=builds))
    return open_tensorrt(
        {Graph.FIND: small_graphs()[Graph.FIND]}, EngineCache(PretendTensorRt(), "GPU", tmp_path)
    )


def test_tensorrt_replaces_a_refused_engine_and_gives_each_bucket_its_profile(tmp_path, monkeypatch):
    backend = opened_with([b"stale", b"good"], tmp_path, monkeypatch)
    neck = backend.run(Graph.FIND, batch_for(Graph.FIND, small_graphs()[Graph.FIND], 67))["neck"]
    assert neck.ravel().tolist() == [BUCKETS.index(64)] * 64 + [BUCKETS.index(4)] * 3


def test_an_engine_that_is_refused_when_fresh_is_an_error(tmp_path, monkeypatch):
    with pytest.raises(BackendError, match="could not load the find engine"):
        opened_with([b"stale", b"stale"], tmp_path, monkeypatch)


def test_no_garbage_is_collected_during_a_capture(monkeypatch):
    for name in ("CUDAGraph", "graph"):
        monkeypatch.setattr(torch.cuda, name, MagicMock())
    collecting = []
    _capture(lambda: collecting.append(gc.isenabled()), Mock(), None)
    assert collecting == [False]
    assert gc.isenabled()
