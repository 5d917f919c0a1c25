"""Fine-tunes a bundle, and compares the candidate with it on held-out patients."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pipeline.backends.backend import BackendChoice
from pipeline.bundle.bundle import MANIFEST, Bundle, load_bundle, save_bundle
from training.data.drawings import DataError
from training.data.sample import Labels, Sample
from training.evaluation.card import write_card
from training.evaluation.evaluation import Evaluation
from training.evaluation.inference import run_inference
from training.evaluation.lineage import Lineage, origin_of
from training.evaluation.paired import PairedComparison
from training.evaluation.results import write_results
from training.evaluation.templates import render
from training.finetune import segmentation
from training.finetune.candidate import Tuner, Tuning
from training.finetune.split import ONE_IN, PatientSplit
from training.grading.experiment import check_scale
from training.grading.fit import check_counts
from training.grading.label_arrays import UNKNOWN
from training.grading.target import Target
from training.runs.run import keep_record

RECORD, BUNDLE, COMPARISON = "tuning.json", "bundle", "comparison"
METHOD = f"One patient in {ONE_IN} was left out of all training, and served by the exported bundle."


def tune_and_compare(
    current: Path | None,
    samples: Sequence[Sample],
    folder: Path,
    *,
    target: Target,
    name: str,
    budget: float,
    seed: int,
    backend: BackendChoice,
) -> PairedComparison:
    """Train a candidate, evaluate both bundles and write the comparison. Resumes work found in `folder`."""
    parent = load_bundle(current)
    split = PatientSplit.of(samples, Lineage.of(parent))
    tuning = Tuning.of(parent, split, target.system, budget=budget, seed=seed)
    tuner = Tuner(parent, tuning, split, folder)
    check_scale(tuning.classes, [*tuner.own, *split.held_out])
    _check_labels(tuner)
    keep_record(folder / RECORD, tuning)
    if not (folder / BUNDLE / MANIFEST).exists():
        save_bundle(tuner.candidate(name), folder / BUNDLE)

    warnings, folds = list(_warnings(parent, split)), {sample.group: 0 for sample in split.held_out}

    def evaluate(bundle: Path | None) -> Evaluation:
        served = run_inference(bundle, split.held_out, backend, tuner.cache)
        return Evaluation(served.bundle_id, METHOD, warnings, split.held_out, folds, [served], tuning.classes)

    before, after = evaluate(current), evaluate(folder / BUNDLE)
    write_card(folder / BUNDLE, write_results(after, folder))
    paired = PairedComparison.of(before, after)
    (folder / f"{COMPARISON}.json").write_text(paired.model_dump_json(indent=2) + "\n", encoding="utf-8")
    (folder / f"{COMPARISON}.md").write_text(render("paired.md", {"paired": paired}), encoding="utf-8")
    return paired


def _check_labels(tuner: Tuner) -> None:
    """Raise `DataError` if the labels are too few, before time is spent on segmentation training."""
    tuning, own = tuner.tuning, tuner.own
    if tuning.corrected:
        if all(sample.labels == Labels() for sample in own):
            raise DataError("No image has a grade, a descriptor or a pathology result. Add those labels.")
        return
    indices = [tuning.classes.index(sample.labels) for sample in own]
    if all(index is None for index in indices):
        wanted = "a grade" if tuning.system else "a pathology result"
        raise DataError(f"No image has {wanted}. Add those labels, or choose another --target.")
    groups = np.array([sample.group for sample in own])
    classes = np.array([UNKNOWN if index is None else index for index in indices])
    check_counts(tuning.recipe, groups, classes, len(tuning.classes.names), tuner.calibrating)


def _warnings(parent: Bundle, split: PatientSplit) -> Iterator[str]:
    if obstacle := segmentation.reason_to_skip(split.learned):
        yield obstacle
    if split.spoiled:
        yield f"{split.spoiled} held-out patients were left out, as {parent.id} has learned from them."
    given = set(map(origin_of, split.held_out))
    for origin, marks in Lineage.of(parent).learned.items():
        if not (marks and origin in given):
            yield (
                f"{parent.id} learned from {origin}, whose patients cannot be recognised here. If some are "
                "among those held out, both bundles' figures are too good."
            )
