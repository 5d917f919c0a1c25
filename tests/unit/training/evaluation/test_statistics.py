"""The intervals and tests, against slow versions written from their definitions."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.metrics import average_precision_score, cohen_kappa_score, roc_auc_score

from training.evaluation.bootstrap import average_precision, mean, proportion, quadratic_kappa
from training.evaluation.delong import auc, paired_test
from training.evaluation.report.plots import net_benefit

Z = norm.ppf(0.975)
tied_scores = st.integers(0, 6)
units = st.lists(st.tuples(st.booleans(), tied_scores, tied_scores, st.sampled_from("abcdef")), min_size=6)


def alone(count):
    return [str(number) for number in range(count)]


def pairs(positive, scores):
    return np.array([[(x > y) + (x == y) / 2 for y in scores[~positive]] for x in scores[positive]])


def delong_covariance(positive, *classifiers):
    tables = [pairs(positive, scores) for scores in classifiers]
    of_positives, of_negatives = (np.cov([table.mean(axis) for table in tables]) for axis in (1, 0))
    return of_positives / positive.sum() + of_negatives / (~positive).sum()


def obuchowski_variance(positive, scores, groups):
    table = pairs(positive, scores)
    area, (m, n) = table.mean(), table.shape
    names = sorted(set(groups))
    x = np.array([(table.mean(1)[groups[positive] == name] - area).sum() for name in names])
    y = np.array([(table.mean(0)[groups[~positive] == name] - area).sum() for name in names])
    i10, i01, i = len(set(groups[positive])), len(set(groups[~positive])), len(names)
    s10, s01, s11 = i10 / (i10 - 1) / m * x @ x, i01 / (i01 - 1) / n * y @ y, i / (i - 1) * x @ y
    return s10 / m + s01 / n + 2 * s11 / (m * n)


def wald(value, variance, least=0):
    if variance < 1e-12:
        return None
    return pytest.approx((max(least, value - Z * variance**0.5), min(1, value + Z * variance**0.5)), abs=1e-6)


@given(units)
def test_delong_equals_the_sum_over_all_pairs(rows):
    positive, first, second, _ = map(np.array, zip(*rows, strict=True))
    assume(2 <= positive.sum() <= len(rows) - 2)
    covariance, areas = (
        delong_covariance(positive, first, second),
        [roc_auc_score(positive, each) for each in (first, second)],
    )

    figure = auc(positive, first, alone(len(rows)))
    assert figure.value == pytest.approx(areas[0])
    assert figure.interval == wald(areas[0], covariance[0, 0])

    test = paired_test(positive, first, second, alone(len(rows)))
    difference, variance = areas[0] - areas[1], np.trace(covariance) - 2 * covariance[0, 1]
    assert test.difference.value == pytest.approx(difference)
    assert test.difference.interval == wald(difference, variance, least=-1)
    if test.difference.interval:
        assert test.p == pytest.approx(2 * norm.sf(abs(difference) / variance**0.5), abs=1e-6)


@given(units)
def test_with_several_images_a_patient_it_equals_obuchowskis_formula(rows):
    positive, scores, _, groups = map(np.array, zip(*rows, strict=True))
    assume(min(len(set(groups[side])) for side in (positive, ~positive)) >= 2)
    figure = auc(positive, scores, groups)
    assert figure.interval == wald(figure.value, obuchowski_variance(positive, scores, groups))


def test_the_auc_interval_holds_the_true_value_95_times_in_100_on_correlated_images():
    generator, true_auc = np.random.default_rng(0), norm.cdf(1 / 2**0.5)
    patient = np.repeat(np.arange(80), 4)
    positive, held = patient < 30, []
    for _ in range(1500):
        scores = positive + 0.8 * generator.normal(size=80)[patient] + 0.6 * generator.normal(size=320)
        intervals = [auc(positive, scores, groups).interval for groups in (patient, np.arange(320))]
        held.append([low <= true_auc <= high for low, high in intervals])
    by_patient, by_image = np.mean(held, axis=0)
    assert 0.92 <= by_patient <= 0.98
    assert by_image < 0.85


def test_one_class_has_no_auc_and_one_patient_no_interval():
    scores = np.arange(4.0)
    assert auc(np.ones(4, bool), scores, alone(4)) is None
    assert average_precision(np.zeros(4, bool), scores, alone(4)) is None
    assert auc(np.array([False, True, False, True]), scores, ["a"] * 4).interval is None
    assert mean(scores, ["a"] * 4).interval is None
    assert mean([], []) is None


def test_copies_of_a_patients_image_do_not_narrow_the_interval():
    values = np.random.default_rng(1).normal(size=200)
    once, copied = mean(values, alone(200)), mean(np.repeat(values, 10), np.repeat(alone(200), 10))
    assert copied.interval == pytest.approx(once.interval)
    assert np.ptp(once.interval) == pytest.approx(2 * Z * values.std() / 200**0.5, rel=0.08)


def test_none_of_ten_patients_is_not_a_certain_zero():
    groups = np.repeat(alone(10), 50)
    assert proportion([False] * 500, groups).interval == pytest.approx((0, 0.3085), abs=1e-4)
    assert proportion([True] * 500, groups).interval == pytest.approx((0.6915, 1), abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_kappa_and_average_precision_equal_scikit_learns(seed):
    generator = np.random.default_rng(seed)
    truth = generator.choice([0, 2, 3, 5], 60)
    said = np.where(generator.random(60) < 0.5, truth, generator.choice([0, 2, 5], 60))
    kappa = quadratic_kappa(truth, said, alone(60))
    assert kappa.value == pytest.approx(cohen_kappa_score(truth, said, labels=range(6), weights="quadratic"))
    assert kappa.interval[0] < kappa.value < kappa.interval[1]
    precision = average_precision(truth > 2, said.astype(float), alone(60))
    assert precision.value == pytest.approx(average_precision_score(truth > 2, said))


def test_net_benefit_weighs_a_false_alarm_by_the_thresholds_odds():
    positive, thresholds = np.array([True, True, False, False]), np.array([0.2, 0.5])
    acted_on = np.array([0.9, 0.3, 0.6, 0.1]) >= thresholds[:, None]
    assert net_benefit(positive, acted_on, thresholds) == pytest.approx([2 / 4 - 1 / 4 / 4, 0])
