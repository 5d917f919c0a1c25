"""Keeps a GPU fed, for `tensorrt` and `cuda` alike.

Each graph is captured once for each bucket, as a CUDA graph over fixed buffers. Batches pass through pinned
memory on three streams, so one chunk uploads and another downloads while a third is computed.
"""

import gc
import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pipeline.backends.backend import BackendChoice
from pipeline.backends.buckets import bucket_for, buckets_of
from pipeline.backends.signature import Batch, GraphSignature, TensorSpec
from pipeline.core.arrays import Floats
from pipeline.core.errors import BackendError
from pipeline.core.graphs import Graph

DEVICE = "cuda"
CHUNKS_IN_FLIGHT = 3
"""For each caller: one on each stream."""

Tensors: TypeAlias = Mapping[str, Tensor]
Launch: TypeAlias = Callable[[], None]


@dataclass(frozen=True)
class Program:
    signature: GraphSignature
    bind: Callable[[int, Tensors, Tensors], Launch]
    """Given a bucket and its input and output buffers, what enqueues the graph on the current stream."""


@dataclass(frozen=True)
class _Bucket:
    inputs: Tensors
    outputs: Tensors
    replay: Launch
    launch: Launch
    """Owns the weights and contexts that `replay` knows only by address."""


@dataclass(frozen=True)
class _Chunk:
    span: slice
    results: Tensors
    downloaded: torch.cuda.Event

    def collect(self, outputs: Mapping[str, Floats]) -> None:
        self.downloaded.synchronize()
        for name, result in self.results.items():
            outputs[name][self.span] = result.numpy()


class GpuRunner:
    def __init__(self, name: BackendChoice, runtime: str, programs: Mapping[Graph, Program]) -> None:
        self.name = name
        self.description = f"{runtime} on {torch.cuda.get_device_name()}"
        self.signatures = {graph: program.signature for graph, program in programs.items()}
        self._enqueuing = threading.Lock()
        self._upload, self._compute, self._download = (torch.cuda.Stream() for _ in range(3))  # type: ignore[no-untyped-call]
        # Replays never overlap, so they can all use the same working memory.
        pool = torch.cuda.graph_pool_handle()
        with torch.cuda.stream(self._compute):
            self._buckets = {
                (graph, size): self._prepare(program, size, pool)
                for graph, program in programs.items()
                for size in reversed(buckets_of(graph))
            }

    def _prepare(self, program: Program, size: int, pool: Any) -> _Bucket:
        inputs, outputs = _buffers(program.signature.inputs, size), _buffers(program.signature.outputs, size)
        launch = program.bind(size, inputs, outputs)
        # Kernels are chosen and loaded on first use, which a capture does not allow.
        launch()
        return _Bucket(inputs, outputs, _capture(launch, self._compute, pool), launch)

    def run(self, graph: Graph, inputs: Batch) -> dict[str, Floats]:
        rows = self.signatures[graph].count_rows(inputs)
        outputs = self.signatures[graph].empty_outputs(rows)
        in_flight: deque[_Chunk] = deque()
        largest = buckets_of(graph)[-1]
        try:
            for start in range(0, rows, largest):
                in_flight.append(self._enqueue(graph, inputs, slice(start, min(start + largest, rows))))
                if len(in_flight) == CHUNKS_IN_FLIGHT:
                    in_flight.popleft().collect(outputs)
            for chunk in in_flight:
                chunk.collect(outputs)
        except RuntimeError as error:
            raise BackendError(f"The GPU could not run the {graph} graph: {error}") from error
        return outputs

    def _enqueue(self, graph: Graph, inputs: Batch, span: slice) -> _Chunk:
        rows = span.stop - span.start
        bucket = self._buckets[graph, bucket_for(graph, rows)]
        pinned = {name: _pinned_copy(inputs[name][span], buffer) for name, buffer in bucket.inputs.items()}
        results = {name: _pinned_rows(buffer, rows) for name, buffer in bucket.outputs.items()}
        # A blocking event lets its waiter sleep. By default it would spin on a core that decoding needs.
        downloaded = torch.cuda.Event(blocking=True)  # type: ignore[no-untyped-call]

        # `record_stream` keeps PyTorch from reusing a tensor's memory until that stream is done with it.
        with self._enqueuing:
            with torch.cuda.stream(self._upload):
                staged = {name: tensor.to(DEVICE, non_blocking=True) for name, tensor in pinned.items()}
            self._compute.wait_stream(self._upload)
            with torch.cuda.stream(self._compute):
                for name, tensor in staged.items():
                    bucket.inputs[name][:rows].copy_(tensor)
                    tensor.record_stream(self._compute)
                bucket.replay()
                # Copied, because the next replay may begin before this download ends.
                computed = {name: buffer[:rows].clone() for name, buffer in bucket.outputs.items()}
            self._download.wait_stream(self._compute)
            with torch.cuda.stream(self._download):
                for name, tensor in computed.items():
                    results[name].copy_(tensor, non_blocking=True)
                    tensor.record_stream(self._download)
                downloaded.record(self._download)
        return _Chunk(span, results, downloaded)


def _capture(launch: Launch, stream: torch.cuda.Stream, pool: Any) -> Launch:
    captured = torch.cuda.CUDAGraph()
    # A collection could free an earlier runner's graphs, and freeing one voids a capture in progress.
    gc.disable()
    try:
        with torch.cuda.graph(captured, pool=pool, stream=stream, capture_error_mode="thread_local"):
            launch()
    finally:
        gc.enable()
    return captured.replay


def _buffers(ports: Mapping[str, TensorSpec], size: int) -> Tensors:
    return {
        name: torch.zeros((size, *port.row), dtype=getattr(torch, port.dtype.name), device=DEVICE)
        for name, port in ports.items()
    }


def _pinned_rows(like: Tensor, rows: int) -> Tensor:
    """PyTorch recycles pinned blocks, each once the copies that use it have ended."""
    return torch.empty((rows, *like.shape[1:]), dtype=like.dtype, pin_memory=True)


def _pinned_copy(array: NDArray[Any], like: Tensor) -> Tensor:
    pinned = _pinned_rows(like, len(array))
    np.copyto(pinned.numpy(), array)
    return pinned
