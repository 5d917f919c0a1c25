import cv2
import numpy as np
import pytest

from pipeline.annotations.text_graph import ROWS, WIDTHS, alphabet, text_graph
from pipeline.backends.cpu import CpuBackend
from pipeline.core.graphs import Graph
from tests.support.graphs import assert_close
from tests.support.torch_backend import TorchOnCpu


@pytest.mark.parametrize("graph", [Graph.TEXT_S, Graph.TEXT_L])
def test_the_cuda_backends_module_reads_as_openvino_does(graph):
    lines = np.zeros((2, 1, ROWS, WIDTHS[graph]), np.uint8)
    for line, text in zip(lines, ("LT SAG", "1.27cm"), strict=True):
        cv2.putText(line[0], text, (4, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255,), 1, cv2.LINE_AA)
    graphs = {graph: text_graph(graph)}
    on_torch = TorchOnCpu(graphs).run(graph, {"lines": lines})
    assert_close(on_torch, CpuBackend(graphs, threads=1).run(graph, {"lines": lines}), 1e-3)
    assert {alphabet()[int(number)] for number in on_torch["classes"][1]} >= set("1.27cm")
