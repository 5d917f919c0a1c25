"""The batch sizes that a GPU runs. A CUDA graph fixes its shapes, so a batch is padded up to one of these."""

from pipeline.core.graphs import BUNDLE_GRAPHS, Graph

BUCKETS = (1, 4, 16, 32, 64)
TEXT_BUCKETS = (4,)
"""Lines come one at a time, and each size costs a TensorRT build for each of the five text graphs."""


def buckets_of(graph: Graph) -> tuple[int, ...]:
    return BUCKETS if graph in BUNDLE_GRAPHS else TEXT_BUCKETS


def bucket_for(graph: Graph, rows: int) -> int:
    return next(size for size in buckets_of(graph) if size >= rows)
