"""Five cross-validation folds by group. The data alone decides them: there is no seed."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle

from training.data.sample import Sample

FOLDS = 5
TEST_FOLD = 0
CALIBRATION_STRIDE, SMALL_SET_CALIBRATION_STRIDE = 8, 4
MAX_SMALL_SET_IMAGES = 1000


def assign_folds(samples: Sequence[Sample]) -> dict[str, int]:
    """Return the fold of each group.

    A set's groups are sorted by label, then by a hash of their name, and assigned round-robin. So the folds
    are stratified by label, and adding another set moves no group. If a set reserves images for testing, only
    those go into `TEST_FOLD`.
    """
    reserved = {sample.group for sample in samples if sample.test_only}
    folds = dict.fromkeys(reserved, TEST_FOLD)
    for groups in _sorted_groups(samples):
        others = [group for group in groups if group not in reserved]
        open_folds = [fold for fold in range(FOLDS) if fold != TEST_FOLD or others == groups]
        folds |= zip(others, cycle(open_folds))
    return folds


def calibration_groups(samples: Sequence[Sample]) -> frozenset[str]:
    """Choose the groups that are kept out of training, to fit thresholds and calibration on.

    They are taken at regular steps through each set's sorted groups, so that every label has some.
    """
    one_in = CALIBRATION_STRIDE if len(samples) > MAX_SMALL_SET_IMAGES else SMALL_SET_CALIBRATION_STRIDE
    return frozenset(group for groups in _sorted_groups(samples) for group in groups[1::one_in])


def _sorted_groups(samples: Sequence[Sample]) -> list[list[str]]:
    """Return each set's groups, sorted by label and then by hash."""
    first = {sample.group: sample for sample in sorted(samples, key=lambda sample: sample.id, reverse=True)}
    sets: dict[str, list[str]] = defaultdict(list)
    for sample in sorted(first.values(), key=_sort_key):
        sets[sample.source].append(sample.group)
    return list(sets.values())


def _sort_key(sample: Sample) -> tuple[bool, str, str, str]:
    name = hashlib.sha256(sample.group.encode()).hexdigest()
    return sample.has_nodule, sample.labels.grade or "", str(sample.labels.malignant), name
