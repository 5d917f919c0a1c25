import pytest

from pipeline.annotations.text_graph import WIDTHS, alphabet, text_graph, text_graphs
from pipeline.backends.cpu import CpuBackend
from pipeline.core.graphs import Graph
from tests.support.graphs import assert_close
from tests.support.text_lines import drawn_lines
from tests.support.torch_backend import TorchOnCpu


@pytest.fixture(scope="module")
def any_width():
    return CpuBackend(text_graphs(fixed_widths=False), threads=1)


@pytest.mark.parametrize("graph", WIDTHS)
def test_the_cuda_backends_module_reads_as_openvino_does(graph, any_width):
    value = "1.27" if graph is Graph.TEXT_XS else "1.27cm"  # The narrowest has no room for the unit.
    lines = drawn_lines(["LT SAG", value], WIDTHS[graph])
    graphs = {graph: text_graph(graph)}
    on_torch = TorchOnCpu(graphs).run(graph, {"lines": lines})
    assert_close(on_torch, CpuBackend(graphs, threads=1).run(graph, {"lines": lines}), 1e-3)
    assert_close(on_torch, any_width.run(Graph.TEXT, {"lines": lines}), 1e-3)
    assert {alphabet()[int(number)] for number in on_torch["classes"][1]} >= set(value)
