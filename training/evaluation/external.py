"""External validation: evaluates a finished bundle on other data, such as a hospital's own."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pipeline.backends.backend import BackendChoice
from pipeline.bundle.bundle import load_bundle
from pipeline.bundle.manifest import LabelScale
from pipeline.core.descriptors import System
from training.data.drawings import DataError
from training.data.sample import Sample
from training.evaluation.bootstrap import SEED
from training.evaluation.evaluation import Evaluation
from training.evaluation.figures import Figures
from training.evaluation.inference import EvaluationError, run_inference
from training.evaluation.lineage import Lineage
from training.evaluation.provenance import Provenance
from training.evaluation.results import write_results
from training.grading.experiment import EXPERIMENT_RECORD, check_scale, scale_of
from training.grading.target import PATHOLOGY, Classes, Target
from training.runs.run import DataSet, Run, RunError


def evaluate_bundle(
    path: Path | None,
    data: Sequence[Path],
    folder: Path,
    *,
    system: System | None,
    backend: BackendChoice,
    cache: Path,
) -> Figures:
    """Evaluate a bundle on labelled data, and write the report into `folder`.

    `system` is the scale of the data's grades, if it differs from the one that the bundle learned.
    """
    bundle = load_bundle(path)
    labels, provenance = bundle.manifest.labels, Provenance.of(bundle.manifest)
    run = _start(folder, data, bundle.id)
    samples = [sample for sample in run.samples if sample.organ is provenance.organ] or list(run.samples)
    if labels.prevalence and all(sample.labels.malignant is None for sample in samples):
        system = system or scale_of(samples)
    classes = Classes(Target(system)) if system else learned_classes(labels, provenance)
    _check_scale(classes, samples)
    used = {sample.source: run.record.data[sample.source] for sample in samples}
    warnings = list(_overlaps(used, provenance.data))
    if met := Lineage.of(bundle).groups_learned(samples):
        warnings.append(f"The bundle learned from {len(met)} of these patients, so the figures are too good.")
    if left_out := len(run.samples) - len(samples):
        warnings.append(f"{left_out} images are of another organ than the bundle's, and were left out.")
    if samples[0].organ is not provenance.organ:
        warnings.append(
            f"The bundle learned from {provenance.organ} images, and these are {samples[0].organ} images."
        )
    if system and system is not labels.system:
        warnings.append(f"The bundle did not learn {system} grades, so those of its rules are judged.")
    method = f"Every image was served by {bundle.id}, which was not changed or fitted in any way."
    served = run_inference(path, samples, backend, cache)
    return write_results(
        Evaluation(bundle.id, method, warnings, samples, run.folds, [served], classes), folder
    )


def _start(folder: Path, data: Sequence[Path], bundle_id: str) -> Run:
    """Reserve the folder for this bundle and data, so that no other figures are overwritten."""
    if (folder / EXPERIMENT_RECORD).exists() or any(folder.glob(f"*/{EXPERIMENT_RECORD}")):
        raise EvaluationError(f"{folder} belongs to a run of training. Choose another --out.")
    try:
        return Run.start(folder, data, SEED, bundle_id, trains=False)
    except RunError as error:
        raise EvaluationError(
            f"{folder} holds a run, or the figures of another bundle or other data. Choose another --out."
        ) from error
    except OSError as error:
        raise EvaluationError(f"Nothing can be written to {folder}: {error.strerror}.") from error


def learned_classes(labels: LabelScale, provenance: Provenance) -> Classes:
    """Return the classes that a bundle was trained to predict."""
    if labels.system or labels.classes == Classes(PATHOLOGY).names:
        return Classes(Target(labels.system))
    if not (provenance.system and provenance.recipe):
        raise EvaluationError("The bundle does not say which grades its two classes divide. Give --system.")
    return Classes(Target(provenance.system), provenance.recipe.suspicious_from)


def _check_scale(classes: Classes, samples: Sequence[Sample]) -> None:
    try:
        check_scale(classes, samples)
    except DataError as error:
        raise DataError(f"{error} Name the scale of your grades with --system.") from error


def _overlaps(given: Mapping[str, DataSet], trained_on: Mapping[str, DataSet]) -> Iterator[str]:
    hashes = {dataset.sha256 for dataset in trained_on.values()}
    sizes = {(dataset.images, dataset.groups) for dataset in trained_on.values()}
    for name, described in given.items():
        if described.sha256 in hashes:
            yield (
                f"The bundle was trained on this very data ({name}). These figures show what it remembers, "
                "and not how it does on new patients."
            )
        # The hash covers the set's name, so a renamed copy is known only by its size.
        elif name in trained_on or (described.images, described.groups) in sizes:
            yield (
                f"The bundle was trained on a set with the name or the size of {name}. If the two share "
                "patients, these figures are too good."
            )
