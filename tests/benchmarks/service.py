"""`make bench`: the service's speed, beside two baselines and against its targets. See README.md."""

import os
import tempfile
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated
from unittest import mock

import typer

from pipeline.bundle.bundle import STARTER, load_bundle
from tests.benchmarks.bench import Bench, UnfairError, console, show
from tests.benchmarks.growth import growth
from tests.benchmarks.interfaces import interfaces, start_up
from tests.benchmarks.latency import latency
from tests.benchmarks.processes import processor
from tests.benchmarks.ratios import cores, heavy, parity, ratios, screen_reading, stages
from tests.benchmarks.running import ONE_THREAD
from tests.benchmarks.sides import BOOSTER
from tests.benchmarks.workload import ROUND, STILLS, Data
from tests.conftest import SHARED_DATA

SECTIONS = {
    section.__name__.replace("_", "-"): section
    for section in (
        ratios,
        heavy,
        screen_reading,
        stages,
        cores,
        parity,
        latency,
        growth,
        start_up,
        interfaces,
    )
}
Section = StrEnum("Section", {name: name for name in SECTIONS})
VERDICTS = {True: "met", False: "MISSED", None: ""}


def benchmark(
    sections: Annotated[list[Section] | None, typer.Argument(show_default="all but interfaces")] = None,
    data: Data = SHARED_DATA,
    seed: Annotated[int, typer.Option(min=0, help="Picks the scans. thyrad was tuned on 1 to 9.")] = 1,
    studies: Annotated[int, typer.Option(min=1, help=f"A round has {len(ROUND)}.")] = 2 * len(ROUND),
    stills: Annotated[int, typer.Option(min=1, help="In each study.")] = STILLS,
    bundle: Annotated[Path, typer.Option(exists=True, help="One that grades with XGBoost.")] = STARTER,
):
    """Time thyrad on the CPU. A missed target is shown; only an unfair comparison exits with 1."""
    chosen, loaded = sections or [name for name in SECTIONS if name != "interfaces"], load_bundle(bundle)
    if {"ratios", "heavy"} & set(chosen) and BOOSTER not in loaded.files:
        raise typer.BadParameter(f"the textbook side needs the bundle's {BOOSTER}", param_hint="--bundle")
    if not all(any(data.glob(images)) for images in ("ddti/*.jpg", "tg3k/image/*.jpg")):
        raise typer.BadParameter(f"{data} lacks ddti/*.jpg or tg3k/image/*.jpg", param_hint="--data")
    console.print(f"{studies} studies of seed {seed}, with bundle {loaded.id}, on {processor()}.")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("THYRAD_")}
    with (
        mock.patch.dict(os.environ, inherited | ONE_THREAD, clear=True),
        tempfile.TemporaryDirectory(prefix="thyrad-benchmark-") as folder,
        ExitStack() as leaving,
    ):
        bench = Bench(data, Path(folder), bundle.absolute(), seed, studies, stills, leaving)
        try:
            rows = [(*row[:3], VERDICTS[row.met]) for name in chosen for row in SECTIONS[name](bench)]
        except UnfairError as error:
            console.print(str(error))
            raise typer.Exit(1) from None
    if rows:
        show("Measure", "Figure", "Target", "", rows=rows)


if __name__ == "__main__":
    typer.run(benchmark)
