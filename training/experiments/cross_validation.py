"""Cross-validates an experiment, and writes the result into its final bundle."""

from collections.abc import Iterator
from pathlib import Path

from pipeline.backends.backend import BackendChoice
from pipeline.bundle.bundle import MANIFEST
from training.common.controls import Control
from training.data.folds import FOLDS
from training.evaluation.card import write_card
from training.evaluation.evaluation import Evaluation
from training.evaluation.inference import infer_folds
from training.evaluation.report.page import REPORT
from training.evaluation.results import write_results
from training.experiments.bundles import attention_path
from training.grading.experiment import Experiment
from training.runs.run import Run

METHOD = (
    f"Cross-validation in {FOLDS} folds by patient. Each image was served by the exported bundle that was "
    "trained without its fold, and the folds were pooled."
)
METHOD_OF_ONE_FOLD = (
    f"One of {FOLDS} folds by patient was left out of all training, and served by the exported bundle."
)
CONTROL_WARNINGS = {
    Control.SHUFFLED: "This is a control: the labels were shuffled by case, so grading should be at chance.",
    Control.BY_CROP: (
        "This is a control that leaks on purpose: other crops of each held-out nodule stayed in training. "
        "Its grading figures do not hold on new patients."
    ),
}


def evaluate_experiment(
    run: Run, experiment: Experiment, backend: BackendChoice = BackendChoice.AUTO
) -> Path:
    """Evaluate the held-out folds, reusing saved findings, and return the report's path."""
    evaluation = Evaluation(
        name=experiment.name,
        method=METHOD if run.record.only_fold is None else METHOD_OF_ONE_FOLD,
        warnings=list(_warnings(run, experiment)),
        samples=experiment.samples(run),
        folds=run.folds,
        served=infer_folds(run, experiment, backend),
        classes=experiment.classes,
    )
    folder, final = run.folder / experiment.name, experiment.final_bundle(run)
    attention = [attention_path(experiment.bundle_folder(run.folder, fold)) for fold in range(FOLDS)]
    figures = write_results(evaluation, folder, [path for path in attention if path.exists()])
    if final and (final / MANIFEST).exists():
        write_card(final, figures)
    return folder / REPORT


def _warnings(run: Run, experiment: Experiment) -> Iterator[str]:
    if experiment.control:
        yield CONTROL_WARNINGS[experiment.control]
    if isinstance(source := run.record.outline, str):
        yield (
            f"The outline network is borrowed from {source}. If that bundle was trained on any of these "
            "images, the figures are too good."
        )
