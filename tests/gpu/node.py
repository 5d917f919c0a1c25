"""`python -m tests.gpu.node`: DICOM bytes to findings on every core and GPU, and their parity with the CPU.

The files have the benchmark's sizes and encodings. Phantoms stand in for the public scans where those are
missing. THYRAD_BACKEND and THYRAD_BUNDLE apply.
"""

import tempfile
from operator import methodcaller
from pathlib import Path

import cv2
import torch
import typer

from pipeline.backends.signature import GraphSignature, parse_graph
from pipeline.backends.torch_module import OnnxModule
from pipeline.bundle.bundle import load_bundle
from pipeline.inference.chain import Chain
from pipeline.inference.parity import compare
from pipeline.phantoms.tissue import random_scan
from tests.benchmarks.workload import ROUND, STILLS, write_studies
from tests.conftest import SHARED_DATA
from tests.support.graphs import tensors
from worker.cli.benchmark.runner import BenchmarkRunner
from worker.settings import Settings, usable_cores

TARGET_RATE = 1000
PHANTOMS = 40


class TorchOnCpu:
    """The FP32 reference for a machine that has no OpenVINO."""

    description = "PyTorch on the CPU"

    def __init__(self, graphs):
        self._models = {graph: parse_graph(graph, content) for graph, content in graphs.items()}
        self._modules = {graph: OnnxModule(model) for graph, model in self._models.items()}

    @torch.inference_mode()
    def run(self, graph, inputs):
        if not (signature := GraphSignature.of(graph, self._models[graph])).count_rows(inputs):
            return signature.empty_outputs(0)
        return {name: result.numpy() for name, result in self._modules[graph](tensors(inputs)).items()}


def phantom_sets(folder):
    for name, nodules in (("ddti", 1), ("tg3k/image", 0)):
        (folder / name).mkdir(parents=True)
        for seed in range(PHANTOMS):
            cv2.imwrite(
                str(folder / name / f"{seed:02}.jpg"), random_scan(seed, 300, 360, nodules=nodules).pixels
            )
    return folder


def main(studies: int = len(ROUND), stills: int = STILLS, seconds: int = 15, phantoms: bool = False):
    settings, phantoms = Settings(), phantoms or not SHARED_DATA.is_dir()
    with tempfile.TemporaryDirectory() as scratch:
        data = phantom_sets(Path(scratch, "scans")) if phantoms else SHARED_DATA
        folder = write_studies(data, Path(scratch, "studies"), studies, seed=0, stills=stills)
        files = sorted(folder.glob("*/*.dcm"))
        with BenchmarkRunner(settings, files) as runner:
            typer.echo(f"{runner.model} {len(files)} files of {'phantoms' if phantoms else 'real scans'}.")
            for processes in sorted({1, usable_cores()}):
                timing = runner.time(processes, seconds if processes > 1 else 0)
                stages = ", ".join(f"{stage} {ms:.2f}" for stage, ms in timing.stage_ms.items())
                typer.echo(
                    f"{processes} processes: {timing.frames_per_second:,.0f} frames a second, and at most "
                    f"{timing.peak_megabytes} MB each. Milliseconds a frame: {stages}"
                )
            (found,) = runner.run(methodcaller("analyse", files), 1)
        verdict = "met" if timing.frames_per_second >= TARGET_RATE else "missed"
        typer.echo(f"{TARGET_RATE:,} frames a second: {verdict}")
        torch.set_num_threads(usable_cores())
        bundle = load_bundle(settings.bundle)
        parity = compare(found, Chain(bundle, TorchOnCpu(bundle.graphs)).analyse(files))
    typer.echo(f"Parity {'holds' if parity.holds else 'FAILS'}. {parity}")
    raise typer.Exit(int(not parity.holds))


if __name__ == "__main__":
    typer.run(main)
