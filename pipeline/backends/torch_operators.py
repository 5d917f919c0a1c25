"""ONNX operators (opsets 18 to 20) as PyTorch calls.

Operands are positional. Attributes are keywords, under ONNX's own names and defaults. Nothing here reads a
tensor's values on the host, which a CUDA graph could not replay: the operands in `HOST_OPERANDS` come as
Python numbers and lists instead.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
import torch
from onnx.helper import tensor_dtype_to_np_dtype
from torch import Tensor
from torch.nn import functional

MIN_OPSET = 18

Ints: TypeAlias = list[int] | tuple[int, ...]
Operator: TypeAlias = Callable[..., Any]


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise NotImplementedError(f"{otherwise} is not supported")


def _padding(pads: Ints) -> list[int]:
    _require(len(pads) == 4 and pads[:2] == pads[2:], f"padding by {pads}")
    return list(pads[:2])


def _conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    kernel_shape: Ints = (),
    strides: Ints = (1, 1),
    pads: Ints = (0, 0, 0, 0),
    dilations: Ints = (1, 1),
    group: int = 1,
    auto_pad: str = "NOTSET",
) -> Tensor:
    _require(auto_pad != "SAME_LOWER", auto_pad)
    padding: Any = "same" if auto_pad == "SAME_UPPER" else _padding(pads)
    return functional.conv2d(x, weight, bias, strides, padding, dilations, group)


def _conv_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    kernel_shape: Ints = (),
    strides: Ints = (1, 1),
    pads: Ints = (0, 0, 0, 0),
    output_padding: Ints = (0, 0),
    dilations: Ints = (1, 1),
    group: int = 1,
) -> Tensor:
    return functional.conv_transpose2d(
        x, weight, bias, strides, _padding(pads), output_padding, group, dilations
    )


def _max_pool(
    x: Tensor,
    *,
    kernel_shape: Ints,
    strides: Ints = (1, 1),
    pads: Ints = (0, 0, 0, 0),
    dilations: Ints = (1, 1),
    ceil_mode: int = 0,
    auto_pad: str = "NOTSET",
) -> Tensor:
    if auto_pad == "SAME_UPPER":
        _require(max(*strides, *dilations) == 1, f"{auto_pad} with strides or dilations")
        ends = [end for size in reversed(kernel_shape) for end in ((size - 1) // 2, size // 2)]
        x = functional.pad(x, ends, value=-math.inf)
    _require(auto_pad != "SAME_LOWER", auto_pad)
    return torch.max_pool2d(x, kernel_shape, strides, _padding(pads), dilations, bool(ceil_mode))


def _average_pool(
    x: Tensor,
    *,
    kernel_shape: Ints,
    strides: Ints = (1, 1),
    pads: Ints = (0, 0, 0, 0),
    ceil_mode: int = 0,
    count_include_pad: int = 0,
) -> Tensor:
    return functional.avg_pool2d(
        x, kernel_shape, strides, _padding(pads), bool(ceil_mode), bool(count_include_pad)
    )


def _batch_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> Tensor:
    _require(not training_mode, "training mode")
    return functional.batch_norm(x, mean, variance, scale, bias, eps=epsilon)


_INTERPOLATIONS = {
    ("nearest", "asymmetric"): ("nearest", None),
    ("linear", "half_pixel"): ("bilinear", False),
    ("linear", "align_corners"): ("bilinear", True),
    ("cubic", "half_pixel"): ("bicubic", False),
    ("cubic", "align_corners"): ("bicubic", True),
}


def _resize(
    x: Tensor,
    region: Sequence[float] | None = None,
    scales: Sequence[float] | None = None,
    sizes: Ints | None = None,
    *,
    mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    cubic_coeff_a: float = -0.75,
) -> Tensor:
    kind = (mode, coordinate_transformation_mode)
    _require(kind in _INTERPOLATIONS, " ".join(kind))
    _require(mode != "nearest" or nearest_mode == "floor", nearest_mode)
    _require(cubic_coeff_a == -0.75, f"a cubic coefficient of {cubic_coeff_a}")
    size, factors = (sizes[2:] if sizes else None), (scales[2:] if scales else None)
    resized: Tensor = functional.interpolate(x, size, factors, *_INTERPOLATIONS[kind])
    return resized


def _pad(x: Tensor, pads: Ints, value: float | None = None, *, mode: str = "constant") -> Tensor:
    # ONNX lists all the starts and then all the ends; PyTorch lists pairs, from the last axis.
    pairs = [pads[axis + side] for axis in reversed(range(x.ndim)) for side in (0, x.ndim)]
    if mode == "constant":
        return functional.pad(x, pairs, value=value)
    _require(not any(pairs[4:]), f"{mode} padding of the first axes")
    return functional.pad(x, pairs[:4], {"edge": "replicate", "wrap": "circular"}.get(mode, mode))


def _gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,  # noqa: N803
    transB: int = 0,  # noqa: N803
) -> Tensor:
    a, b = (a.T if transA else a), (b.T if transB else b)
    return alpha * (a @ b) if c is None else torch.addmm(c, a, b, beta=beta, alpha=alpha)


def _reduction(function: Operator) -> Operator:
    def apply(
        x: Tensor, axes: Ints | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
    ) -> Any:
        if not axes and noop_with_empty_axes:
            return x
        return function(x, dim=axes or list(range(x.ndim)), keepdim=bool(keepdims))

    return apply


def _arg_max(x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Tensor:
    _require(not select_last_index, "select_last_index")
    return x.argmax(axis, bool(keepdims))


def _reshape(x: Tensor, shape: Ints, *, allowzero: int = 0) -> Tensor:
    return x.reshape([size if size or allowzero else x.shape[axis] for axis, size in enumerate(shape)])


def _unsqueeze(x: Tensor, axes: Ints) -> Tensor:
    return reduce(torch.unsqueeze, sorted(axis % (x.ndim + len(axes)) for axis in axes), x)


def _split(
    x: Tensor, sizes: list[int] | None = None, *, axis: int = 0, num_outputs: int = 1
) -> Sequence[Tensor]:
    return x.split_with_sizes(sizes, axis) if sizes else x.chunk(num_outputs, axis)


def _slice(
    x: Tensor, starts: Ints, ends: Ints, axes: Ints | None = None, steps: Ints | None = None
) -> Tensor:
    axes, steps = axes or list(range(len(starts))), steps or [1] * len(starts)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        size = x.shape[axis]
        start, end, step = slice(start, end, step).indices(size)
        if step < 0:
            x, start, end, step = x.flip(axis), size - 1 - start, size - 1 - end, -step
        x = x[(slice(None),) * (axis % x.ndim) + (slice(start, end, step),)]
    return x


def _gather(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    axis %= x.ndim
    # The remainder turns negative indices into the positive ones that PyTorch wants.
    picked = x.index_select(axis, indices.reshape(-1) % x.shape[axis])
    return picked.reshape((*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))


def _constant_of_shape(shape: Ints, *, value: Tensor | None = None) -> Tensor:
    return torch.zeros(shape) if value is None else value.reshape(()).expand(shape).clone()


OPERATORS: dict[str, Operator] = {
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "MaxPool": _max_pool,
    "AveragePool": _average_pool,
    "GlobalAveragePool": lambda x: x.mean(list(range(2, x.ndim)), keepdim=True),
    "Resize": _resize,
    "Pad": _pad,
    "BatchNormalization": _batch_normalization,
    "InstanceNormalization": lambda x, scale, bias, *, epsilon=1e-5: functional.group_norm(
        x, x.shape[1], scale, bias, epsilon
    ),
    "LayerNormalization": lambda x, scale, bias=None, *, axis=-1, epsilon=1e-5: functional.layer_norm(
        x, x.shape[axis:], scale, bias, epsilon
    ),
    # Activations
    "Relu": torch.relu,
    "LeakyRelu": lambda x, *, alpha=0.01: functional.leaky_relu(x, alpha),
    "Sigmoid": torch.sigmoid,
    "HardSigmoid": lambda x, *, alpha=0.2, beta=0.5: (alpha * x + beta).clamp(0, 1),
    "HardSwish": functional.hardswish,
    "Softplus": functional.softplus,
    "Softmax": lambda x, *, axis=-1: x.softmax(axis),
    "LogSoftmax": lambda x, *, axis=-1: x.log_softmax(axis),
    "Tanh": torch.tanh,
    "Erf": torch.erf,
    "Clip": lambda x, low=None, high=None: x.clamp(low, high),
    # Arithmetic
    "Abs": torch.abs,
    "Neg": torch.neg,
    "Sign": torch.sign,
    "Floor": torch.floor,
    "Exp": torch.exp,
    "Log": torch.log,
    "Sqrt": torch.sqrt,
    "Reciprocal": torch.reciprocal,
    "Add": torch.add,
    "Sub": torch.sub,
    "Mul": torch.mul,
    "Div": lambda a, b: torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc"),
    "Mod": lambda a, b, *, fmod=0: a.fmod(b) if fmod else a.remainder(b),
    "Pow": lambda a, b: a.pow(b).to(a.dtype),
    "Min": lambda *operands: reduce(torch.minimum, operands),
    "Max": lambda *operands: reduce(torch.maximum, operands),
    "MatMul": torch.matmul,
    "Gemm": _gemm,
    "Einsum": lambda *operands, equation: torch.einsum(equation, *operands),
    "CumSum": lambda x, axis: x.cumsum(axis[0] if isinstance(axis, list) else axis, dtype=x.dtype),
    "ArgMax": _arg_max,
    "ReduceSum": _reduction(lambda x, dim, keepdim: x.sum(dim, keepdim, dtype=x.dtype)),
    "ReduceMean": _reduction(torch.mean),
    "ReduceMax": _reduction(torch.amax),
    "ReduceMin": _reduction(torch.amin),
    "ReduceL2": _reduction(torch.linalg.vector_norm),
    "ReduceLogSumExp": _reduction(torch.logsumexp),
    # Comparisons
    "Equal": torch.eq,
    "Less": torch.lt,
    "LessOrEqual": torch.le,
    "Greater": torch.gt,
    "GreaterOrEqual": torch.ge,
    "Not": torch.logical_not,
    "And": torch.logical_and,
    "Or": torch.logical_or,
    "Where": torch.where,
    # Types, shapes and indices
    "Identity": lambda x: x,
    "Cast": lambda x, *, to, saturate=1: x.to(getattr(torch, tensor_dtype_to_np_dtype(to).name)),
    "Constant": lambda *, value: value,
    "ConstantOfShape": _constant_of_shape,
    "Range": torch.arange,
    "Shape": lambda x, *, start=0, end=None: torch.tensor(x.shape[start:end], dtype=torch.int64),
    "Reshape": _reshape,
    "Flatten": lambda x, *, axis=1: x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:])),
    "Squeeze": lambda x, axes=None: x.squeeze(axes) if axes else x.squeeze(),
    "Unsqueeze": _unsqueeze,
    "Transpose": lambda x, *, perm: x.permute(perm),
    "Expand": lambda x, shape: x.expand(np.broadcast_shapes(x.shape, shape)),
    "Tile": lambda x, repeats: x.repeat(repeats),
    "Concat": lambda *operands, axis: torch.cat(operands, axis),
    "Split": _split,
    "Slice": _slice,
    "Gather": _gather,
    "GatherElements": lambda x, indices, *, axis=0: x.gather(axis, indices.long() % x.shape[axis]),
}

_SHAPING = ("CumSum", "Expand", "Pad", "Reshape", "Resize", "Slice", "Split", "Squeeze", "Tile", "Unsqueeze")
HOST_OPERANDS = {
    "ConstantOfShape": 0,
    "Range": 0,
    **{name: 1 for name in OPERATORS if name in _SHAPING or name.startswith("Reduce")},
}
"""The position from which an operator's operands are sizes, axes or the like."""
