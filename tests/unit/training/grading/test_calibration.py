import numpy as np
import pytest
from scipy.special import softmax

from training.grading.calibration import fit_calibration
from training.grading.label_arrays import LabelArrays
from training.grading.lowering.linear import evaluate


def calibrated(evidence, classes, count, weights=None):
    weights = np.ones(len(classes)) if weights is None else weights
    answers = LabelArrays(classes, count, np.zeros((len(classes), 0)), weights)
    return fit_calibration(evidence.astype(np.float32), answers)


def drawn(probabilities, generator):
    return (generator.random((len(probabilities), 1)) > probabilities.cumsum(axis=1)).sum(axis=1)


@pytest.mark.parametrize("ordinal", [True, False])
def test_rule_5_calibration_recovers_the_true_probabilities_from_overconfident_evidence(ordinal):
    generator = np.random.default_rng(0)
    evidence = generator.normal(size=(4000, 1 if ordinal else 4))
    truth = softmax((evidence * [0, 0.2, 1, 2] if ordinal else evidence) + np.array([0, 1, 0, -1]), axis=1)
    stretched = (7 * evidence + 3).astype(np.float32)
    probabilities = evaluate(calibrated(stretched, drawn(truth, generator), 4), stretched)
    assert abs(probabilities - truth).mean() < 0.015


def test_evidence_that_points_the_wrong_way_is_ignored():
    classes = np.arange(300) % 3
    calibration = calibrated(-classes[:, None], classes, 3)
    np.testing.assert_allclose(evaluate(calibration, np.float32([[-9], [9]])), 1 / 3, atol=1e-3)


def test_no_class_becomes_impossible_or_certain():
    classes = np.arange(20) % 2 * 2
    probabilities = evaluate(calibrated(classes[:, None], classes, 4), np.float32([[0], [2]]))
    assert 1e-4 < probabilities.min() < probabilities.max() < 0.99


def test_a_patient_with_many_images_counts_once():
    classes = np.array([0] * 100 + [1] * 1000)
    calibration = calibrated(np.zeros((1100, 1)), classes, 2, np.where(classes, 0.1, 1))
    np.testing.assert_allclose(evaluate(calibration, np.float32([[0]])), 0.5, atol=1e-3)
