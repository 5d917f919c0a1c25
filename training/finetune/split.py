"""Chooses held-out patients by their id alone, so the choice is stable as data and bundles change."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from training.data.drawings import DataError
from training.data.sample import PatientKey, Sample
from training.evaluation.lineage import Lineage

ONE_IN = 5
HEALTHY_FRAMES_PER_PATIENT = 8


def is_held_out(patient: PatientKey) -> bool:
    return int.from_bytes(hashlib.sha256(f"held out {patient.hashed_id}".encode()).digest()) % ONE_IN == 0


@dataclass(frozen=True)
class PatientSplit:
    """The samples for fine-tuning, and those held out for the comparison."""

    learned: list[Sample]
    """The training samples. Public sets are never held out, since the starter was trained on them."""
    held_out: list[Sample]
    spoiled: int
    """The number of held-out patients that are dropped because the bundle was trained on them."""

    @classmethod
    def of(cls, samples: Sequence[Sample], lineage: Lineage) -> Self:
        reserved = {sample.group for sample in samples if sample.patient and is_held_out(sample.patient)}
        unseen = reserved - lineage.groups_learned(samples)
        split = cls(
            list(_limit_healthy_frames([sample for sample in samples if sample.group not in reserved])),
            [sample for sample in samples if sample.group in unseen],
            len(reserved - unseen),
        )
        if not split.held_out:
            raise DataError(
                f"One patient in {ONE_IN} is held out for the comparison, and none of those is both in this "
                "data and new to the bundle. Add patients, or tune an earlier bundle."
            )
        return split


def _limit_healthy_frames(samples: Sequence[Sample]) -> Iterator[Sample]:
    """Drop a patient's surplus healthy frames. They are many and alike, and every view is held in memory."""
    healthy: dict[str, int] = defaultdict(int)
    for sample in samples:
        healthy[sample.group] += not sample.has_nodule
        if sample.has_nodule or not sample.patient or healthy[sample.group] <= HEALTHY_FRAMES_PER_PATIENT:
            yield sample
