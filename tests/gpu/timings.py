"""`python -m tests.gpu.timings`: the graphs through the GPU runner, beside eager PyTorch FP32 at batch 1.

Both sides go from NumPy arrays to NumPy arrays. "Both graphs" counts one nodule in every frame.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch
from rich.console import Console
from rich.table import Table

from pipeline.backends.backend import BackendChoice, Graph
from pipeline.backends.select import obstacle, open_backend, require
from pipeline.backends.signature import parse_graph
from pipeline.backends.torch_module import OnnxModule
from tests.gpu.bundle import graphs_under_test
from tests.support.graphs import batch_for, rows_of, tensors

SECONDS = 0.5
LOADS = [(1, 1), (4, 1), (16, 1), (32, 1), (64, 1), (256, 1), (16, 4), (64, 4)]
"""Rows in a batch, and callers."""
TARGET_RATIO, TARGET_RATE = 20, 10_000


def frames_a_second(call, rows, callers):
    def repeat(deadline):
        calls = 0
        while time.perf_counter() < deadline:
            call()
            calls += 1
        return calls

    with ThreadPoolExecutor(callers) as pool:
        # Libraries set themselves up once in each thread.
        list(pool.map(lambda _: [call() for _ in range(5)], range(callers)))
        start = time.perf_counter()
        calls = sum(pool.map(repeat, [start + SECONDS] * callers))
        return calls * rows / (time.perf_counter() - start)


def rates(run, batches, rows, callers):
    """Of each graph, then of both."""
    calls = [partial(run, graph, rows_of(batch, slice(rows))) for graph, batch in batches.items()]
    each = [frames_a_second(call, rows, callers) for call in calls]
    return [*each, 1 / sum(1 / rate for rate in each)]


def eager(graphs):
    modules = {graph: OnnxModule(parse_graph(graph, content), "cuda") for graph, content in graphs.items()}

    @torch.inference_mode()
    def run(graph, batch):
        return {name: result.cpu().numpy() for name, result in modules[graph](tensors(batch, "cuda")).items()}

    return run


def main():
    require(BackendChoice.CUDA)
    console, graphs = Console(width=110), graphs_under_test()
    batches = {graph: batch_for(graph, content, max(LOADS)[0]) for graph, content in graphs.items()}
    baseline = rates(eager(graphs), batches, 1, 1)
    for choice in (BackendChoice.CUDA, BackendChoice.TENSORRT):
        if reason := obstacle(choice):
            console.print(f"{choice} not measured: {reason}", markup=False)
            continue
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as cache:
            backend = open_backend(choice, graphs, cache=Path(cache), threads=1)
        title = f"{backend.description}; started in {time.perf_counter() - start:.1f} s; frames a second"
        table = Table("Path", "Batch", "Callers", *Graph, "Both graphs", "Against eager", title=title)
        table.add_row("eager FP32", "1", "1", *(f"{rate:,.0f}" for rate in baseline), "1.0x")
        best = 0.0
        for rows, callers in LOADS:
            measured = rates(backend.run, batches, rows, callers)
            figures = [f"{rate:,.0f}" for rate in measured]
            table.add_row(choice, str(rows), str(callers), *figures, f"{measured[-1] / baseline[-1]:.1f}x")
            best = max(best, measured[-1])
        console.print(table)
        console.print(f"{TARGET_RATIO}x: {'met' if best >= TARGET_RATIO * baseline[-1] else 'missed'}")
        console.print(f"{TARGET_RATE:,} frames a second: {'met' if best >= TARGET_RATE else 'missed'}")


if __name__ == "__main__":
    main()
