"""The `cuda` backend: the bundle's graphs as PyTorch modules, for a GPU without TensorRT."""

from collections.abc import Mapping
from functools import partial

import torch

from pipeline.backends import runner
from pipeline.backends.backend import BackendChoice
from pipeline.backends.runner import GpuRunner, Launch, Program, Tensors
from pipeline.backends.signature import GraphSignature, parse_graph
from pipeline.backends.torch_module import OnnxModule
from pipeline.core.graphs import Graph


def open_cuda(graphs: Mapping[Graph, bytes]) -> GpuRunner:
    programs = {graph: _program(graph, content) for graph, content in graphs.items()}
    # TF32 has the mantissa of float16, and would flip the trees' thresholds.
    torch.set_float32_matmul_precision("highest")
    # Kernels chosen by timing would differ from one worker to the next. The capture keeps these choices.
    with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False):
        return GpuRunner(BackendChoice.CUDA, f"PyTorch {torch.__version__}", programs)


def _program(graph: Graph, content: bytes) -> Program:
    model = parse_graph(graph, content)
    return Program(GraphSignature.of(graph, model), partial(_bind, OnnxModule(model, runner.DEVICE)))


def _bind(module: OnnxModule, size: int, inputs: Tensors, outputs: Tensors) -> Launch:
    def launch() -> None:
        for name, result in module(inputs).items():
            outputs[name].copy_(result)

    return launch
