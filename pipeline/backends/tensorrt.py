"""The `tensorrt` backend. PyTorch supplies the buffers, streams and CUDA graphs."""

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from pipeline.backends import runner
from pipeline.backends.backend import BackendChoice
from pipeline.backends.buckets import buckets_of
from pipeline.backends.runner import GpuRunner, Launch, Program, Tensors
from pipeline.backends.signature import GraphSignature, parse_graph
from pipeline.backends.tensorrt_engines import EngineCache
from pipeline.backends.tensorrt_log import create
from pipeline.core.errors import BackendError
from pipeline.core.graphs import Graph


def engine_cache(folder: Path) -> EngineCache:
    """The engines of this node's GPU. Check first that it has one: without a driver TensorRT crashes."""
    major, minor = torch.cuda.get_device_capability()
    gpu = f"{torch.cuda.get_device_name()} sm{major}{minor}"
    return EngineCache(importlib.import_module("tensorrt"), gpu, folder)


def open_tensorrt(graphs: Mapping[Graph, bytes], cache: EngineCache) -> GpuRunner:
    programs = {
        graph: Program(
            GraphSignature.of(graph, parse_graph(graph, content)), _Engine(cache, graph, content).bind
        )
        for graph, content in graphs.items()
    }
    return GpuRunner(BackendChoice.TENSORRT, f"TensorRT {cache.tensorrt.__version__}", programs)


class _Engine:
    def __init__(self, cache: EngineCache, graph: Graph, content: bytes) -> None:
        self._graph = graph
        self._tensorrt = cache.tensorrt
        # The runtime must outlive its engine.
        self._runtime = create(self._tensorrt, self._tensorrt.Runtime)
        stored = cache.engine(graph, content)
        self._engine = self._runtime.deserialize_cuda_engine(stored)
        if self._engine is None:
            self._engine = self._runtime.deserialize_cuda_engine(cache.engine(graph, content, refused=stored))
        self._check(self._engine is not None, "load")
        # Launches never overlap, so the contexts of all buckets share their working memory.
        size = max(self._engine.device_memory_size_v2, 1)
        self._workspace = torch.empty(size, dtype=torch.uint8, device=runner.DEVICE)

    def bind(self, size: int, inputs: Tensors, outputs: Tensors) -> Launch:
        """A context for each bucket: a CUDA graph is void once the shapes of its context change."""
        context = self._engine.create_execution_context(
            self._tensorrt.ExecutionContextAllocationStrategy.USER_MANAGED
        )
        self._check(context is not None, "create a context for")
        profile = buckets_of(self._graph).index(size)
        self._check(context.set_optimization_profile_async(profile, _stream()), "pick a profile of")
        context.set_device_memory(self._workspace.data_ptr(), len(self._workspace))
        for name, buffer in inputs.items():
            self._check(context.set_input_shape(name, tuple(buffer.shape)), f"shape {name} of")
        for name, buffer in {**inputs, **outputs}.items():
            # An empty tensor has no address, but TensorRT wants one.
            address = buffer.data_ptr() or self._workspace.data_ptr()
            self._check(context.set_tensor_address(name, address), f"bind {name} of")
        return lambda: self._check(context.execute_async_v3(_stream()), "run")

    def _check(self, succeeded: bool, action: str) -> None:
        if not succeeded:
            raise BackendError(f"TensorRT could not {action} the {self._graph} engine; see the log.")


def _stream() -> Any:
    return torch.cuda.current_stream().cuda_stream
