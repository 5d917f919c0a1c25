"""The `cpu` backend: OpenVINO, a row at a time on each thread.

Every row goes through the same single-threaded kernels, compiled for a batch of one. Its result therefore
cannot depend on its neighbours, on the length of the batch or on the number of threads.
"""

import importlib
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from pipeline.backends.backend import BackendChoice
from pipeline.backends.signature import ANY_SIZE, Batch, GraphSignature, parse_graph
from pipeline.core.arrays import Floats
from pipeline.core.errors import BackendError
from pipeline.core.graphs import Graph

WARM_UP_SIZE = 32

_OPENING = threading.Lock()
"""Held until each graph has run one row alone.

OpenVINO's bindings set themselves up on first use, and deadlock on the GIL if two threads get there together.
"""


def _import_openvino() -> Any:
    """Import OpenVINO without its telemetry, which belongs to the model converter and starts on import.

    A None in `sys.modules` makes an import fail, and OpenVINO carries on without either of these.
    """
    for name in ("openvino.tools.ovc", "openvino_telemetry"):
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]
    return importlib.import_module("openvino")


class CpuBackend:
    name = BackendChoice.CPU

    def __init__(self, graphs: Mapping[Graph, bytes], *, threads: int) -> None:
        with _OPENING:
            openvino = _import_openvino()
            core = openvino.Core()
            version = openvino.__version__.split("-")[0]
            processor = core.get_property("CPU", "FULL_DEVICE_NAME").strip()
            self.description = f"OpenVINO {version} on {processor}"

            self._pool = ThreadPoolExecutor(threads, "thyrad-cpu") if threads > 1 else None
            self._graphs = {
                graph: _CompiledGraph(core, threads, graph, content) for graph, content in graphs.items()
            }
            self.signatures = {graph: compiled.signature for graph, compiled in self._graphs.items()}
            for graph, signature in self.signatures.items():
                self.run(graph, _blank_row(signature))

    def run(self, graph: Graph, inputs: Batch) -> dict[str, Floats]:
        compiled = self._graphs[graph]
        rows = compiled.signature.count_rows(inputs)
        if not rows:
            return compiled.signature.empty_outputs(0)
        map_rows = self._pool.map if self._pool and rows > 1 else map
        try:
            results = list(map_rows(partial(compiled.run_row, inputs), range(rows)))
        except RuntimeError as error:
            raise BackendError(f"OpenVINO could not run the {graph} graph: {error}") from error
        return {name: np.concatenate([row[name] for row in results]) for name in results[0]}


def _blank_row(signature: GraphSignature) -> Batch:
    return {
        name: np.zeros((1, *(WARM_UP_SIZE if size == ANY_SIZE else size for size in port.row)), port.dtype)
        for name, port in signature.inputs.items()
    }


class _CompiledGraph:
    def __init__(self, core: Any, threads: int, graph: Graph, content: bytes) -> None:
        model = parse_graph(graph, content)
        self.signature = GraphSignature.of(graph, model)
        self._local = threading.local()
        for value in [*model.graph.input, *model.graph.output]:
            value.type.tensor_type.shape.dim[0].dim_value = 1
        settings = {
            # The default is bfloat16, wherever the processor has it.
            "INFERENCE_PRECISION_HINT": "f32",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
            "NUM_STREAMS": threads,
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_HYPER_THREADING": True,
            # Two workers on one node would pin themselves to the same cores.
            "ENABLE_CPU_PINNING": False,
        }
        try:
            self._model = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
        except RuntimeError as error:
            raise BackendError(f"OpenVINO could not compile the {graph} graph: {error}") from error

    def run_row(self, inputs: Batch, row: int) -> dict[str, Floats]:
        if not hasattr(self._local, "request"):
            self._local.request = self._model.create_infer_request()
        request = self._local.request
        for tensor, name in zip(request.input_tensors, self.signature.inputs, strict=True):
            tensor.shape = (1, *inputs[name].shape[1:])
            tensor.data[0] = inputs[name][row]
        return dict(zip(self.signature.outputs, request.infer().values(), strict=True))
