"""Selection, scaling and affine maps."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from pipeline.core.arrays import Floats

MAX_Z_SCORE = 4.0
"""Z-scores are clipped to this, which limits the effect of a scanner unlike any in training."""


def constant(values: ArrayLike, dtype: type[np.generic] = np.float32) -> Tensor:
    """Wrap values as a module's buffer."""
    return nn.Buffer(torch.from_numpy(np.array(values, dtype, order="C")))


def affine(weights: ArrayLike, bias: ArrayLike) -> nn.Linear:
    """Build a linear layer from given weights, shaped (outputs, inputs), and a bias."""
    matrix = constant(weights)
    layer = nn.Linear(matrix.shape[1], matrix.shape[0])
    layer.load_state_dict({"weight": matrix, "bias": constant(bias)})
    return layer


@torch.no_grad()
def evaluate(module: nn.Module, columns: Floats) -> Floats:
    """Run a module on a NumPy array, without gradients."""
    outputs: Tensor = module(torch.tensor(columns))
    return outputs.numpy()


class Select(nn.Module):
    """Selects columns by index."""

    def __init__(self, columns: ArrayLike) -> None:
        super().__init__()
        self.columns = constant(columns, np.int64)

    def forward(self, x: Tensor) -> Tensor:
        return x.index_select(1, self.columns)


class Standardise(nn.Module):
    """Computes clipped z-scores, with the mean and deviation of the rows that it is built from."""

    def __init__(self, rows: Floats) -> None:
        super().__init__()
        deviation = rows.std(axis=0, dtype=np.float64)
        self.mean = constant(rows.mean(axis=0, dtype=np.float64))
        self.scale = constant(np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 1e-12))

    def forward(self, x: Tensor) -> Tensor:
        return ((x - self.mean) * self.scale).clamp(-MAX_Z_SCORE, MAX_Z_SCORE)
