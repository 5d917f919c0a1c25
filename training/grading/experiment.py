"""An experiment: one recipe and one target, trained in a run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pipeline.bundle.manifest import ManifestSection
from pipeline.core.descriptors import System
from training.common.controls import Control
from training.data.drawings import DataError
from training.data.sample import Labels, Organ, Sample
from training.grading.target import Classes, Target
from training.recipes.recipe import Recipe, RecipeError
from training.runs.run import ALL, Run, hold_out_name, keep_record

EXPERIMENT_RECORD = "experiment.json"


def scale_of(samples: Sequence[Sample]) -> System | None:
    """Return the TI-RADS system of the grades, or None if there are no grades. The default is Kwak's."""
    graded = [sample for sample in samples if sample.labels.grade]
    return next((sample.system for sample in graded if sample.system), System.KWAK) if graded else None


def check_scale(classes: Classes, samples: Sequence[Sample]) -> None:
    """Raise `DataError` if a grade is on another scale. Systems share category names, so both are checked."""
    system = classes.target.system
    for sample in samples:
        if system and sample.labels.grade and sample.system not in (None, system):
            raise DataError(f"The grade of {sample.id} is on the scale of {sample.system}, not of {system}.")
        classes.index(sample.labels)


class Experiment(ManifestSection):
    """One recipe and one target, stored as `experiment.json`."""

    recipe: Recipe
    system: System | None
    """The scale of the grades to learn; None to learn pathology."""
    control: Control | None = None

    @property
    def name(self) -> str:
        return "-".join(filter(None, (self.recipe.name, None if self.system else "pathology", self.control)))

    def hold_outs(self, run: Run) -> Sequence[int | None]:
        return run.judged_folds if self.control else run.hold_outs

    def final_bundle(self, run: Run) -> Path | None:
        return None if self.control else self.bundle_folder(run.folder, run.hold_outs[-1])

    def bundle_folder(self, run_folder: Path, hold_out: int | None) -> Path:
        return run_folder / self.name / ("bundle" if hold_out is ALL else hold_out_name(hold_out))

    @property
    def classes(self) -> Classes:
        return Classes(Target(self.system), self.recipe.suspicious_from)

    def enter(self, run: Run) -> None:
        """Record the experiment in the run. Labels that it cannot learn are refused before any training."""
        if self.control is Control.BY_CROP and not self.recipe.jittered_copies:
            raise RecipeError(
                f"{self.recipe.name} makes one crop of each nodule, so the by-crop control would leak "
                "nothing. Give it a recipe with jittered_copies."
            )
        check_scale(self.classes, self.samples(run))
        keep_record(run.folder / self.name / EXPERIMENT_RECORD, self)

    def organ(self, run: Run) -> Organ:
        """Return the thyroid, unless only breast images have the target's labels."""
        labelled = {sample.organ for sample in run.samples if self._is_labelled(sample.labels)}
        if not labelled:
            wanted = "a grade" if self.system else "a pathology result"
            raise DataError(f"No image has {wanted}. Add those labels, or choose another --target.")
        return Organ.THYROID if Organ.THYROID in labelled else Organ.BREAST

    def samples(self, run: Run) -> list[Sample]:
        """Return the samples of the experiment's organ. The shuffled control permutes their labels."""
        organ = self.organ(run)
        samples = [sample for sample in run.samples if sample.organ is organ]
        if self.control is not Control.SHUFFLED:
            return samples
        own = {sample.case: sample.labels for sample in samples if self._is_labelled(sample.labels)}
        order = np.random.default_rng(run.record.seed).permutation(len(own))
        swapped = dict(zip(own, np.array(list(own.values()))[order], strict=True))
        return [
            replace(sample, labels=swapped.get(sample.case, Labels()), model_labels=None)
            for sample in samples
        ]

    def _is_labelled(self, labels: Labels) -> bool:
        return (labels.grade if self.system else labels.malignant) is not None
