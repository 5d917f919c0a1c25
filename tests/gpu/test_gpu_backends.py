from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pipeline.backends.backend import BackendChoice, Graph
from pipeline.backends.select import best_present, obstacle, open_backend
from pipeline.backends.signature import parse_graph
from pipeline.backends.torch_module import OnnxModule
from tests.gpu.bundle import graphs_under_test
from tests.support.graphs import assert_close, batch_for, near_the_thresholds, rows_of, small_graphs, tensors

ROWS = 200


@pytest.fixture(scope="module", params=[BackendChoice.CUDA, BackendChoice.TENSORRT])
def choice(request):
    if reason := obstacle(request.param):
        pytest.skip(reason)
    return request.param


@pytest.fixture(scope="module")
def backend(choice, tmp_path_factory):
    return open_backend(choice, graphs_under_test(), cache=tmp_path_factory.mktemp("cache"), threads=1)


@pytest.fixture(scope="module")
def batches(choice):
    return {graph: batch_for(graph, content, ROWS) for graph, content in graphs_under_test().items()}


def test_it_says_what_it_is(choice, backend):
    assert backend.name == choice
    assert "float16" in backend.description
    assert best_present() != BackendChoice.CPU


@pytest.mark.parametrize("graph", Graph)
def test_it_agrees_with_fp32_on_the_cpu(backend, batches, graph):
    batch = rows_of(batches[graph], slice(32))
    reference = OnnxModule(parse_graph(graph, graphs_under_test()[graph]))(tensors(batch))
    expected = {name: tensor.numpy() for name, tensor in reference.items()}
    actual = backend.run(graph, batch)
    assert_close(actual, expected, 0.02)
    if graph == Graph.FIND:
        ours, theirs = actual["nodule"] > 0.5, expected["nodule"] > 0.5
        assert theirs.any()
        assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) >= 0.99


def test_thresholds_stay_in_fp32(choice, tmp_path):
    backend = open_backend(choice, small_graphs(), cache=tmp_path, threads=1)
    for rows in (1, 64):
        batch, splits = near_the_thresholds(rows)
        np.testing.assert_array_equal(backend.run(Graph.GRADE, batch)["splits"], splits)


@pytest.mark.parametrize("graph", Graph)
def test_a_row_is_bit_identical_among_other_neighbours(backend, batches, graph):
    first = backend.run(graph, rows_of(batches[graph], np.r_[0:12]))
    second = backend.run(graph, rows_of(batches[graph], np.r_[100:103, 3:9]))
    assert_close(rows_of(second, slice(3, None)), rows_of(first, slice(3, 9)), 0)


@pytest.mark.parametrize("graph", Graph)
def test_the_length_of_a_batch_changes_a_row_by_rounding_at_most(backend, batches, graph):
    whole = backend.run(graph, batches[graph])
    for rows in (0, 1, 3, 16, 17, 33, 65):
        part = slice(ROWS - rows, ROWS)
        assert_close(backend.run(graph, rows_of(batches[graph], part)), rows_of(whole, part), 0.02)


def test_concurrent_callers_get_their_own_results(backend, batches):
    spans = [slice(start, start + rows) for start, rows in enumerate([1, 3, 9, 20, 64, 70, 150])]
    calls = [(graph, rows_of(batches[graph], span)) for span in spans for graph in Graph]
    alone = [backend.run(*call) for call in calls]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda call: backend.run(*call), calls * 10))
    for actual, expected in zip(together, alone * 10, strict=True):
        assert_close(actual, expected, 0)
