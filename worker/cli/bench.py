"""`thyrad bench`: check a node's parity, and size it."""

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from worker.cli.exits import Exit
from worker.cli.options import AsJson, start

if TYPE_CHECKING:
    from worker.cli.benchmark.result import Verdict
    from worker.settings.settings import Settings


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
    from worker.cli.benchmark.samples import draw_from, write_phantoms
    from worker.cli.terminal import console, remark

    with tempfile.TemporaryDirectory(prefix="thyrad-bench-") as scratch:
        own = draw_from(paths or [], Path(scratch))
        if paths and not own:
            remark("No ultrasound image was found in those paths.", event="no_image", as_json=as_json)
            raise typer.Exit(Exit.NOTHING)
        verdict = _try_node(settings, own, write_phantoms(Path(scratch)), seconds, study_frames)
    if not verdict:
        remark("None of those images is one that thyrad analyses.", event="no_image", as_json=as_json)
        raise typer.Exit(Exit.NOTHING)
    typer.echo(json.dumps(verdict.for_programs())) if as_json else console().print(verdict.for_people())
    raise typer.Exit(Exit.OK if verdict.parity.holds else Exit.ATTENTION)


def _try_node(
    settings: "Settings", own: list[Path], phantoms: list[Path], seconds: int, study_frames: int
) -> "Verdict | None":
    from worker.cli.benchmark.advice import counts_to_try, usable_megabytes
    from worker.cli.benchmark.result import Verdict
    from worker.cli.benchmark.runner import Rig
    from worker.cli.terminal import progress
    from worker.common.plurals import counted
    from worker.jobs.worker_setup import process_count
    from worker.settings.settings import usable_cores

    files, megabytes = own or phantoms, usable_megabytes()
    with progress() as bar:
        task = bar.add_task("Timing 1 process", total=None)
        with Rig(settings, files) as rig:
            timings = [one := rig.time(1, seconds)]
            if not one.frames_per_second:
                return None
            for count in counts_to_try(process_count(settings), megabytes, one):
                bar.update(task, description=f"Timing {counted(count, 'process', 'processes')}")
                timings.append(rig.time(count, seconds))
            bar.update(task, description="Comparing with FP32")
            parity = rig.parity([*own, *phantoms])  # A site's own files may show no nodule to compare.
    return Verdict(rig.model, len(files), not own, usable_cores(), megabytes, study_frames, timings, parity)
