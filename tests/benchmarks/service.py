"""`make bench`: frames a second through the whole service, beside a textbook chain. See docs/speed.md."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Column, Table

from pipeline.bundle.bundle import STARTER, load_bundle
from tests.benchmarks.agreement import compare
from tests.benchmarks.sides import Textbook, Thyrad, time_side
from tests.benchmarks.stages import time_stages
from tests.benchmarks.textbook import BOOSTER, RADIOMICS
from tests.benchmarks.workload import HEALTHY, WITH_NODULE, write_studies
from tests.conftest import SHARED_DATA
from tests.support.servers import PostgreSQL, Redis, running
from worker.settings import Settings, usable_cores

console = Console(markup=False, highlight=False, soft_wrap=True)


def benchmark(
    data: Annotated[Path, typer.Option(help="Holds ddti/*.jpg and tg3k/image/*.jpg.")] = SHARED_DATA,
    studies: Annotated[int, typer.Option(min=1, help=f"Of {WITH_NODULE + HEALTHY} stills each.")] = 60,
    bundle: Annotated[Path, typer.Option(exists=True, help="One that grades with XGBoost.")] = STARTER,
):
    """Time thyrad's service and a textbook one, on the same frames and cores."""
    loaded = load_bundle(bundle)
    if BOOSTER not in loaded.files:
        raise typer.BadParameter(f"the textbook side needs the bundle's {BOOSTER}", param_hint="--bundle")
    if not all(any(data.glob(images)) for images in ("ddti/*.jpg", "tg3k/image/*.jpg")):
        raise typer.BadParameter(f"{data} lacks ddti/*.jpg or tg3k/image/*.jpg", param_hint="--data")
    with tempfile.TemporaryDirectory(prefix="thyrad-benchmark-") as name:
        folder = Path(name)
        warm_up = write_studies(data, folder / "warm-up", usable_cores())
        timed = write_studies(data, folder / "timed", studies)
        ours, textbook = (_serve(side, warm_up, timed, bundle.absolute()) for side in (Thyrad(), Textbook()))
        files, batch_size = sorted(timed.rglob("*.dcm")), Settings.model_fields["batch_size"].default
        stages, backend = time_stages(files, bundle, folder / "cache", batch_size)

    features = loaded.manifest.grade.features
    console.print(f"{studies} studies, each of {WITH_NODULE} stills with a nodule and {HEALTHY} without.")
    console.print(f"{usable_cores()} cores. {backend}. Bundle {loaded.id}.")
    console.print(
        f"{len(features)} features, {sum(n.startswith(RADIOMICS) for n in features)} of them radiomic."
    )
    console.print(_rates({"thyrad": ours, "textbook": textbook}, len(files)))
    console.print(_stages(stages, ours.cpu_seconds, len(files)))
    agreement = compare(ours.findings, textbook.findings)
    console.print(str(agreement))
    if not agreement.holds:
        console.print("The two sides disagree, so their times cannot be compared.")
        raise typer.Exit(1)
    console.print(f"thyrad is {textbook.seconds / ours.seconds:.1f} times as fast as the textbook chain.")


def _serve(side, warm_up, timed, bundle):
    """Each side gets servers of its own, and so inherits no cache and no pending write."""
    with running(PostgreSQL) as postgresql, running(Redis) as redis:
        settings = {
            "THYRAD_HOME": str(timed.parent / "home"),
            "THYRAD_CACHE": str(timed.parent / "cache"),
            "THYRAD_DATABASE_URL": postgresql.new_database(),
            "THYRAD_BROKER_URL": redis.url,
            "THYRAD_BUNDLE": str(bundle),
            "THYRAD_BACKEND": "cpu",
        }
        postmaster = int((postgresql.folder / "data" / "postmaster.pid").read_text().split()[0])
        return time_side(
            side, warm_up, timed, settings, {"PostgreSQL": postmaster, "Redis": redis.process.pid}
        )


def _rates(runs, frames):
    table = _table("Service", "Frames", "Seconds", "Frames/s", "Cores busy", "CPU ms a frame")
    for name, run in runs.items():
        busy = sum(run.cpu_seconds.values())
        figures = run.seconds, frames / run.seconds, busy / run.seconds, 1000 * busy / frames
        table.add_row(name, str(frames), *(f"{figure:.1f}" for figure in figures))
    return table


def _stages(chain, service, frames):
    seconds = {
        "enqueue": service["submitting"],
        **chain,
        "rest of the worker": service["worker"] - chain.total(),
        "PostgreSQL": service["PostgreSQL"],
        "Redis": service["Redis"],
    }
    table = _table("thyrad's stage", "CPU ms a frame", "Share")
    for stage, spent in seconds.items():
        table.add_row(stage, f"{1000 * spent / frames:.2f}", f"{spent / sum(seconds.values()):.0%}")
    return table


def _table(first, *figures):
    return Table(first, *(Column(name, justify="right") for name in figures), box=box.MARKDOWN)


if __name__ == "__main__":
    typer.run(benchmark)
