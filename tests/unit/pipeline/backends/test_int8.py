import os
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from pipeline.backends.backend import BackendChoice
from pipeline.backends.cpu import CpuBackend
from pipeline.backends.int8 import quantise_int8
from pipeline.bundle.bundle import load_bundle
from pipeline.core.errors import BundleError
from pipeline.core.graphs import BUNDLE_GRAPHS, Graph
from pipeline.inference.precision import graphs_for
from tests.support.graphs import assert_close, batch_for, near_the_thresholds, rows_of, small_graphs
from training.common.onnx_export import export_graph
from training.experiments.ranges import measure_ranges

RUN_GRADE_GRAPH = """
import pickle, sys
from pipeline.backends.cpu import CpuBackend
content, batch = pickle.load(sys.stdin.buffer)
pickle.dump(CpuBackend({"grade": content}, threads=1).run("grade", batch), sys.stdout.buffer)
"""


def quantised(graph, content, batch):
    ranges = measure_ranges(graph, content, batch)
    return quantise_int8(onnx.load_from_string(content), ranges).SerializeToString()


def run(graph, content, batch):
    return CpuBackend({graph: content}, threads=1).run(graph, batch)


@pytest.fixture(scope="module")
def starter():
    graphs = graphs_for(load_bundle(), BackendChoice.CPU)
    return graphs, CpuBackend(graphs, threads=2)


@pytest.mark.parametrize("graph", BUNDLE_GRAPHS)
def test_every_convolution_of_the_starter_but_the_first_runs_on_integers(starter, graph):
    layers = starter[1]._graphs[graph]._model.get_runtime_model().get_ordered_ops()
    facts = [{name: value.astype(str) for name, value in layer.rt_info.items()} for layer in layers]
    precisions = [layer["runtimePrecision"] for layer in facts if layer["layerType"] == "Convolution"]
    assert len(precisions) >= 15
    assert precisions == ["f32", *["u8"] * (len(precisions) - 1)]


@pytest.mark.parametrize("graph", BUNDLE_GRAPHS)
def test_a_row_is_bit_identical_whatever_its_batch(starter, graph):
    graphs, backend = starter
    batch = batch_for(graph, graphs[graph], 7)
    whole = backend.run(graph, batch)
    for rows in ([3], [6, 0, 0, 2]):
        assert_close(backend.run(graph, rows_of(batch, rows)), rows_of(whole, rows), 0)


def test_thresholds_stay_in_fp32():
    batch, splits = near_the_thresholds(6)
    content = quantised(Graph.GRADE, small_graphs()[Graph.GRADE], batch)
    np.testing.assert_array_equal(run(Graph.GRADE, content, batch)["splits"], splits)


class Awkward(nn.Module):
    """Signed inputs, channels of unequal size, a split, a grouped convolution and one without a bias."""

    def __init__(self):
        super().__init__()
        self.first, self.grouped = nn.Conv2d(2, 16, 3), nn.Conv2d(8, 8, 3, padding=1, groups=8)
        self.half_of, self.last = nn.Conv2d(8, 8, (1, 3), padding=(0, 1), bias=False), nn.Conv2d(16, 4, 1)

    def forward(self, crops):
        left, right = (self.first(crops / 64 - 1.5) * torch.logspace(-1, 0, 16)[:, None, None]).split(8, 1)
        return self.last(torch.cat([self.grouped(left), self.half_of(right)], 1))


def test_other_architectures_keep_their_answers():
    torch.manual_seed(0)
    batch = {"crops": near_the_thresholds(8)[0]["crops"]}
    content = export_graph(Awkward(), {"crops": torch.from_numpy(batch["crops"])}, ["y"])
    exact = run(Graph.GRADE, content, batch)["y"]
    error = run(Graph.GRADE, quantised(Graph.GRADE, content, batch), batch)["y"] - exact
    assert 0 < error.std() < 0.02 * exact.std()


class Largest(nn.Module):
    """Every product is as large as it can be, and has the same sign."""

    def __init__(self):
        super().__init__()
        self.sum = nn.Conv2d(32, 16, 3)
        nn.init.constant_(self.sum.weight, 1 / (32 * 9))
        nn.init.zeros_(self.sum.bias)

    def forward(self, crops):
        return self.sum(crops.float())


def test_nothing_overflows_on_a_processor_without_vnni():
    batch = {"crops": np.full((1, 32, 8, 8), 255, np.uint8)}
    content = export_graph(Largest(), {"crops": torch.from_numpy(batch["crops"])}, ["y"])
    answer = subprocess.run(
        [sys.executable, "-c", RUN_GRADE_GRAPH],
        input=pickle.dumps((quantised(Graph.GRADE, content, batch), batch)),
        env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"},
        stdout=subprocess.PIPE,
        check=True,
    )
    np.testing.assert_allclose(pickle.loads(answer.stdout)["y"], 255, rtol=0.01)


def test_the_ranges_of_another_graph_are_refused():
    with pytest.raises(BundleError, match="of another graph"):
        quantise_int8(onnx.load_from_string(small_graphs()[Graph.FIND]), load_bundle().ranges[Graph.FIND])
