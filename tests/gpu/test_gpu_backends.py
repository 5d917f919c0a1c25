from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest

from pipeline.annotations.text_graph import WIDTHS, text_graphs
from pipeline.backends.backend import BackendChoice, Precision
from pipeline.backends.select import best_available, open_backend, why_unavailable
from pipeline.backends.signature import parse_graph
from pipeline.backends.torch_module import OnnxModule
from pipeline.core.graphs import Graph
from tests.gpu.bundle import graphs_under_test
from tests.support.graphs import assert_close, batch_for, near_the_thresholds, rows_of, small_graphs, tensors
from tests.support.text_lines import drawn_lines
from tests.support.torch_backend import TorchOnCpu

ROWS = 200
TOLERANCES = {
    (Graph.FIND, Precision.FP32): 0.0002,
    (Graph.GRADE, Precision.FP32): 0.005,
    (Graph.FIND, Precision.AUTO): 0.03,
    (Graph.GRADE, Precision.AUTO): 0.05,
}
"""Even FP32's rounding may send a row down another branch of a tree."""


@pytest.fixture(scope="module", params=[BackendChoice.CUDA, BackendChoice.TENSORRT])
def choice(request):
    if reason := why_unavailable(request.param):
        pytest.skip(reason)
    return request.param


@pytest.fixture(scope="module", params=TOLERANCES, ids="-".join)
def loaded(choice, request, tmp_path_factory):
    graph, precision = request.param
    content = graphs_under_test(precision)[graph]
    backend = open_backend(choice, {graph: content}, cache=tmp_path_factory.mktemp("cache"), threads=1)
    batch = batch_for(graph, content, ROWS)
    return SimpleNamespace(
        backend=backend,
        graph=graph,
        batch=batch,
        tolerance=TOLERANCES[request.param],
        run=lambda rows: backend.run(graph, rows_of(batch, rows)),
    )


def test_it_says_what_it_is(choice, loaded):
    assert loaded.backend.name == choice
    assert best_available() != BackendChoice.CPU


def test_it_agrees_with_fp32_on_the_cpu(loaded):
    reference = OnnxModule(parse_graph(loaded.graph, graphs_under_test(Precision.FP32)[loaded.graph]))
    expected = reference(tensors(rows_of(loaded.batch, slice(32))))
    actual = loaded.run(slice(32))
    assert_close(actual, {name: expected[name].numpy() for name in actual}, loaded.tolerance)


@pytest.mark.skipif(not find_spec("rapidocr"), reason="the text recogniser's wheel is not installed")
def test_the_text_graphs_read_as_on_the_cpu(choice, tmp_path):
    graphs = text_graphs(fixed_widths=True)
    backend, reference = open_backend(choice, graphs, cache=tmp_path, threads=1), TorchOnCpu(graphs)
    for graph, width in WIDTHS.items():
        lines = {"lines": drawn_lines(["RT 5", "LT", "SAG", "1.27", "cm"], width)}
        assert_close(backend.run(graph, lines), reference.run(graph, lines), 0.01)


def test_thresholds_meet_no_tf32(choice, tmp_path):
    backend = open_backend(choice, small_graphs(), cache=tmp_path, threads=1)
    for rows in (1, 64):
        batch, splits = near_the_thresholds(rows)
        np.testing.assert_array_equal(backend.run(Graph.GRADE, batch)["splits"], splits)


def test_a_row_is_bit_identical_among_other_neighbours(loaded):
    first, second = loaded.run(np.r_[0:12]), loaded.run(np.r_[100:103, 3:9])
    assert_close(rows_of(second, slice(3, None)), rows_of(first, slice(3, 9)), 0)


def test_the_length_of_a_batch_changes_a_row_by_rounding_at_most(loaded):
    whole = loaded.run(slice(ROWS))
    for rows in (0, 1, 3, 16, 17, 33, 65):
        part = slice(ROWS - rows, ROWS)
        assert_close(loaded.run(part), rows_of(whole, part), loaded.tolerance)


def test_concurrent_callers_get_their_own_results(loaded):
    spans = [slice(start, start + rows) for start, rows in enumerate([1, 3, 9, 20, 64, 70, 150])]
    alone = list(map(loaded.run, spans))
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(loaded.run, spans * 10))
    for actual, expected in zip(together, alone * 10, strict=True):
        assert_close(actual, expected, 0)
