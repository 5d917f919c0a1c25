"""Tree ensembles as gathers and comparisons: every tree takes one step down at a time, all together.

No arithmetic touches a value before it meets its threshold, so each row reaches the very leaf that it
reaches in XGBoost or scikit-learn.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from torch import Tensor, nn

from pipeline.core.arrays import Floats
from training.grading.lowering.linear import constant

NO_CHILD = -1


@dataclass(frozen=True)
class Tree:
    """Arrays by node, the root first. A row goes left where its column is below the threshold."""

    left: NDArray[np.int64]
    right: NDArray[np.int64]
    column: NDArray[np.int64]
    threshold: Floats
    value: Floats

    @property
    def depth(self) -> int:
        depth, level = 0, np.array([0])
        while len(level := level[self.left[level] != NO_CHILD]):
            depth, level = depth + 1, np.concatenate([self.left[level], self.right[level]])
        return depth


class Ensemble(nn.Module):
    """The sum of the leaves reached, for each output. Every output has the same number of trees."""

    def __init__(self, by_output: Sequence[Sequence[Tree]], offsets: Sequence[float]) -> None:
        super().__init__()
        trees = [tree for output in by_output for tree in output]
        sizes = [len(tree.left) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        nodes = {name: np.concatenate([getattr(tree, name) for tree in trees]) for name in vars(trees[0])}
        leaf, here, first = nodes["left"] == NO_CHILD, np.arange(sum(sizes)), np.repeat(roots, sizes)
        self.shape = len(by_output), len(by_output[0])
        self.depth = max(tree.depth for tree in trees)
        self.roots = constant(roots, np.int64)
        # A leaf is its own child, so a shallow tree waits there for the deep ones.
        self.left = constant(np.where(leaf, here, first + nodes["left"]), np.int64)
        self.right = constant(np.where(leaf, here, first + nodes["right"]), np.int64)
        self.column = constant(np.where(leaf, 0, nodes["column"]), np.int64)
        self.threshold = constant(nodes["threshold"])
        self.value = constant(nodes["value"])
        self.offsets = constant(offsets)

    def forward(self, x: Tensor) -> Tensor:
        below = x.index_select(1, self.column[self.roots]) < self.threshold[self.roots]
        node = torch.where(below, self.left[self.roots], self.right[self.roots])
        for _ in range(1, self.depth):
            below = x.gather(1, self.column[node]) < self.threshold[node]
            node = torch.where(below, self.left[node], self.right[node])
        return self.value[node].reshape(-1, *self.shape).sum(2) + self.offsets


def lower_booster(model_json: str) -> Ensemble:
    """Convert an XGBoost model to a module that returns its margins.

    The inputs must be finite, and the objective's base score must itself be a margin.
    """
    learner = json.loads(model_json)["learner"]
    model = learner["gradient_booster"]["model"]
    by_output: list[list[Tree]] = [[] for _ in range(max(model["tree_info"]) + 1)]
    for tree, output in zip(model["trees"], model["tree_info"], strict=True):
        # XGBoost keeps a leaf's value where a split keeps its threshold.
        numbers = np.array(tree["split_conditions"], np.float32)
        links = (np.array(tree[name]) for name in ("left_children", "right_children", "split_indices"))
        by_output[output].append(Tree(*links, threshold=numbers, value=numbers))  # type: ignore[misc]
    return Ensemble(by_output, np.ravel(json.loads(learner["learner_model_param"]["base_score"])).tolist())


def lower_forest(forest: RandomForestClassifier) -> Ensemble:
    """Convert a random forest to a module that returns the probability of its second class."""
    trees = [
        Tree(
            left=tree.children_left,
            right=tree.children_right,
            column=tree.feature,
            threshold=_least_above(tree.threshold),
            value=tree.value[:, 0, 1] / len(forest.estimators_),
        )
        for tree in (estimator.tree_ for estimator in forest.estimators_)
    ]
    return Ensemble([trees], [0])


def _least_above(thresholds: NDArray[np.float64]) -> Floats:
    """Convert scikit-learn's `x <= t` (float64) to `x < t'`, where t' is the next float32 above t."""
    nearest = thresholds.astype(np.float32)
    above = np.where(nearest > thresholds, nearest, np.nextafter(nearest, np.float32(np.inf)))
    # The next float up from zero is subnormal, and runtimes flush those back to zero.
    return np.where(thresholds == 0, np.finfo(np.float32).smallest_normal, above)
