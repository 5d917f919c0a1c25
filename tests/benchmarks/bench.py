"""What the benchmark's sections share, each thing made once and only if a section asks for it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Column, Table

from tests.benchmarks.running import started
from tests.benchmarks.sides import THYRAD, files_in
from tests.benchmarks.workload import ROUND, SCANNERS, write_studies
from tests.support.commands import Thyrad
from worker.cli.benchmark.runner import BenchmarkRunner
from worker.settings import Settings, usable_cores

console = Console(markup=False, highlight=False, width=120)


class Row(NamedTuple):
    measure: str
    figure: str
    target: str = ""
    met: bool | None = None


class UnfairError(Exception):
    """A figure would mean nothing."""


@dataclass(frozen=True)
class Bench:
    data: Path
    folder: Path
    bundle: Path
    seed: int
    studies: int
    stills: int
    leaving: object
    """An ExitStack."""
    heavy: bool = False
    """The nodule-heavy workload."""

    def write(self, name, studies, **options):
        options = {"stills": self.stills, "heavy": self.heavy} | options
        name += "-heavy" * self.heavy
        return write_studies(self.data, self.folder / name, studies, self.seed, **options)

    def commands(self, folder, *, read_screen=True):
        folder.mkdir(exist_ok=True)
        commands = Thyrad(folder)
        commands.settings |= {"cache": self.folder / "cache", "bundle": self.bundle, "backend": "cpu"}
        commands.settings["read_screen"] = read_screen
        return commands

    @cached_property
    def warm_up(self):
        return self.write(
            "warm-up", min(self.studies, len(SCANNERS)) * usable_cores(), stills=2, loop_frames=0
        )

    @cached_property
    def timed(self):
        return self.write("timed", self.studies)

    @cached_property
    def one_round(self):
        """Every distinct image."""
        return [file for study in sorted(self.timed.iterdir())[: len(ROUND)] for file in files_in(study)]

    @cached_property
    def ours(self):
        return self.serve(THYRAD)

    def serve(self, side, *, read_screen=False):
        """The baselines read no screens, so by default thyrad does not either."""
        with started(side, self, read_screen=read_screen) as service:
            return service.time(self.timed)

    @cached_property
    def runner(self):
        """That of `thyrad bench`."""
        settings = Settings(**self.commands(self.folder / "runner", read_screen=False).settings)
        return self.leaving.enter_context(BenchmarkRunner(settings, self.one_round))

    @cached_property
    def chain_alone(self):
        return self.runner.time(1, seconds=0)


def show(first, *figures, rows):
    table = Table(first, *(Column(name, justify="right") for name in figures), box=box.MARKDOWN)
    for row in rows:
        table.add_row(*(f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in row))
    console.print(table)
