"""An ONNX graph as a PyTorch module, whatever its architecture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper, version_converter
from torch import Tensor, nn

from pipeline.backends.torch_operators import HOST_OPERANDS, MIN_OPSET, OPERATORS, Operator
from pipeline.core.errors import BackendError


@dataclass(frozen=True)
class _Step:
    kind: str
    operator: Operator
    operands: Sequence[str]
    results: Sequence[str]
    spent: Sequence[str]
    """The tensors that no later step reads."""

    def apply(self, operands: Sequence[Any]) -> dict[str, Tensor]:
        try:
            results = self.operator(*operands)
        except (TypeError, NotImplementedError) as error:
            raise BackendError(f"The cuda backend cannot run this use of {self.kind}: {error}") from error
        return dict(zip(self.results, [results] if isinstance(results, Tensor) else results, strict=True))

    def advance(self, values: dict[str, Any]) -> None:
        values.update(self.apply([values[name] for name in self.operands]))
        for name in self.spent:
            values.pop(name, None)

    def wants_on_host(self, position: int) -> bool:
        return position >= HOST_OPERANDS.get(self.kind, len(self.operands))


@dataclass
class _Plan:
    """The steps that read the inputs' values, and their other operands, for one length of batch."""

    steps: list[_Step] = field(default_factory=list)
    fixed: dict[str, Any] = field(default_factory=lambda: {"": None})


class OnnxModule(nn.Module):
    """Takes and gives tensors by name, all on `device`.

    The first call with each length of batch works out, on the host, all that follows from constants and
    shapes. Later calls only launch kernels, so a CUDA graph can capture them.
    """

    def __init__(self, model: onnx.ModelProto, device: str = "cpu") -> None:
        super().__init__()
        model = _upgraded(model)
        self._device = torch.device(device)
        self._outputs = [output.name for output in model.graph.output]
        self._constants = {tensor.name: _tensor(tensor) for tensor in model.graph.initializer}
        self._steps = [step for step in _steps(model.graph) if not _fold(step, self._constants)]
        self._weights: dict[str, Tensor] = {}
        self._plans: dict[int, _Plan] = {}

    def forward(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        rows = len(next(iter(inputs.values())))
        if rows in self._plans:
            values = {**self._plans[rows].fixed, **inputs}
            for step in self._plans[rows].steps:
                step.advance(values)
        else:
            values = dict(inputs)
            self._plans[rows] = self._run_and_plan(values)
        return {name: values[name] for name in self._outputs}

    def _run_and_plan(self, values: dict[str, Any]) -> _Plan:
        plan, known = _Plan(), dict(self._constants)
        for step in self._steps:
            if _fold(step, known):
                continue
            if step.kind == "Shape":
                known.update(step.apply([values[step.operands[0]]]))
                continue
            operands = list(step.operands)
            for position, name in enumerate(step.operands):
                if name in known and step.wants_on_host(position):
                    operands[position] = f"{name}.host"
                    plan.fixed[operands[position]] = known[name].tolist()
                elif name in known:
                    plan.fixed[name] = self._placed(name, known[name])
                elif name and step.wants_on_host(position):
                    raise BackendError(
                        f"The cuda backend cannot run a {step.kind} shaped by the input's values."
                    )
            plan.steps.append(replace(step, operands=operands))
            values.update(plan.fixed)
            plan.steps[-1].advance(values)
        plan.fixed.update((name, self._placed(name, known[name])) for name in self._outputs if name in known)
        values.update(plan.fixed)
        return plan

    def _placed(self, name: str, tensor: Tensor) -> Tensor:
        if name not in self._constants:
            return tensor.to(self._device)
        if name not in self._weights:
            # Tensor cores want channels last, and a convolution's output follows its weights.
            kernel = tensor.dtype is torch.float16 and tensor.ndim == 4
            layout = torch.channels_last if kernel else torch.preserve_format
            self._weights[name] = tensor.to(self._device, memory_format=layout)
        return self._weights[name]


def _upgraded(model: onnx.ModelProto) -> onnx.ModelProto:
    """Convert a model of an earlier opset, in which some operators have other operands or meanings."""
    if all(opset.version >= MIN_OPSET for opset in model.opset_import if not opset.domain):
        return model
    try:
        return version_converter.convert_version(model, MIN_OPSET)
    except (RuntimeError, version_converter.ConvertError) as error:
        raise BackendError(
            f"The cuda backend cannot convert a graph to opset {MIN_OPSET}: {error}"
        ) from error


def _fold(step: _Step, known: dict[str, Tensor]) -> bool:
    """Add a step's results to `known`, if its operands are all there."""
    if not all(name in known for name in step.operands if name):
        return False
    operands: list[Any] = [known.get(name) for name in step.operands]
    for position, operand in enumerate(operands):
        if operand is not None and step.wants_on_host(position):
            operands[position] = operand.tolist()
    known.update(step.apply(operands))
    return True


def _steps(graph: onnx.GraphProto) -> list[_Step]:
    unknown = {node.op_type for node in graph.node if node.domain or node.op_type not in OPERATORS}
    if unknown:
        raise BackendError(f"The cuda backend lacks these ONNX operators: {', '.join(sorted(unknown))}.")
    steps, needed = [], {"", *(output.name for output in graph.output)}
    for node in reversed(graph.node):
        attributes = {attribute.name: _attribute(attribute) for attribute in node.attribute}
        operator = partial(OPERATORS[node.op_type], **attributes)
        spent = list(set(node.input) - needed)
        steps.append(_Step(node.op_type, operator, list(node.input), list(node.output), spent))
        needed.update(node.input)
    return steps[::-1]


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return _tensor(value)
    return value.decode() if isinstance(value, bytes) else value


def _tensor(tensor: onnx.TensorProto) -> Tensor:
    return torch.from_numpy(numpy_helper.to_array(tensor).copy())
