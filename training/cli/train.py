"""`thyrad-train train`: from data folders to a bundle."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.backends.backend import BackendChoice
from pipeline.bundle.bundle import load_bundle
from pipeline.core.descriptors import System
from training.cli.options import STARTER, TargetName
from training.common.controls import Control
from training.experiments.bundles import train_bundles
from training.experiments.cross_validation import evaluate_experiment
from training.grading.experiment import Experiment
from training.recipes.recipe import load_recipe
from training.recipes.segmentation import SegmentationSettings
from training.runs.run import Run
from training.segmentation.trained_networks import SegmentationNetworks


def train(
    data: Annotated[list[Path], typer.Argument(help="Manifests, public sets' folders, or folders of those.")],
    out: Annotated[Path, typer.Option(help="The run's folder. Give it again to resume, or to add a recipe.")],
    recipe: Annotated[
        list[str] | None, typer.Option(help="A recipe's name or file; repeatable.", show_default="default")
    ] = None,
    target: Annotated[
        TargetName, typer.Option(help="The scale that the grades are on, or pathology.")
    ] = TargetName.KWAK,
    outline_from: Annotated[
        Path | None, typer.Option(help="Borrow the outline network of this bundle, or of `starter`.")
    ] = None,
    distil: Annotated[
        bool, typer.Option("--distil", help="Train the outline network longer, from a teacher. Wants a GPU.")
    ] = False,
    only_fold: Annotated[
        int | None,
        typer.Option(
            min=0, max=4, help="A sixth of the work: train just the bundle that leaves this fold out."
        ),
    ] = None,
    outline_budget: Annotated[
        float, typer.Option(min=1e-5, help="The share of the outline network's training steps.")
    ] = 1.0,
    budget: Annotated[float, typer.Option(min=1e-5, help="The share of the recipe's training steps.")] = 1.0,
    control: Annotated[Control | None, typer.Option(help="Train wrongly on purpose, as a check.")] = None,
    backend: Annotated[
        BackendChoice, typer.Option(envvar="THYRAD_BACKEND", help="Serves the folds, for the report.")
    ] = BackendChoice.AUTO,
    seed: Annotated[int, typer.Option(min=0, help="Moves the weights and never the folds.")] = 0,
) -> None:
    """Train a bundle, and judge its recipe by five more that each leave a fold out."""
    system = None if target is TargetName.PATHOLOGY else System(target)
    experiments = [
        Experiment(recipe=load_recipe(name).scaled(budget), system=system, control=control)
        for name in recipe or ["default"]
    ]
    outline_source = load_bundle(None if outline_from == STARTER else outline_from) if outline_from else None
    settings = (SegmentationSettings().distilled() if distil else SegmentationSettings()).scaled(
        outline_budget
    )
    run = Run.start(out, data, seed, outline_source.id if outline_source else settings, only_fold)
    for experiment in experiments:
        experiment.enter(run)
    networks = (
        SegmentationNetworks.borrowed_from(run, outline_source)
        if outline_source
        else SegmentationNetworks.trained(run, settings)
    )
    for experiment in experiments:
        train_bundles(run, networks, experiment, outline_source)
        typer.echo(f"Report: {evaluate_experiment(run, experiment, backend)}")
        if bundle := experiment.final_bundle(run):
            typer.echo(f"Bundle: {bundle}")
