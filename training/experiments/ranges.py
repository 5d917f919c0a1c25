"""Measures the ranges of a bundle's activations on real images, so that it can run in INT8."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from onnx import ModelProto, TensorProto, helper

from pipeline.backends.backend import run_finite
from pipeline.backends.cpu import CpuBackend
from pipeline.backends.int8 import activations
from pipeline.backends.onnx_edit import add_constant, replace_nodes
from pipeline.backends.signature import Batch, parse_graph
from pipeline.bundle.bundle import RANGES, Bundle, assemble_bundle
from pipeline.bundle.manifest import RANGES_FILE
from pipeline.core.arrays import Floats
from pipeline.core.graphs import ChannelRanges, Graph
from pipeline.inference.chain import Chain

MAX_IMAGES = 256
MAX_ROWS = 512
"""Of one graph's input. Cine loops would otherwise give thousands."""
STATISTICS = ("Min", "Max", "Mean")


def with_ranges(bundle: Bundle, images: Sequence[Path]) -> Bundle:
    """Add the ranges that these images give. A graph that none of them reaches gets none, and stays FP32."""
    recorder = _RecordingBackend(bundle.graphs)
    Chain(bundle, recorder).analyse(random.Random(0).sample(list(images), min(len(images), MAX_IMAGES)))
    ranges = {
        graph: measure_ranges(graph, bundle.graph(graph), _sample_rows(batches))
        for graph, batches in recorder.batches.items()
    }
    return replace_ranges(bundle, ranges)


def replace_ranges(bundle: Bundle, ranges: dict[Graph, dict[str, ChannelRanges]]) -> Bundle:
    return assemble_bundle(bundle.manifest, bundle.files | {RANGES_FILE: RANGES.dump_json(ranges) + b"\n"})


def measure_ranges(graph: Graph, content: bytes, batch: Batch) -> dict[str, ChannelRanges]:
    """Return the ranges of a graph's activations over a batch of its inputs."""
    model = parse_graph(graph, content)
    if not (channels := activations(model.graph)):
        return {}
    probe = CpuBackend({graph: _probe(model, channels).SerializeToString()}, threads=1)
    by_row = run_finite(probe, graph, batch)
    return {
        name: ChannelRanges(
            low=_rounded(by_row[f"{name}.Min"].min(axis=0)),
            high=_rounded(by_row[f"{name}.Max"].max(axis=0)),
            mean=_rounded(by_row[f"{name}.Mean"].mean(axis=0)),
        )
        for name in channels
    }


class _RecordingBackend(CpuBackend):
    """Keeps the batches that the chain gives to each graph."""

    def __init__(self, graphs: Mapping[Graph, bytes]) -> None:
        self.batches: dict[Graph, list[Batch]] = defaultdict(list)
        super().__init__(graphs, threads=1)
        self.batches.clear()  # Of the blank rows that warmed it up.

    def run(self, graph: Graph, inputs: Batch) -> dict[str, Floats]:
        self.batches[graph].append(inputs)
        return super().run(graph, inputs)


def _sample_rows(batches: Sequence[Batch]) -> Batch:
    joined = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    return {name: rows[:: 1 + len(rows) // MAX_ROWS] for name, rows in joined.items()}


def _probe(model: ModelProto, channels: Mapping[str, int]) -> ModelProto:
    """Rewrite a model in place, so that it gives each statistic of each channel of these tensors."""
    graph = model.graph
    axes, nodes = add_constant(graph, "ranges.axes", np.array([2, 3])), list(graph.node)
    del graph.output[:]
    for name, count in channels.items():
        for statistic in STATISTICS:
            output = f"{name}.{statistic}"
            nodes.append(helper.make_node(f"Reduce{statistic}", [name, axes], [output], keepdims=0))
            graph.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, ["N", count]))
    replace_nodes(graph, nodes)
    return model


def _rounded(values: Floats) -> tuple[float, ...]:
    return tuple(float(f"{value:.5g}") for value in values)
