"""Trains an experiment's bundles: one without each fold for evaluation, and one on all the data."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from joblib import cpu_count
from pydantic import JsonValue

from pipeline.bundle.bundle import MANIFEST, Bundle, assemble_bundle, graph_file, save_bundle
from pipeline.bundle.manifest import FindSettings, Manifest
from pipeline.core.graphs import Graph
from pipeline.nodules.candidate import Candidate
from pipeline.nodules.overlap import dice
from training.common.controls import Control
from training.common.parallel import run_jobs
from training.data.drawings import DataError
from training.data.sample import Labels, Organ, Sample
from training.evaluation.lineage import Lineage
from training.experiments.goldens import QuantisationError, with_goldens
from training.experiments.ranges import replace_ranges, with_ranges
from training.grading.attention import grad_cam
from training.grading.experiment import Experiment
from training.grading.fit import fit_grader
from training.grading.grader import Grader
from training.grading.table import NoduleTable, build_table
from training.grading.target import Target
from training.recipes.recipe import Recipe
from training.runs.run import Run, RunRecord, best_device, training_processes
from training.segmentation.held_out import SAME_NODULE_DICE, HeldOutView
from training.segmentation.trained_networks import SegmentationNetworks

ATTENTION_MAPS = 8

log = logging.getLogger(__name__)


def attention_path(bundle_folder: Path) -> Path:
    """Return the path of the Grad-CAM maps. It is outside the bundle, since the crops are patient data."""
    return bundle_folder.with_suffix(".attention.npz")


@dataclass(frozen=True)
class BundleJob:
    """Everything that a child process needs to train one bundle."""

    experiment: Experiment
    record: RunRecord
    folder: Path
    cache: Path
    find_graph: bytes
    find: FindSettings
    nodules: NoduleTable
    unseen: NoduleTable
    bridge: NoduleTable | None
    lineage: Lineage
    calibrating: frozenset[str]
    images: list[Path]
    """The training images that the ranges are measured on."""


def train_bundles(
    run: Run, networks: SegmentationNetworks, experiment: Experiment, outline_source: Bundle | None = None
) -> None:
    """Train the bundles that do not exist yet.

    `outline_source` is the bundle whose segmentation network is reused, if any.
    """
    organ = experiment.organ(run)
    folders = {
        hold_out: experiment.bundle_folder(run.folder, hold_out) for hold_out in experiment.hold_outs(run)
    }
    missing = {hold_out: folder for hold_out, folder in folders.items() if not (folder / MANIFEST).exists()}
    if not missing:
        return
    nodules = nodule_table(networks.held_out, experiment.samples(run), experiment.recipe)
    bridge = _bridge(run, experiment.recipe) if organ is Organ.THYROID else None
    folds = np.array([run.folds[group] for group in nodules.groups])
    jobs, lineage = [], Lineage.of(outline_source) if outline_source else Lineage()
    for hold_out, folder in missing.items():
        unseen = folds == hold_out
        kept_out = unseen & nodules.original if experiment.control is Control.BY_CROP else unseen
        find = networks.settings(hold_out)
        if organ is not Organ.THYROID:
            find = find.model_copy(update={"neck_threshold": 0.0})
        learned = [sample for sample in run.samples if run.fold_of(sample) != hold_out]
        jobs.append(
            BundleJob(
                experiment,
                run.record,
                folder,
                networks.cache,
                networks.graphs[hold_out],
                find,
                nodules.take(~kept_out),
                nodules.take(np.flatnonzero(unseen & nodules.original)[:ATTENTION_MAPS]),
                bridge,
                lineage.after_learning(learned),
                run.calibrating,
                [sample.image for sample in learned if sample.organ is organ],
            )
        )
    run_jobs(_train_bundle, jobs, f"Bundles of {experiment.name}", training_processes())


def nodule_table(views: Sequence[HeldOutView], samples: Sequence[Sample], recipe: Recipe) -> NoduleTable:
    """Build the grader's training table from predicted outlines, since those are its input in service."""
    labelled = {sample.id: sample for sample in samples if sample.training_labels != Labels()}
    rows = []
    for view in views:
        sample = labelled.get(view.labelled.sample.id)
        if sample is None:
            continue
        for candidate in view.labelled_nodules():
            if any(dice(candidate.mask, other) >= SAME_NODULE_DICE for other in view.labelled.others):
                continue  # The labels do not describe this nodule.
            rows.append((candidate, sample))
    return _table(rows, recipe)


def _bridge(run: Run, recipe: Recipe) -> NoduleTable | None:
    """Build the table of breast lesions for pretraining, if the recipe uses it and the run has any."""
    if not recipe.uses_bridge:
        return None
    rows = [
        (Candidate(labelled.view, mask, labelled.pixel_aspect), labelled.sample)
        for labelled in run.views
        if labelled.sample.organ is Organ.BREAST and labelled.sample.labels.malignant is not None
        for mask in labelled.nodules
    ]
    return _table(rows, recipe.model_copy(update={"jittered_copies": 0, "simulate": False})) if rows else None


def _table(rows: list[tuple[Candidate, Sample]], recipe: Recipe) -> NoduleTable:
    if not rows:
        raise DataError(
            "The outline network found none of the labelled nodules, so there is nothing to grade."
        )
    parts = [rows[start : start + 32] for start in range(0, len(rows), 32)]
    return NoduleTable.joined(run_jobs(partial(build_table, recipe=recipe), parts, "Measuring", cpu_count()))


def _train_bundle(job: BundleJob) -> None:
    started = time.monotonic()
    experiment = job.experiment
    grader = fit_grader(
        experiment.recipe,
        job.nodules,
        job.bridge,
        target=Target(experiment.system),
        calibrating=job.calibrating,
        seed=job.record.seed,
        device=best_device(),
        workdir=job.cache,
    )
    manifest = Manifest(
        name=experiment.name[:40],
        labels=grader.labels,
        find=job.find,
        grade=grader.settings,
        training={
            **job.record.model_dump(mode="json"),
            **experiment.model_dump(mode="json"),
            **fitting_record(job.nodules, grader, time.monotonic() - started),
        },
    )
    if len(job.unseen):
        heat = grad_cam(grader.graph, job.unseen.crops)
        np.savez_compressed(attention_path(job.folder), ids=job.unseen.ids, crops=job.unseen.crops, heat=heat)
    save_bundle(make_bundle(manifest, job.find_graph, grader.files(), job.images, job.lineage), job.folder)


def make_bundle(
    manifest: Manifest,
    find_graph: bytes,
    grader_files: dict[str, bytes],
    images: Sequence[Path],
    lineage: Lineage | None = None,
) -> Bundle:
    """Assemble a bundle from its graphs and lineage, with the ranges of these images and golden phantoms."""
    files = {graph_file(Graph.FIND): find_graph, **grader_files}
    files |= lineage.files if lineage else {}
    bundle = with_ranges(assemble_bundle(manifest, files), images)
    # The grade graph goes back to FP32 first: it gains less, and a coarse classifier magnifies rounding.
    for graph in (Graph.GRADE, Graph.FIND):
        try:
            return with_goldens(bundle)
        except QuantisationError as error:
            log.warning("%s So the %s graph of %s runs in FP32.", error, graph, manifest.name)
            bundle = replace_ranges(
                bundle, {kept: ranges for kept, ranges in bundle.ranges.items() if kept != graph}
            )
    return with_goldens(bundle)


def fitting_record(nodules: NoduleTable, grader: Grader, seconds: float) -> dict[str, JsonValue]:
    """Return the facts about the grader's training that go into the manifest."""
    return {
        "patients": len(set(nodules.cases)),
        "device": torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU",
        "grader_seconds": round(seconds, 1),
        "columns": list(grader.columns),
        "importances": {name: round(share, 4) for name, share in grader.importances.items()},
        "classifier_comparison": {name: round(auc, 4) for name, auc in grader.comparison.items()},
    }
