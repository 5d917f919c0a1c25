"""`python -m tests.gpu.node`: DICOM bytes to findings on every core and GPU, and their parity with FP32.

The files have the benchmark's sizes and encodings. Phantoms stand in for the public scans where those are
missing. THYRAD_BACKEND, THYRAD_PRECISION and THYRAD_BUNDLE apply. The graphs run in GPU servers, as a
worker's do, and the screen is not read.
"""

import tempfile
from operator import methodcaller
from pathlib import Path

import cv2
import torch
import typer

from pipeline.bundle.bundle import load_bundle
from pipeline.inference.chain import Chain
from pipeline.inference.parity import compare
from pipeline.phantoms.tissue import random_scan
from tests.benchmarks.workload import ROUND, STILLS, write_studies
from tests.conftest import SHARED_DATA
from tests.support.torch_backend import TorchOnCpu
from worker.cli.benchmark.runner import BenchmarkRunner
from worker.settings import Settings, usable_cores

TARGET_RATE = 1000
PHANTOMS = 40


def phantom_sets(folder):
    for name, nodules in (("ddti", 1), ("tg3k/image", 0)):
        (folder / name).mkdir(parents=True)
        for seed in range(PHANTOMS):
            cv2.imwrite(
                str(folder / name / f"{seed:02}.jpg"), random_scan(seed, 300, 360, nodules=nodules).pixels
            )
    return folder


def main(studies: int = len(ROUND), stills: int = STILLS, seconds: int = 15, phantoms: bool = False):
    settings, phantoms = Settings(read_screen=False), phantoms or not SHARED_DATA.is_dir()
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
    typer.echo(str(parity))
    raise typer.Exit(int(not parity.holds))


if __name__ == "__main__":
    typer.run(main)
