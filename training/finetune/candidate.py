"""Builds a candidate bundle by fine-tuning the segmentation network and the grader on a site's labels."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from joblib import cpu_count
from pydantic import JsonValue, ValidationError

from pipeline.bundle.bundle import Bundle, graph_file
from pipeline.bundle.manifest import FindSettings, Manifest, ManifestSection
from pipeline.core.descriptors import System
from pipeline.core.errors import BundleError
from pipeline.core.graphs import Graph
from training.common.parallel import run_jobs
from training.data.drawings import DataError
from training.data.folds import calibration_groups
from training.data.sample import Sample
from training.data.views import labelled_views
from training.evaluation.lineage import Lineage
from training.evaluation.provenance import Provenance
from training.experiments.bundles import fitting_record, make_bundle, nodule_table
from training.finetune import segmentation
from training.finetune.head import corrected_grade_graph
from training.finetune.split import PatientSplit
from training.finetune.weights import restore_grader_network
from training.grading.fit import fit_grader
from training.grading.grader import BOOSTERS, Grader
from training.grading.network import ParentNetwork
from training.grading.table import NoduleTable
from training.grading.target import Classes, Target
from training.recipes.recipe import Recipe
from training.recipes.segmentation import SegmentationSettings
from training.runs.run import DataSet, best_device, describe_data
from training.segmentation.held_out import HeldOutView, fit_find_settings, outline_views

GRADER_STEPS = 200
STATISTICS_ROWS = 64
MIN_NEW_PATIENTS = 30


class Tuning(ManifestSection):
    """The settings and data that determine a candidate. Stored in its folder and in its manifest."""

    tuned_from: str
    seed: int
    outline: SegmentationSettings | str
    recipe: Recipe
    system: System | None
    data: dict[str, DataSet]
    corrected: bool = False
    """Only the last layer of the grader's network is tuned, and the rest is kept."""

    @classmethod
    def of(
        cls, parent: Bundle, split: PatientSplit, system: System | None, *, budget: float, seed: int
    ) -> Self:
        settings = segmentation.SETTINGS.model_copy(update={"view": parent.manifest.find.view}).scaled(budget)
        recipe = _recipe(parent, math.ceil(GRADER_STEPS * budget))
        network = recipe.network
        return cls(
            corrected=bool(
                parent.manifest.labels.prevalence and network.descriptor_weight and network.loss == "ordinal"
            ),
            tuned_from=parent.id,
            seed=seed,
            outline=parent.id if segmentation.reason_to_skip(split.learned) else settings,
            recipe=recipe,
            system=system,
            data=describe_data(split.learned, {sample.group: 0 for sample in split.learned}),
        )

    @property
    def classes(self) -> Classes:
        """The classes that the site's labels are evaluated as."""
        return Classes(Target(self.system), None if self.corrected else self.recipe.suspicious_from)


def _recipe(parent: Bundle, steps: int) -> Recipe:
    try:
        recipe = Recipe.model_validate(parent.manifest.training.get("recipe"))
    except ValidationError as error:
        raise BundleError(f"{parent.id} does not record its recipe, so it cannot be tuned.") from error
    schedule = recipe.network.training.model_copy(update={"steps": steps})
    network = recipe.network.model_copy(update={"training": schedule, "bridge": None})
    return recipe.model_copy(update={"network": network})


@dataclass(frozen=True)
class Tuner:
    """Fine-tunes a parent bundle."""

    parent: Bundle
    tuning: Tuning
    split: PatientSplit
    folder: Path

    @property
    def cache(self) -> Path:
        return self.folder / "cache"

    @property
    def own(self) -> list[Sample]:
        """The site's own training samples.

        Public sets have other readers' grades, so they serve only to keep segmentation working on other
        scanners.
        """
        return [sample for sample in self.split.learned if sample.patient]

    @property
    def seen(self) -> frozenset[str]:
        """The groups that the parent bundle was trained on."""
        return frozenset(Lineage.of(self.parent).groups_learned(self.own))

    @property
    def calibrating(self) -> frozenset[str]:
        """The groups to calibrate on. They must be new to the parent, which remembers its training labels."""
        seen = self.seen
        new = [sample for sample in self.own if sample.group not in seen]
        labelled = {sample.group for sample in new if self.tuning.classes.index(sample.labels) is not None}
        if seen and len(labelled) < MIN_NEW_PATIENTS:
            raise DataError(
                f"Only {len(labelled)} of the labelled patients are new to the bundle, and calibrating takes "
                f"{MIN_NEW_PATIENTS}. Wait for more reviews, or tune the bundle that this one came from."
            )
        return calibration_groups(new)

    def candidate(self, name: str) -> Bundle:
        parent, tuning = self.parent, self.tuning
        cut = run_jobs(labelled_views, self.split.learned, "Cutting views", cpu_count())
        views = [view for sample_views in cut for view in sample_views]
        graph, find = parent.graph(Graph.FIND), parent.manifest.find
        if isinstance(tuning.outline, SegmentationSettings):
            graph = segmentation.tune_segmentation(
                parent, views, tuning.outline, seed=tuning.seed, folder=self.folder
            )
        outlined = outline_views(graph, views, find, cache=self.cache, threads=cpu_count())
        own = [replace(sample, system=sample.system or tuning.system) for sample in self.own]
        nodules, started = nodule_table(outlined, own, tuning.recipe), time.monotonic()
        training: dict[str, JsonValue] = tuning.model_dump(mode="json")
        if tuning.corrected:
            torch.manual_seed(tuning.seed)
            labels, settings = parent.manifest.labels, parent.manifest.grade
            files = {name: content for name, content in parent.files.items() if name.startswith(BOOSTERS)}
            files[graph_file(Graph.GRADE)] = corrected_grade_graph(parent, tuning.recipe, nodules)
        else:
            grader = self._grader(nodules)
            labels, settings, files = grader.labels, grader.settings, grader.files()
            training |= fitting_record(nodules, grader, time.monotonic() - started)
        manifest = Manifest(
            name=name,
            labels=labels,
            find=_stricter_settings(find, outlined),
            grade=settings,
            training=training,
        )
        lineage = Lineage.of(parent).after_learning(self.own).after_judging(self.split.held_out)
        return make_bundle(manifest, graph, files, [sample.image for sample in self.split.learned], lineage)

    def _grader(self, nodules: NoduleTable) -> Grader:
        tuning = self.tuning
        rows = np.random.default_rng(tuning.seed).permutation(len(nodules))[:STATISTICS_ROWS]
        network = restore_grader_network(
            self.parent, tuning.recipe.network, torch.tensor(nodules.crops[rows])
        )
        inherited = ParentNetwork(network, _outputs(self.parent, tuning))
        return fit_grader(
            tuning.recipe,
            nodules,
            None,
            target=Target(tuning.system),
            calibrating=self.calibrating,
            seed=tuning.seed,
            device=best_device(),
            workdir=self.cache,
            inherited=inherited,
        )


def _outputs(parent: Bundle, tuning: Tuning) -> tuple[str, ...]:
    """Name the parent's outputs that can be reused. A class logit cannot be, if the classes differ."""
    names = [name for name in Provenance.of(parent.manifest).columns if name.startswith("network.")]
    same_classes = parent.manifest.labels.classes == tuning.classes.names
    return tuple(name if same_classes or not name[-1].isdigit() else "" for name in names)


def _stricter_settings(settings: FindSettings, outlined: Sequence[HeldOutView]) -> FindSettings:
    """Refit the thresholds, but only towards caution: results on these training views are too good."""
    fitted = fit_find_settings(outlined, settings)
    return settings.model_copy(
        update={
            "detection_threshold": max(settings.detection_threshold, fitted.detection_threshold),
            "neck_threshold": min(settings.neck_threshold, fitted.neck_threshold),
            "shape_spread": max(settings.shape_spread, fitted.shape_spread),
        }
    )
