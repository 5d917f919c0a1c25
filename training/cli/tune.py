"""`thyrad-train tune`: fine-tunes a bundle on a site's labels, and compares the result with it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from pipeline.backends.backend import BackendChoice
from pipeline.bundle.bundle import load_bundle
from pipeline.bundle.manifest import BUNDLE_NAME
from pipeline.core.descriptors import System
from training.cli.options import STARTER, TargetName
from training.common.terminal import plain
from training.data.sets import read_samples
from training.evaluation.paired import Difference
from training.evaluation.provenance import Provenance
from training.evaluation.report.page import REPORT
from training.finetune.compare import BUNDLE, tune_and_compare
from training.grading.experiment import scale_of
from training.grading.target import Target


def tune(
    data: Annotated[
        list[Path], typer.Argument(help="What `thyrad export` wrote, other manifests, or public sets.")
    ],
    out: Annotated[Path, typer.Option(help="A new folder for the candidate. Give it again to resume.")],
    current: Annotated[
        Path, typer.Option("--from", envvar="THYRAD_BUNDLE", help="The bundle to start from, or `starter`.")
    ] = STARTER,
    target: Annotated[
        TargetName | None,
        typer.Option(help="The grades' scale, or pathology.", show_default="the data's, else the bundle's"),
    ] = None,
    name: Annotated[str, typer.Option(help="The first part of the candidate's id.")] = "local",
    budget: Annotated[float, typer.Option(min=1e-5, help="The share of the usual training steps.")] = 1.0,
    backend: Annotated[
        BackendChoice, typer.Option(envvar="THYRAD_BACKEND", help="Serves both bundles, for the comparison.")
    ] = BackendChoice.AUTO,
    seed: Annotated[int, typer.Option(min=0, help="Moves the weights, and never who is held out.")] = 0,
) -> None:
    """Fine-tune a bundle, and compare the candidate with it on held-out patients."""
    if not re.fullmatch(BUNDLE_NAME, name):
        raise typer.BadParameter("Use up to 40 lower-case letters, digits and hyphens.", param_hint="--name")
    path = None if current == STARTER else current
    manifest, samples = load_bundle(path).manifest, read_samples(data)
    system = Provenance.of(manifest).system
    if target:
        system = None if target is TargetName.PATHOLOGY else System(target)
    elif manifest.labels.prevalence:
        system = scale_of([sample for sample in samples if sample.patient])
    elif system:
        system = next((sample.system for sample in samples if sample.system and sample.patient), system)
    paired = tune_and_compare(
        path, samples, out, target=Target(system), name=name, budget=budget, seed=seed, backend=backend
    )
    console = Console(highlight=False)
    for title, differences in (("All labels", paired.all_labels), ("Blinded reads", paired.blinded)):
        if differences:
            console.print(_table(title, differences))
    for note in paired.notes:
        console.print(plain(note), style="yellow", soft_wrap=True)
    console.print(plain(paired.sentence), style="bold", soft_wrap=True)
    typer.echo(f"Report: {out / REPORT}\nBundle: {out / BUNDLE}")


def _table(title: str, differences: Sequence[Difference]) -> Table:
    table = Table(title)
    for heading in ("Current", "Candidate", "Change (95%)", "Patients"):
        table.add_column(heading, justify="right")
    for difference in differences:
        table.add_row(
            difference.label,
            difference.current.point,
            difference.candidate.point,
            str(difference.change),
            str(difference.patients),
        )
    return table
