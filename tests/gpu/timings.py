"""`python -m tests.gpu.timings`: the graphs through the GPU runner, beside eager PyTorch FP32 at batch 1.

Both sides go from NumPy arrays to NumPy arrays. A frame in three shows a nodule, as in the benchmark.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch
from rich.console import Console
from rich.table import Table

from pipeline.backends import runner
from pipeline.backends.backend import BackendChoice, Precision
from pipeline.backends.select import open_backend, require, why_unavailable
from pipeline.backends.signature import parse_graph
from pipeline.backends.torch_module import OnnxModule
from tests.benchmarks.workload import NODULE_EVERY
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


def rates(runs, batches, rows, callers):
    """Of each graph, then of the frames."""
    calls = {name: partial(run, rows_of(batches[name], slice(rows))) for name, run in runs.items()}
    each = {name: frames_a_second(call, rows, callers) for name, call in calls.items()}
    shares = {"find": 1, "grade": 1 / NODULE_EVERY}
    return [*each.values(), 1 / sum(shares[name] / rate for name, rate in each.items())]


def eager(graph, content):
    module = OnnxModule(parse_graph(graph, content), runner.DEVICE)

    @torch.inference_mode()
    def run(batch):
        return {name: result.cpu().numpy() for name, result in module(tensors(batch, runner.DEVICE)).items()}

    return run


def main():
    require(BackendChoice.CUDA)
    console, graphs = Console(width=110), graphs_under_test()
    batches = {graph: batch_for(graph, content, max(LOADS)[0]) for graph, content in graphs.items()}
    exact = graphs_under_test(Precision.FP32)
    baseline = rates({graph: eager(graph, content) for graph, content in exact.items()}, batches, 1, 1)
    for choice in (BackendChoice.CUDA, BackendChoice.TENSORRT):
        if reason := why_unavailable(choice):
            console.print(f"{choice} not measured: {reason}", markup=False)
            continue
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as cache:
            backend = open_backend(choice, graphs, cache=Path(cache), threads=1)
        runs = {graph: partial(backend.run, graph) for graph in graphs}
        title = f"{backend.description}; started in {time.perf_counter() - start:.1f} s; rows a second"
        table = Table("Path", "Batch", "Callers", *graphs, "Frames", "Against eager", title=title)
        table.add_row("eager FP32", "1", "1", *(f"{rate:,.0f}" for rate in baseline), "1.0x")
        best = 0.0
        for rows, callers in LOADS:
            measured = rates(runs, batches, rows, callers)
            figures = [f"{rate:,.0f}" for rate in measured]
            table.add_row(choice, str(rows), str(callers), *figures, f"{measured[-1] / baseline[-1]:.1f}x")
            best = max(best, measured[-1])
        console.print(table)
        console.print(f"{TARGET_RATIO}x: {'met' if best >= TARGET_RATIO * baseline[-1] else 'missed'}")
        console.print(f"{TARGET_RATE:,} frames a second: {'met' if best >= TARGET_RATE else 'missed'}")


if __name__ == "__main__":
    main()
