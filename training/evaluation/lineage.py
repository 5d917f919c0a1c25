"""Which of a site's patients a bundle and its ancestors have met, so that none is taken for a new one."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Self

from pydantic import Field

from pipeline.bundle.bundle import Bundle
from pipeline.bundle.manifest import Section
from training.data.sample import Sample
from training.evaluation.provenance import CREDITS, Provenance

LINEAGE = "lineage.json"


class Lineage(Section):
    learned: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Marks by where the data came from. A bundle from before this record names only the places."""
    judged: tuple[str, ...] = ()
    """The marks of those whose results somebody may have seen."""

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        if LINEAGE in bundle.files:
            return cls.model_validate_json(bundle.files[LINEAGE])
        return cls(learned={name: () for name in Provenance.of(bundle.manifest).data if name not in CREDITS})

    @property
    def files(self) -> dict[str, bytes]:
        return {LINEAGE: self.model_dump_json().encode() + b"\n"} if self.learned or self.judged else {}

    def after_learning(self, samples: Iterable[Sample]) -> Self:
        marks = defaultdict(set, {origin: set(each) for origin, each in self.learned.items()})
        for sample in samples:
            if sample.patient:
                marks[origin_of(sample)].add(_mark(sample))
        return self.model_copy(update={"learned": {name: tuple(sorted(marks[name])) for name in marks}})

    def after_judging(self, samples: Iterable[Sample]) -> Self:
        return self.model_copy(update={"judged": tuple(sorted({*self.judged, *map(_mark, samples)}))})

    def groups_learned(self, samples: Iterable[Sample]) -> set[str]:
        return _groups(samples, {mark for marks in self.learned.values() for mark in marks})

    def groups_judged(self, samples: Iterable[Sample]) -> set[str]:
        return _groups(samples, set(self.judged))

    def untraceable(self, samples: Sequence[Sample]) -> list[str]:
        """The sets that it learned from whose patients could be among these without being recognised."""
        exports = {sample.patient.export if sample.patient else None for sample in samples}
        return sorted(origin for origin in self.learned if exports != {origin})


def origin_of(sample: Sample) -> str:
    return (sample.patient and sample.patient.export) or sample.source


def _mark(sample: Sample) -> str:
    """A bundle travels. A hash of a hospital number can be guessed; one of a pseudonym or image cannot."""
    if sample.patient and sample.patient.export:
        return sample.patient.hashed_id
    with sample.image.open("rb") as file:
        return f"image/{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"


def _groups(samples: Iterable[Sample], marks: Collection[str]) -> set[str]:
    return {sample.group for sample in samples if marks and _mark(sample) in marks}
