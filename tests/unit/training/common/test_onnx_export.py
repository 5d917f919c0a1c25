import numpy as np
import onnx
import pytest
import torch
from torch import nn

from pipeline.backends.cpu import CpuBackend
from pipeline.core.graphs import Graph
from tests.support.graphs import SmallFind, assert_close, scans, settled, tensors
from training.common.onnx_export import export_graph

EXAMPLE = tensors({"views": scans(2, 48, 64)[:, :1]})
OUTPUTS = ["nodule", "neck"]


@pytest.fixture
def module():
    torch.manual_seed(0)
    return settled(SmallFind(), EXAMPLE["views"])


def test_the_graph_agrees_with_pytorch_at_another_batch_length(module):
    backend = CpuBackend({Graph.FIND: export_graph(module, EXAMPLE, OUTPUTS)}, threads=1)
    views = scans(5, 48, 64, seed=1)[:, :1]
    with torch.no_grad():
        expected = {name: y.numpy() for name, y in zip(OUTPUTS, module(torch.from_numpy(views)), strict=True)}
    assert_close(backend.run(Graph.FIND, {"views": views}), expected, 2e-3)


def test_normalisation_is_folded_and_only_convolution_weights_are_halved(module):
    graph = onnx.load_from_string(export_graph(module, EXAMPLE, OUTPUTS)).graph
    assert "BatchNormalization" not in {node.op_type for node in graph.node}
    stored = {(len(tensor.dims), tensor.data_type) for tensor in graph.initializer}
    assert stored == {(4, onnx.TensorProto.FLOAT16), (2, onnx.TensorProto.FLOAT), (1, onnx.TensorProto.FLOAT)}


def test_the_file_is_repeatable_and_says_nothing_of_the_machine(module):
    content = export_graph(module, EXAMPLE, OUTPUTS)
    assert export_graph(module, tensors({"views": scans(2, 48, 64, seed=3)[:, :1]}), OUTPUTS) == content
    for trace in (b".py", b"tests.support", b"site-packages", torch.__version__.split("+")[0].encode()):
        assert trace not in content


def test_a_module_in_training_is_exported_for_inference_and_left_as_it_was(module):
    content = export_graph(module, EXAMPLE, OUTPUTS)
    module.train().fine.eval()
    assert export_graph(module, EXAMPLE, OUTPUTS) == content
    assert module.coarse.training
    assert not module.fine.training


class Choosy(nn.Module):
    def forward(self, crops, features):
        return features * 2, features[:, :0]


def test_an_unread_input_and_an_output_without_columns_are_kept():
    batch = {"crops": scans(3, 8, 8), "features": np.ones((3, 2), np.float32)}
    content = export_graph(Choosy(), tensors(batch), ["scores", "descriptors"])
    results = CpuBackend({Graph.GRADE: content}, threads=1).run(Graph.GRADE, batch)
    assert_close(results, {"scores": batch["features"] * 2, "descriptors": np.ones((3, 0), np.float32)}, 0)


def test_weights_beyond_float16_are_refused(module):
    nn.init.constant_(module.maps.weight, 1e6)
    with pytest.raises(ValueError, match=r"maps\.weight do not fit float16"):
        export_graph(module, EXAMPLE, OUTPUTS)
