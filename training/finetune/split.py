"""Who is held out. A patient's id alone decides, so it holds as the data grows and from bundle to bundle."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from training.data.drawings import DataError
from training.data.sample import Patient, Sample
from training.evaluation.lineage import Lineage

ONE_IN = 5
HEALTHY_FRAMES_PER_PATIENT = 8


def is_held_out(patient: Patient) -> bool:
    return int.from_bytes(hashlib.sha256(f"held out {patient.hashed_id}".encode()).digest()) % ONE_IN == 0


@dataclass(frozen=True)
class Split:
    learned: list[Sample]
    """With any public sets, which are never held out: the starter has seen them."""
    held_out: list[Sample]
    spoiled: int
    """Patients who would be held out, had the bundle not learned from them already. They are not used."""

    @classmethod
    def of(cls, samples: Sequence[Sample], lineage: Lineage) -> Self:
        reserved = {sample.group for sample in samples if sample.patient and is_held_out(sample.patient)}
        unseen = reserved - lineage.groups_learned(samples)
        split = cls(
            list(_thinned([sample for sample in samples if sample.group not in reserved])),
            [sample for sample in samples if sample.group in unseen],
            len(reserved - unseen),
        )
        if not split.held_out:
            raise DataError(
                f"One patient in {ONE_IN} is held out for the comparison, and none of those is both in this "
                "data and new to the bundle. Add patients, or tune an earlier bundle."
            )
        return split


def _thinned(samples: Sequence[Sample]) -> Iterator[Sample]:
    """One patient's healthy frames are many and alike, and every view is held in memory."""
    healthy: dict[str, int] = defaultdict(int)
    for sample in samples:
        healthy[sample.group] += not sample.has_nodule
        if sample.has_nodule or not sample.patient or healthy[sample.group] <= HEALTHY_FRAMES_PER_PATIENT:
            yield sample
