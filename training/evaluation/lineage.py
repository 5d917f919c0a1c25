"""Tracks the patients that a bundle or its ancestors have used, so that none is counted as unseen."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Self

from pydantic import Field

from pipeline.bundle.bundle import Bundle
from pipeline.bundle.manifest import ManifestSection
from training.data.sample import Sample
from training.evaluation.provenance import CREDITS, Provenance

LINEAGE = "lineage.json"


class Lineage(ManifestSection):
    """Hashes of the site's patients that a bundle was trained or evaluated on."""

    learned: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Hashes of training patients, by data origin. Older bundles give only the origins."""
    judged: tuple[str, ...] = ()
    """Hashes of the patients whose results somebody may have seen."""

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        if LINEAGE in bundle.files:
            return cls.model_validate_json(bundle.files[LINEAGE])
        return cls(learned={name: () for name in Provenance.of(bundle.manifest).data if name not in CREDITS})

    @property
    def files(self) -> dict[str, bytes]:
        return {LINEAGE: self.model_dump_json().encode() + b"\n"} if self.learned or self.judged else {}

    def after_learning(self, samples: Iterable[Sample]) -> Self:
        marks = defaultdict(set, {origin: set(hashes) for origin, hashes in self.learned.items()})
        for sample in samples:
            if sample.patient:
                marks[origin_of(sample)].add(_patient_hash(sample))
        return self.model_copy(update={"learned": {name: tuple(sorted(marks[name])) for name in marks}})

    def after_judging(self, samples: Iterable[Sample]) -> Self:
        return self.model_copy(update={"judged": tuple(sorted({*self.judged, *map(_patient_hash, samples)}))})

    def groups_learned(self, samples: Iterable[Sample]) -> set[str]:
        return _groups(samples, {mark for marks in self.learned.values() for mark in marks})

    def groups_judged(self, samples: Iterable[Sample]) -> set[str]:
        return _groups(samples, set(self.judged))

    def untraceable(self, samples: Sequence[Sample]) -> list[str]:
        """Return the training sets whose patients could be among these samples without being recognised."""
        exports = {sample.patient.export if sample.patient else None for sample in samples}
        return sorted(origin for origin in self.learned if exports != {origin})


def origin_of(sample: Sample) -> str:
    """Return the export key of a sample's pseudonym, or else the name of its data set."""
    return (sample.patient and sample.patient.export) or sample.source


def _patient_hash(sample: Sample) -> str:
    """Hash the pseudonym or the image. Bundles are shared, and a hashed hospital number can be guessed."""
    if sample.patient and sample.patient.export:
        return sample.patient.hashed_id
    with sample.image.open("rb") as file:
        return f"image/{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"


def _groups(samples: Iterable[Sample], marks: Collection[str]) -> set[str]:
    return {sample.group for sample in samples if marks and _patient_hash(sample) in marks}
