import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

from pipeline.backends.cpu import CpuBackend
from pipeline.backends.fp16 import convert_to_fp16
from pipeline.backends.torch_module import OnnxModule
from pipeline.core.errors import BackendError
from pipeline.core.graphs import Graph
from tests.support.graphs import assert_close, near_the_thresholds, scans, small_graphs, tensors
from training.common.onnx_export import export_graph
from training.grading.network import TRUNKS
from training.segmentation.networks import UNet


class Applied(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Pooled(nn.Module):
    def __init__(self, trunk):
        super().__init__()
        self.trunk = trunk

    def forward(self, pixels):
        return self.trunk(pixels.float() / 64 - 1.5).mean((2, 3))


class Outlined(nn.Module):
    def __init__(self):
        super().__init__()
        self.network = UNet(pretrained=False)

    def forward(self, pixels):
        return self.network(pixels).maps


class HostUse(TorchDispatchMode):
    """Records the calls that a CUDA graph could not capture: those that touch the host's memory."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if any(isinstance(value, torch.Tensor) and value.is_cpu and value.ndim for value in [*args, result]):
            self.calls.append(function)
        return result


def storable(module):
    """With weights that float16 holds exactly, folded or not, so that the export changes nothing."""
    for part in module.eval().requires_grad_(False).modules():
        if isinstance(part, nn.Conv2d | nn.ConvTranspose2d):
            part.weight.copy_(nn.init.kaiming_normal_(part.weight).half())
        if isinstance(part, nn.BatchNorm2d):
            part.weight.fill_(1)
            part.running_var.fill_(1 - part.eps)
            part.running_mean.normal_(0, 0.1)
    return module


def exported(module, example):
    return onnx.load_from_string(export_graph(module, {"x": example}, ["y"]))


USES = {
    "atrous": nn.Conv2d(4, 4, 3, padding=3, dilation=3, groups=2),
    "same padding": nn.Conv2d(4, 2, (1, 5), padding="same"),
    "transposed": nn.ConvTranspose2d(4, 2, 3, 2, 1, output_padding=1),
    "norms": nn.Sequential(nn.BatchNorm2d(4), nn.GroupNorm(2, 4), nn.LayerNorm([9, 10])),
    "pools": nn.Sequential(
        nn.MaxPool2d(3, 2, ceil_mode=True), nn.AvgPool2d(3, 1, 1), nn.AdaptiveAvgPool2d(1)
    ),
    "ragged pool": nn.AvgPool2d(4, ceil_mode=True),
    "activations": nn.Sequential(nn.LeakyReLU(0.1), nn.GELU(), nn.SiLU(), nn.Hardswish(), nn.ReLU6()),
    "squashing": nn.Sequential(nn.Softplus(), nn.Tanh(), nn.Hardsigmoid(), nn.LogSoftmax(1)),
    "linear": nn.Sequential(nn.Linear(10, 3), nn.Flatten(), nn.Linear(108, 2)),
    "nearest": lambda x: functional.interpolate(x, scale_factor=2.0),
    "bilinear": lambda x: functional.interpolate(x, size=(5, 13), mode="bilinear"),
    "bicubic": lambda x: functional.interpolate(x, size=(12, 7), mode="bicubic", align_corners=True),
    "pads": lambda x: functional.pad(functional.pad(x, (1, 2, 0, 3), value=2), (2, 1, 1, 0), "reflect"),
    "crops in the batch": lambda x: (
        torch.stack([x[..., :5, 1:6], x[..., -5:, ::2]], 1).flatten(0, 1).reshape(x.shape[0], -1)
    ),
    "flips": lambda x: x.flip(3)[:, -1] + x.flip(1, 2)[:, 0],
    "splits": lambda x: x.chunk(2, 1)[1] * x.split([1, 3], 1)[0],
    "repeats": lambda x: x[:, :1].expand(-1, 3, -1, -1) + x[:, 1:2].repeat(1, 3, 1, 1),
    "columns": lambda x: x[:, [3, 0, 0]],
    "leaves": lambda x: x.gather(1, x.argmax(1, keepdim=True)).squeeze(1),
    "comparisons": lambda x: torch.where((x > 0) & ~(x >= 1) | (x < -1), x, (x <= 0).float()),
    "kernel": lambda x: (-(x[:, :1] - x).pow(2).sum(3) / 9).exp(),
    "ordinal": lambda x: x.softmax(1).cumsum(1).clamp(min=0.3).log(),
    "extremes": lambda x: torch.minimum(x.amax(1), x.amin(1).abs().sqrt()) * x[:, 0].sign(),
    "lengths": lambda x: functional.normalize(x, dim=1).logsumexp(2),
    "einsum": lambda x: torch.einsum("ncij,ndij->ncd", x, x),
    "shape alone": lambda x: x.new_ones(x.shape[0], 3) * torch.arange(x.shape[1] - 1),
    "no columns": lambda x: x.flatten(1)[:, :0],
}


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:Constant folding")
@pytest.mark.parametrize("use", USES)
def test_an_operator_agrees_with_pytorch_and_stays_on_the_device(use):
    torch.manual_seed(0)
    module = storable(Applied(USES[use]))
    model = exported(module, torch.randn(2, 4, 9, 10))
    converted = OnnxModule(model)
    for rows in (3, 1, 3):
        x = torch.randn(rows, 4, 9, 10)
        torch.testing.assert_close(converted({"x": x})["y"], module(x), atol=1e-4, rtol=1e-4)

    # The meta device has no values, so reading one on the host fails here as it would in a capture.
    elsewhere, inputs = OnnxModule(model, "meta"), {"x": x.to("meta")}
    elsewhere(inputs)
    with HostUse() as host:
        assert elsewhere(inputs)["y"].is_meta
    assert not host.calls


@pytest.mark.parametrize("architecture", ["unet", *TRUNKS])
def test_every_architecture_agrees_with_pytorch_on_both_runtimes(architecture):
    torch.manual_seed(0)
    pixels = scans(3, 96, 96)[:, :1].copy()
    x = torch.from_numpy(pixels)
    module = storable(Outlined() if architecture == "unet" else Pooled(TRUNKS[architecture]()))
    content = export_graph(module, {"x": x[:2]}, ["y"])
    expected = module(x).numpy()
    model = onnx.load_from_string(content)
    converted = OnnxModule(model)({"x": x})["y"].numpy()
    on_openvino = CpuBackend({Graph.GRADE: content}, threads=1).run(Graph.GRADE, {"x": pixels})
    tolerance = np.abs(expected[0] - expected[1]).max() / 100
    assert_close({"y": converted}, {"y": expected}, tolerance)
    assert_close(on_openvino, {"y": expected}, tolerance)
    onnx.checker.check_model(convert_to_fp16(model), full_check=True)


def test_the_float16_module_keeps_thresholds_in_fp32():
    model = onnx.load_from_string(small_graphs()[Graph.GRADE])
    batch, splits = near_the_thresholds(5)
    halved = OnnxModule(convert_to_fp16(model))(tensors(batch))
    np.testing.assert_array_equal(halved["splits"], splits)
    assert 0 < (halved["scores"] - OnnxModule(model)(tensors(batch))["scores"]).abs().max() < 0.002


def test_an_unknown_operator_is_named():
    with pytest.raises(BackendError, match="lacks these ONNX operators: Atan, Cos"):
        OnnxModule(exported(Applied(lambda x: x.cos().atan()), torch.ones(2, 3)))


def test_an_unknown_attribute_is_refused_and_not_ignored():
    model = exported(Applied(lambda x: x.cumsum(1)), torch.ones(2, 3))
    model.graph.node[-1].attribute.append(onnx.helper.make_attribute("reverse", 1))
    with pytest.raises(BackendError, match=r"CumSum.*reverse"):
        OnnxModule(model)({"x": torch.ones(2, 3)})
