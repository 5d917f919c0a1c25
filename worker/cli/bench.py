"""`thyrad bench`: check a node's parity, and size it."""

import json
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from worker.cli.benchmark.advice import counts_to_try, usable_megabytes
from worker.cli.benchmark.result import BenchmarkResult
from worker.cli.benchmark.runner import BenchmarkRunner
from worker.cli.benchmark.samples import sample_images, write_phantoms
from worker.cli.exits import Exit
from worker.cli.options import AsJson, start
from worker.cli.terminal import console, progress, remark
from worker.common.plurals import counted
from worker.jobs.worker_setup import process_count
from worker.settings import Settings, usable_cores


def bench(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            exists=True, readable=False, metavar="[PATH]...", help="Images to try.", show_default="phantoms"
        ),
    ] = None,
    seconds: Annotated[
        int, typer.Option(min=0, max=3600, help="The least time for each number of processes.")
    ] = 5,
    study_frames: Annotated[int, typer.Option(min=1, help="Analysed frames in a usual study.")] = 30,
    as_json: AsJson = False,
) -> None:
    """Check this node's results against FP32, and measure how much it can do.

    It uses THYRAD_BUNDLE and THYRAD_BACKEND, stores nothing, and exits with 3 if parity fails.
    """
    settings = start()
    with tempfile.TemporaryDirectory(prefix="thyrad-bench-") as scratch:
        site_files = sample_images(paths or [], Path(scratch))
        if paths and not site_files:
            remark("No ultrasound image was found in those paths.", event="no_image", as_json=as_json)
            raise typer.Exit(Exit.NOTHING)
        result = _benchmark_node(settings, site_files, write_phantoms(Path(scratch)), seconds, study_frames)
    if not result:
        remark("None of those images is one that thyrad analyses.", event="no_image", as_json=as_json)
        raise typer.Exit(Exit.NOTHING)
    if as_json:
        typer.echo(json.dumps(result.as_json()))
    else:
        console().print(result.as_text())
    raise typer.Exit(Exit.OK if result.parity.holds else Exit.ATTENTION)


def _benchmark_node(
    settings: Settings, site_files: list[Path], phantoms: list[Path], seconds: int, study_frames: int
) -> BenchmarkResult | None:
    files, megabytes = site_files or phantoms, usable_megabytes()
    with progress() as bar:
        task = bar.add_task("Timing 1 process", total=None)
        with BenchmarkRunner(settings, files) as runner:
            one = runner.time(1, seconds)
            timings = [one]
            if not one.frames_per_second:
                return None
            for count in counts_to_try(process_count(settings), megabytes, one):
                bar.update(task, description=f"Timing {counted(count, 'process', 'processes')}")
                timings.append(runner.time(count, seconds))
            bar.update(task, description="Comparing with FP32")
            parity = runner.parity(
                [*site_files, *phantoms]
            )  # A site's own files may show no nodule to compare.
    return BenchmarkResult(
        runner.model, len(files), not site_files, usable_cores(), megabytes, study_frames, timings, parity
    )
