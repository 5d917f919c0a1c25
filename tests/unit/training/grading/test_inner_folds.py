import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from training.grading.inner_folds import out_of_fold, stratified_folds
from training.grading.selection import uncorrelated


@given(st.lists(st.integers(0, 20), min_size=1), st.integers(2, 5), st.integers(0, 9))
def test_a_group_has_one_fold_and_each_class_is_spread_evenly(members, count, seed):
    groups = np.array(members)
    classes = groups % 3 - 1
    folds = stratified_folds(groups.astype(str), classes, count, seed)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    for index in set(classes):
        assert np.ptp([len(set(groups[(classes == index) & (folds == fold)])) for fold in range(count)]) <= 1


@given(st.lists(st.integers(0, 4), min_size=1))
def test_each_row_gets_its_own_answer_from_a_fit_without_its_fold(members):
    folds = np.array(members)

    def predict(learn, held):
        assert not set(folds[learn]) & set(folds[held])
        return np.flatnonzero(held)

    assert out_of_fold(folds, predict).tolist() == list(range(len(folds)))


def test_the_spearman_filter_drops_a_monotone_copy_and_keeps_the_rest():
    first, other = np.random.default_rng(0).normal(size=(2, 100))
    assert uncorrelated(np.stack([first, -np.exp(3 * first), other], 1), 0.9) == [0, 2]
