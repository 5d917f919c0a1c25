"""`thyrad-train plan` and `validate`: the two steps that take a bundle from `research` to `validated`."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.backends.backend import BackendChoice
from training.cli.options import CACHE
from training.data.sets import read_samples
from training.evaluation.card import with_trial
from training.validation.trial import judge_trial, plan_trial, read_plan

BundleFolder = Annotated[Path, typer.Argument(help="A bundle's folder. The trial is recorded in it.")]


def plan(
    bundle: BundleFolder,
    thresholds: Annotated[Path, typer.Argument(help="The plan, as a TOML file.")],
    data: Annotated[list[Path], typer.Argument(help="All the labelled data that you have today.")],
) -> None:
    """Record the thresholds that a bundle must pass, before the patients who will test it are read."""
    set_aside = plan_trial(bundle, read_plan(thresholds), read_samples(data))
    typer.echo(
        f"The plan is recorded in {bundle}. Patients who have its reference already, and will not count: "
        f"{set_aside}. Run `thyrad-train validate` as new ones come."
    )


def validate(
    bundle: BundleFolder,
    data: Annotated[list[Path], typer.Argument(help="What `thyrad export` wrote, or other manifests.")],
    out: Annotated[Path, typer.Option(help="A new folder for the validated bundle, should it pass.")],
    backend: Annotated[BackendChoice, typer.Option(envvar="THYRAD_BACKEND")] = BackendChoice.AUTO,
    cache: Annotated[Path, typer.Option(envvar="THYRAD_CACHE", help="For compiled engines.")] = CACHE,
) -> None:
    """Judge the planned trial, once there are enough new patients. Exits with 1 unless it is passed."""
    trial = judge_trial(bundle, read_samples(data), out, backend=backend, cache=cache)
    typer.echo(with_trial("", trial))
    if not trial.passed:
        typer.echo("The bundle's status stays `research`.")
        raise typer.Exit(1)
    typer.echo(f"Bundle: {out}\nIts results reach the PACS unsigned, unless the site sends only signed ones.")
