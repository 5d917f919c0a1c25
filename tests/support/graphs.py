"""Small graphs that exercise a backend, and inputs for any graph. Needs only NumPy, PyTorch and ONNX."""

from functools import cache

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pipeline.backends.signature import GraphSignature, parse_graph
from pipeline.core.graphs import Graph
from training.common.onnx_export import export_graph

SPLITS = 8
STEP = 2.0**-14
"""Added to a number near one, it is lost in bfloat16, float16 and TF32, and kept in FP32."""


def unit(inputs, outputs, stride=1):
    convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def settled(module, *example):
    """With the batch statistics of `example`, so that activations neither vanish nor grow with depth."""
    for part in module.modules():
        if isinstance(part, nn.BatchNorm2d):
            part.momentum = 1.0
            nn.init.uniform_(part.weight, 0.5, 1)
    with torch.no_grad():
        module.train()(*example)
    return module.eval()


class SmallFind(nn.Module):
    def __init__(self):
        super().__init__()
        self.fine, self.coarse, self.merge = unit(1, 16, 2), unit(16, 32, 2), unit(48, 16)
        self.maps, self.neck = nn.Conv2d(16, 1, 1), nn.Linear(32, 1)

    def forward(self, views):
        fine = self.fine(views.float() / 64 - 1.5)
        coarse = self.coarse(fine)
        doubled = functional.interpolate(coarse, scale_factor=2.0, mode="bilinear")
        maps = self.maps(self.merge(torch.cat([fine, doubled], 1)))
        return maps.sigmoid()[:, 0], self.neck(coarse.mean((2, 3))).sigmoid()


class SmallGrade(nn.Module):
    """Lowered stumps over CNN and measured features. `splits` says which features exceed `1 + STEP`."""

    def __init__(self):
        super().__init__()
        self.trunk = nn.Sequential(unit(2, 16, 2), unit(16, 16, 2))
        self.leaves = nn.Linear(16 + SPLITS, 3)
        # Reversed, so that no compiler can drop the product.
        self.register_buffer("pick", torch.cat([torch.zeros(16, SPLITS), torch.eye(SPLITS).flip(1)]))

    def forward(self, crops, features):
        deep = self.trunk(crops.float() / 64 - 1.5).mean((2, 3))
        splits = (torch.cat([deep, features], 1) @ self.pick > 1 + STEP).float()
        return self.leaves(torch.cat([deep, splits], 1)).softmax(1), splits.flip(1)


def scans(count, rows, columns, seed=0):
    """Speckle round a dark ellipse, and that ellipse's mask."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[0 : 1 : rows * 1j, 0 : 1 : columns * 1j]
    centre, radius = random.uniform(0.35, 0.6, (2, count, 1, 1)), random.uniform(0.1, 0.25, (2, count, 1, 1))
    inside = ((y - centre[0]) / radius[0]) ** 2 + ((x - centre[1]) / radius[1]) ** 2 < 1
    pixels = np.where(inside, 55, 125) * random.normal(1, 0.12, inside.shape)
    return np.stack([pixels.clip(0, 255), inside * 255], 1).astype(np.uint8)


def batch_for(graph, content, rows, seed=0):
    batch = {}
    for name, port in GraphSignature.of(graph, parse_graph(graph, content)).inputs.items():
        if port.dtype == np.uint8:
            batch[name] = np.ascontiguousarray(scans(rows, *port.row[1:], seed)[:, : port.row[0]])
        else:
            batch[name] = np.random.default_rng(seed).uniform(0, 2, (rows, *port.row)).astype(port.dtype)
    return batch


def rows_of(batch, rows):
    return {name: array[rows] for name, array in batch.items()}


def tensors(batch, device="cpu"):
    return {name: torch.from_numpy(array).to(device) for name, array in batch.items()}


def near_the_thresholds(rows):
    """A batch for `SmallGrade`, and the splits that FP32 gives. A less precise type cannot give them."""
    above = np.random.default_rng(0).random((rows, SPLITS)) < 0.5
    features = (1 + np.where(above, 1.5, 0.5) * STEP).astype(np.float32)
    return {"crops": scans(rows, 32, 32), "features": features}, above.astype(np.float32)


@cache
def small_graphs():
    torch.manual_seed(0)
    find = tensors({"views": scans(4, 48, 64)[:, :1]})
    grade = tensors(near_the_thresholds(4)[0])
    return {
        Graph.FIND: export_graph(settled(SmallFind(), *find.values()), find, ["nodule", "neck"]),
        Graph.GRADE: export_graph(settled(SmallGrade(), *grade.values()), grade, ["scores", "splits"]),
    }


def assert_close(actual, expected, tolerance):
    assert actual.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(
            actual[name], expected[name], rtol=0, atol=tolerance, err_msg=name, strict=True
        )
