"""`thyrad-train evaluate`: a bundle on labelled data, or an experiment's report made again."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from pipeline.backends.backend import BackendChoice
from pipeline.core.descriptors import System
from training.cli.options import CACHE, STARTER
from training.common.terminal import plain
from training.evaluation.comparison import SavedEvaluation
from training.evaluation.external import evaluate_bundle
from training.evaluation.figures import Figures
from training.evaluation.report.page import REPORT
from training.experiments.cross_validation import evaluate_experiment
from training.grading.experiment import EXPERIMENT_RECORD, Experiment
from training.runs.run import Run, read_record


def evaluate(
    bundle: Annotated[
        Path,
        typer.Argument(help="A bundle's folder or archive, `starter`, or an experiment's folder in a run."),
    ],
    data: Annotated[list[Path], typer.Argument(help="Manifests, public sets' folders, or folders of those.")],
    out: Annotated[Path | None, typer.Option(help="The folder for a bundle's report.")] = None,
    system: Annotated[
        System | None, typer.Option(help="The scale of the data's grades.", show_default="the bundle's")
    ] = None,
    backend: Annotated[BackendChoice, typer.Option(envvar="THYRAD_BACKEND")] = BackendChoice.AUTO,
    cache: Annotated[Path, typer.Option(envvar="THYRAD_CACHE", help="For compiled engines.")] = CACHE,
) -> None:
    """Serve labelled images as a worker would, and write figures.json and report.html."""
    if (bundle / EXPERIMENT_RECORD).exists():
        if out or system:
            raise typer.BadParameter("An experiment has its own folder and scale: give no --out or --system.")
        experiment = read_record(bundle / EXPERIMENT_RECORD, Experiment)
        report = evaluate_experiment(Run.reopen(bundle.resolve().parent, data), experiment, backend)
        figures = SavedEvaluation.read(report.parent).figures
    elif out:
        path = None if bundle == STARTER else bundle
        report = out / REPORT
        figures = evaluate_bundle(path, data, out, system=system, backend=backend, cache=cache)
    else:
        raise typer.BadParameter("Name a folder for the report.", param_hint="--out")
    _summarise(figures)
    typer.echo(report)


def _summarise(figures: Figures) -> None:
    table, console = Table("Figure"), Console(stderr=True, highlight=False)
    for heading in ("Value", "95% interval", "Counted over"):
        table.add_column(heading, justify="right")
    for figure in figures.headline.values():
        table.add_row(plain(figure.label), figure.point, figure.span, str(figure.count))
    console.print(table)
    if (grading := figures.grading[figures.unit]).missed:
        console.print(
            f"No nodule was found in {grading.missed} of {grading.units} {figures.unit}s. "
            "They count as the least suspicious class."
        )
    for warning in figures.warnings:
        console.print(plain(f"Warning: {warning}"), style="bold yellow")
