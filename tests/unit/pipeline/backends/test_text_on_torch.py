import pytest

from pipeline.annotations.text_graph import WIDTHS, alphabet, text_graph
from pipeline.backends.cpu import CpuBackend
from pipeline.core.graphs import Graph
from tests.support.graphs import assert_close
from tests.support.text_lines import drawn_lines
from tests.support.torch_backend import TorchOnCpu


@pytest.mark.parametrize("graph", [Graph.TEXT_S, Graph.TEXT_L])
def test_the_cuda_backends_module_reads_as_openvino_does(graph):
    lines = drawn_lines(["LT SAG", "1.27cm"], WIDTHS[graph])
    graphs = {graph: text_graph(graph)}
    on_torch = TorchOnCpu(graphs).run(graph, {"lines": lines})
    assert_close(on_torch, CpuBackend(graphs, threads=1).run(graph, {"lines": lines}), 1e-3)
    assert {alphabet()[int(number)] for number in on_torch["classes"][1]} >= set("1.27cm")
