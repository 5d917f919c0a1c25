"""Five folds by group, fixed by the data alone: there is no seed to choose."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from training.data.sample import Sample

FOLDS = 5


def assign_folds(samples: Sequence[Sample]) -> dict[str, int]:
    """The fold of each group.

    A set's groups are sorted by label and then by a hash of their name, and dealt like cards. So every
    fold has its share of each label, and adding another set moves no group.
    """
    members: dict[str, list[Sample]] = defaultdict(list)
    for sample in sorted(samples, key=lambda sample: sample.id):
        members[sample.group].append(sample)
    dealt: dict[str, int] = defaultdict(int)
    folds = {}
    for group in sorted(members, key=lambda group: _place(members[group][0])):
        source = members[group][0].source
        folds[group] = dealt[source] % FOLDS
        dealt[source] += 1
    return folds


def _place(sample: Sample) -> tuple[bool, str, str, str]:
    name = hashlib.sha256(sample.group.encode()).hexdigest()
    return sample.has_nodule, sample.labels.grade or "", str(sample.labels.malignant), name
