"""Prepares a bundle's graphs for a backend: INT8 convolutions on a CPU, and FP16 ones on a GPU."""

from pipeline.backends.backend import BackendChoice, Precision
from pipeline.backends.fp16 import convert_to_fp16
from pipeline.backends.int8 import quantise_int8
from pipeline.backends.signature import parse_graph
from pipeline.bundle.bundle import Bundle
from pipeline.core.graphs import Graph


def graphs_for(
    bundle: Bundle, backend: BackendChoice, precision: Precision = Precision.AUTO
) -> dict[Graph, bytes]:
    """Return the graphs that a backend, other than `auto`, should compile.

    FP16 needs no ranges. A graph without any stays FP32 on a GPU too, so that an earlier bundle gives the
    findings that it was evaluated on.
    """
    graphs = bundle.graphs
    if precision is Precision.FP32:
        return graphs
    for graph, ranges in bundle.ranges.items():
        if ranges and graph in graphs:
            model = parse_graph(graph, graphs[graph])
            model = quantise_int8(model, ranges) if backend is BackendChoice.CPU else convert_to_fp16(model)
            graphs[graph] = model.SerializeToString(deterministic=True)
    return graphs
