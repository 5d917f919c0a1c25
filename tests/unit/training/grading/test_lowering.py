from dataclasses import replace

import numpy as np
import pytest
import torch
import xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from pipeline.backends.cpu import CpuBackend
from pipeline.core.graphs import Graph
from training.common.onnx_export import export_graph
from training.grading.boosting import fit_boosting
from training.grading.classifier import FeatureMatrix
from training.grading.label_arrays import LabelArrays
from training.grading.lowering.linear import MAX_Z_SCORE, Standardise, evaluate
from training.grading.lowering.svm import KernelMachine
from training.grading.lowering.trees import lower_forest
from training.recipes.recipe import Boosting

NAMES = ("a", "b", "c", "d")
SMALLEST = np.finfo(np.float32).smallest_normal


def examples(classes, rows=200):
    generator = np.random.default_rng(0)
    columns = (generator.normal(size=(rows, 4)) * [1, 1e-3, 1e4, 1]).astype(np.float32)
    columns[:, 3] = columns[:, 3].round()
    latent = columns[:, 0] + columns[:, 1] * 1e3 + generator.normal(size=rows)
    labels = latent.argsort().argsort() * classes // rows
    answers = LabelArrays(labels, classes, np.zeros((rows, 0), np.float32), np.ones(rows, np.float32))
    return FeatureMatrix(columns, NAMES, answers, np.arange(rows).astype(str))


def round_the_thresholds(ensemble, columns):
    """For each split, rows that lie on its threshold and on the floats either side of it."""
    splits = (ensemble.left != ensemble.right).numpy()
    column, threshold = ensemble.column.numpy()[splits], ensemble.threshold.numpy()[splits]
    probes = []
    for value in (threshold, *(np.nextafter(threshold, np.float32(way)) for way in (-np.inf, np.inf))):
        probes.append(np.resize(columns, (len(column), columns.shape[1])))
        probes[-1][np.arange(len(column)), column] = value * (abs(value) >= SMALLEST)
    return np.concatenate([columns, *probes])


def exported(module, rows):
    content = export_graph(module, {"features": torch.tensor(rows[:2])}, ["scores"])
    return CpuBackend({Graph.GRADE: content}, threads=1).run(Graph.GRADE, {"features": rows})["scores"]


@pytest.mark.parametrize(
    ("loss", "classes"), [("ordinal", 6), ("ordinal", 2), ("classes", 6), ("classes", 2)]
)
def test_lowered_trees_equal_xgboost_even_on_a_threshold(loss, classes):
    data = examples(classes)
    settings = Boosting(kind="xgboost", loss=loss, rounds=10, depth=4, rate=0.3, row_share=0.7)
    classifier = fit_boosting(data, settings, seed=0)
    rows = round_the_thresholds(classifier.module, data.columns)
    booster = xgboost.Booster(model_file=bytearray(classifier.boosters[0], "utf-8"))
    margins = booster.inplace_predict(rows, predict_type="margin", validate_features=False)
    assert margins.std() > 0.1
    for lowered in (evaluate(classifier.module, rows), exported(classifier.module, rows)):
        np.testing.assert_allclose(lowered, margins.reshape(len(rows), -1), atol=1e-5)


def test_trees_that_never_split_give_a_constant():
    data = examples(2)
    settings = Boosting(kind="xgboost", rounds=2, depth=3, rate=0.3, min_child_weight=1e6)
    assert np.ptp(exported(fit_boosting(data, settings, seed=0).module, data.columns)) == 0


def test_a_cliff_in_the_data_is_learned_as_many_small_steps():
    data = examples(2)
    data = replace(data, answers=replace(data.answers, classes=(data.columns[:, 0] > 0).astype(int)))
    sweep = np.zeros((2000, 4), np.float32)
    sweep[:, 0] = np.linspace(-1, 1, 2000)
    settings = Boosting(kind="xgboost", rounds=100, depth=1, rate=0.01)
    scores = evaluate(fit_boosting(data, settings, seed=0).module, sweep)[:, 0]
    assert abs(np.diff(scores)).max() < 0.15 * np.ptp(scores)


def test_a_monotone_constraint_holds_against_the_data():
    data = examples(6)
    sweep = np.zeros((50, 4), np.float32)
    sweep[:, 0] = np.linspace(-3, 3, 50)

    def steps(**constraint):
        settings = Boosting(kind="xgboost", rounds=20, depth=3, rate=0.3, **constraint)
        return np.diff(evaluate(fit_boosting(data, settings, seed=0).module, sweep)[:, 0])

    assert steps().min() < 0 <= steps(rising=("a",)).min()
    assert steps(falling=("a",)).max() <= 0


def test_a_lowered_forest_equals_scikit_learn_even_on_a_threshold():
    data = examples(2)
    forest = RandomForestClassifier(10, random_state=0).fit(data.columns, data.answers.classes)
    lowered = lower_forest(forest)
    rows = round_the_thresholds(lowered, data.columns)
    np.testing.assert_allclose(exported(lowered, rows), forest.predict_proba(rows)[:, 1:], atol=1e-5)


def test_a_lowered_svm_equals_scikit_learn():
    data = examples(2)
    rows = evaluate(Standardise(data.columns), data.columns)
    machine = SVC(gamma=0.25).fit(rows[:150], data.answers.classes[:150])
    expected = machine.decision_function(rows)[:, None]
    np.testing.assert_allclose(exported(KernelMachine(machine), rows), expected, atol=1e-5)


def test_standardising_bounds_strange_values_and_ignores_a_column_that_never_varied():
    standardise = Standardise(np.array([[0, 5], [2, 5]], np.float32))
    assert evaluate(standardise, np.array([[2, 9], [1e30, -9]], np.float32)).tolist() == [
        [1, 0],
        [MAX_Z_SCORE, 0],
    ]
