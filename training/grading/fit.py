"""Fits a recipe. It receives only the training rows, so no step can learn from a test row."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from training.data.drawings import DataError
from training.grading.boosting import fit_boosting
from training.grading.classifier import Classifier, FeatureMatrix
from training.grading.deep import fit_deep_features
from training.grading.descriptors import DescriptorHead, assessable, fit_descriptors, measured_shares
from training.grading.forest import fit_forest
from training.grading.grader import Grader
from training.grading.graph import GradeGraph
from training.grading.inner_folds import stratified_folds
from training.grading.label_arrays import label_arrays
from training.grading.lowering.linear import Select, evaluate
from training.grading.network import ParentNetwork
from training.grading.objective import DescriptorTargets, Objective
from training.grading.pretraining import starting_encoder
from training.grading.svm import compare_classifiers, fit_svm
from training.grading.table import NoduleTable
from training.grading.target import Classes, Target
from training.grading.voter import VoterSpec, fit_voter
from training.recipes.recipe import DESCRIPTOR_FAMILIES, Boosting, Forest, Recipe, Svm, features_of


def fit_grader(
    recipe: Recipe,
    nodules: NoduleTable,
    bridge: NoduleTable | None,
    *,
    target: Target,
    calibrating: frozenset[str],
    seed: int,
    device: torch.device | str,
    workdir: Path,
    inherited: ParentNetwork | None = None,
) -> Grader:
    """Fit the descriptor models, the network, the classifier and the calibration.

    Only the calibration uses the `calibrating` groups. `bridge` holds breast lesions with their pathology,
    for pretraining; without it, that stage is skipped.
    """
    device, classes = torch.device(device), Classes(target, recipe.suspicious_from)
    learned = ~np.isin(nodules.groups, list(calibrating))
    _check(recipe, nodules, bridge)
    plain = label_arrays(originals := nodules.originals(), classes, ())
    check_counts(recipe, originals.groups, plain.classes, plain.class_count, calibrating)
    workdir.mkdir(parents=True, exist_ok=True)

    measured, descriptors = _fit_measured(recipe, nodules.take(learned), classes, seed)
    answers = label_arrays(nodules, classes, descriptors)
    descriptor_targets = None
    if recipe.network.descriptor_weight:
        offsets = measured_shares(descriptors) * evaluate(measured, nodules.features)
        descriptor_targets = DescriptorTargets.of(nodules, recipe.features, descriptors, offsets).take(
            learned
        )
    objective = Objective(answers.take(learned), recipe.network, descriptor_targets)

    opinions = ("score",) if recipe.network.loss == "ordinal" else range(answers.class_count)
    scores = tuple(f"network.{name}" for name in opinions)
    auxiliary = tuple(f"network.{name}" for name in descriptors if descriptor_targets)
    if inherited:
        start, head = inherited.network.encoder, inherited.head(scores + auxiliary)
    else:
        start = starting_encoder(recipe.network, bridge, seed=seed, device=device, workdir=workdir)
        head = None
    torch.manual_seed(seed)
    read = answers.graded & np.where(learned, nodules.measured, nodules.original)
    deep = fit_deep_features(
        recipe,
        start,
        nodules.crops,
        objective,
        learned=learned,
        read=read,
        device=device,
        workdir=workdir,
        head=head,
    )
    components = tuple(f"deep.{index}" for index in range(deep.components.shape[1]))
    columns = np.column_stack([nodules.features[read], deep.components, deep.outputs])
    if not np.isfinite(columns).all():
        raise DataError(f"The network of {recipe.name} diverged. Lower the rates in the recipe.")
    examples = FeatureMatrix(
        columns,
        recipe.features + components + scores + auxiliary,
        label_arrays(nodules.take(read), classes, ()),
        nodules.groups[read],
    )

    fitted, unseen = examples.take(learned[read]), examples.take(~learned[read])
    inputs = recipe.inputs.features + components
    votes = [fit_voter(spec, fitted, unseen) for spec in _voter_specs(recipe, inputs, scores, seed)]
    comparison = {}
    if isinstance(recipe.classifier, Svm) and recipe.classifier.compare:
        folds = stratified_folds(fitted.groups, fitted.answers.classes, recipe.inner_folds, seed)
        comparison = compare_classifiers(fitted.only(inputs), folds, recipe.classifier, seed)

    describe = DescriptorHead(measured, examples.places(auxiliary), descriptors)
    return Grader(
        graph=GradeGraph(deep.network, deep.projection, [vote.module for vote in votes], describe).eval(),
        classes=classes,
        labels=classes.scale(
            nodules.organs[answers.graded].tolist(), round(float(unseen.answers.shares[-1]), 4)
        ),
        settings=recipe.settings(descriptors),
        columns=examples.names,
        importances=_shares(votes[0].importances),
        boosters=votes[0].boosters,
        comparison=comparison,
    )


def _fit_measured(
    recipe: Recipe, nodules: NoduleTable, classes: Classes, seed: int
) -> tuple[nn.Module, tuple[str, ...]]:
    """Fit descriptor logits to the measured features. Return the model and the descriptors that it gives."""
    nodules = nodules.take(nodules.measured)
    candidates, inputs = assessable(nodules), features_of(DESCRIPTOR_FAMILIES)
    examples = FeatureMatrix(
        nodules.features, recipe.features, label_arrays(nodules, classes, candidates), nodules.groups
    )
    model = fit_descriptors(examples.only(inputs), candidates, seed)
    return nn.Sequential(Select(examples.places(inputs)), model), model.names


def _voter_specs(
    recipe: Recipe, inputs: tuple[str, ...], scores: tuple[str, ...], seed: int
) -> list[VoterSpec]:
    network = VoterSpec(lambda _: Classifier(nn.Identity()), scores, scores)
    match recipe.classifier:
        case Boosting() as boosting:
            fit = partial(fit_boosting, settings=boosting, seed=seed)
            spec = VoterSpec(fit, inputs, scores, boosting.network_share)
        case Forest() as forest:
            spec = VoterSpec(partial(fit_forest, settings=forest, seed=seed), inputs, scores)
        case Svm() as svm:
            spec = VoterSpec(partial(fit_svm, settings=svm, seed=seed), inputs, scores)
        case _:
            return [network]
    return [spec, network] if recipe.average_with_network else [spec]


def _shares(importances: dict[str, float]) -> dict[str, float]:
    total = sum(importances.values())
    return {
        name: size / total for name, size in sorted(importances.items(), key=lambda item: -item[1]) if size
    }


def check_counts(
    recipe: Recipe,
    groups: NDArray[np.str_],
    classes: NDArray[np.int64],
    count: int,
    calibrating: frozenset[str],
) -> None:
    """Raise `DataError` unless two classes have enough patients for training and for calibration.

    `classes` holds each row's class index, and `count` is the number of classes.
    """
    patients = [set(groups[classes == index]) for index in range(count)]
    to_learn = sorted(len(members - calibrating) for members in patients)
    to_calibrate = sorted(len(members & calibrating) for members in patients)
    if to_learn[-2] < recipe.inner_folds or not to_calibrate[-2]:
        raise DataError(
            f"Too few labels: {recipe.name} needs two classes with at least {recipe.inner_folds} patients "
            f"each to learn from, and more to calibrate on. The classes have "
            f"{', '.join(str(len(members)) for members in patients)}."
        )


def _check(recipe: Recipe, nodules: NoduleTable, bridge: NoduleTable | None) -> None:
    size = recipe.crop.rows, recipe.crop.columns
    tables = [nodules, bridge] if bridge and recipe.uses_bridge else [nodules]
    if nodules.features.shape[1] != len(recipe.features) or any(
        table.crops.shape[2:] != size for table in tables
    ):
        raise DataError(f"The nodules were cropped and measured for another recipe than {recipe.name}.")
    if len(tables) > 1 and set(nodules.groups) & set(tables[1].groups):
        raise DataError("The bridge shares patients with the nodules, so it would leak their labels.")
