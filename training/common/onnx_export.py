"""Turns a PyTorch module into one of a bundle's ONNX graphs."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from pipeline.backends.fp16 import CONVOLUTIONS

OPSET = 19
BATCH = "N"


def export_graph(module: nn.Module, example_inputs: Mapping[str, Tensor], outputs: Sequence[str]) -> bytes:
    """Trace `module` in evaluation mode, with the first axis of every input and output dynamic.

    `forward` takes the inputs in the mapping's order and returns a tensor or a tuple, named by `outputs`.
    """
    modes = {part: part.training for part in module.modules()}
    try:
        with torch.no_grad():
            results = module.eval()(*example_inputs.values())
            example_outputs = dict(
                zip(outputs, [results] if isinstance(results, Tensor) else results, strict=True)
            )
            model = _trace(module, example_inputs, outputs)
    finally:
        for part, training in modes.items():
            part.training = training

    # The tracer drops an input that nothing reads, and leaves some static output axes unnamed.
    for declared, examples in [(model.graph.input, example_inputs), (model.graph.output, example_outputs)]:
        del declared[:]
        declared.extend(_declaration(name, example) for name, example in examples.items())
    _halve_convolution_weights(model.graph)
    _strip_metadata(model)
    onnx.checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString(deterministic=True))


def _trace(
    module: nn.Module, example_inputs: Mapping[str, Tensor], outputs: Sequence[str]
) -> onnx.ModelProto:
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but it is many times quicker and records no source lines.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            module,
            tuple(example_inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(example_inputs),
            output_names=list(outputs),
            dynamic_axes={name: {0: BATCH} for name in [*example_inputs, *outputs]},
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def _declaration(name: str, example: Tensor) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(example.detach().cpu().numpy().dtype)
    return helper.make_tensor_value_info(name, kind, [BATCH, *example.shape[1:]])


def _halve_convolution_weights(graph: onnx.GraphProto) -> None:
    kernels = {node.input[1] for node in graph.node if node.op_type in CONVOLUTIONS}
    for initializer in graph.initializer:
        name = initializer.name
        if name not in kernels:
            continue
        weights = numpy_helper.to_array(initializer)
        if not np.all(np.abs(weights) <= np.finfo(np.float16).max):
            raise ValueError(f"The weights {name} do not fit float16. Has training diverged?")
        initializer.CopyFrom(numpy_helper.from_array(weights.astype(np.float16), f"{name}.stored"))
        graph.node.insert(0, helper.make_node("Cast", [initializer.name], [name], to=onnx.TensorProto.FLOAT))


def _strip_metadata(model: onnx.ModelProto) -> None:
    model.producer_name, model.producer_version = "thyrad", ""
    del model.graph.value_info[:]
    parts: list[Any] = [model, model.graph, *model.graph.node]
    for part in parts:
        part.ClearField("doc_string")
        part.ClearField("metadata_props")
