import onnx
import pytest
import torch
from torch import nn

from pipeline.backends.fp16 import convert_to_fp16
from pipeline.core.graphs import Graph
from tests.support.graphs import small_graphs
from training.common.onnx_export import export_graph


def operators_by_precision(content):
    model = convert_to_fp16(onnx.load_from_string(content))
    graph = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True).graph
    halves = {
        value.name
        for value in graph.value_info
        if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16
    }
    nodes = [node for node in graph.node if node.op_type not in ("Cast", "Constant")]
    return [[node.op_type for node in nodes if (node.output[0] in halves) == half] for half in (True, False)]


@pytest.mark.parametrize(
    ("graph", "halved", "kept"),
    [
        (Graph.FIND, {"Conv", "Relu", "Resize", "Concat"}, {"Div", "Sigmoid", "ReduceMean", "Gemm"}),
        (Graph.GRADE, {"Conv", "Relu"}, {"ReduceMean", "Concat", "MatMul", "Greater", "Gemm", "Softmax"}),
    ],
)
def test_only_the_trunk_is_halved(graph, halved, kept):
    half, full = operators_by_precision(small_graphs()[graph])
    assert set(half) == halved
    assert set(full) >= kept
    assert "Conv" not in full


class Attentive(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = (nn.Conv2d(1, 1, 1) for _ in range(2))

    def forward(self, pixels):
        x = self.first(pixels.float())
        return self.second((x @ x).softmax(3))


def test_attention_stays_in_fp32():
    example = {"pixels": torch.zeros(2, 1, 4, 4, dtype=torch.uint8)}
    half, full = operators_by_precision(export_graph(Attentive(), example, ["y"]))
    assert half == ["Conv", "Conv"]
    assert set(full) >= {"MatMul", "Softmax"}
