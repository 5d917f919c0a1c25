"""A run: one body of data, its folds, and the folder that holds all that is trained on it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

import torch
from joblib import cpu_count
from pydantic import ValidationError

from pipeline.bundle.manifest import ManifestSection
from pipeline.core.errors import ThyradError
from training.common.parallel import run_jobs
from training.data.digest import sample_digest
from training.data.folds import FOLDS, TEST_FOLD, assign_folds, calibration_groups
from training.data.sample import Sample
from training.data.sets import read_samples
from training.data.views import LabelledView, labelled_views
from training.recipes.segmentation import SegmentationSettings

RECORD = "run.json"
ALL = None
"""In place of a fold's number: hold nothing out."""
HOLD_OUTS = (*range(FOLDS), ALL)

Record = TypeVar("Record", bound=ManifestSection)


class RunError(ThyradError):
    """A run's folder is unreadable, or belongs to other settings or data."""


class DataSet(ManifestSection):
    """The size and the content hash of one data set in a run."""

    images: int
    groups: int
    sha256: str
    """The hash of the image files, the outlines, the labels and the folds."""


class RunRecord(ManifestSection):
    """The settings and data that identify a run, stored as `run.json`."""

    seed: int
    outline: SegmentationSettings | str
    """The settings of segmentation training, or the id of the bundle whose network is reused."""
    only_fold: int | None = None
    """Where set, the run trains nothing but the bundle that leaves this fold out, and that one is served."""
    data: dict[str, DataSet]


@dataclass(frozen=True)
class Run:
    """The samples, folds and output folder that a run's experiments share."""

    folder: Path
    record: RunRecord
    samples: Sequence[Sample]
    folds: dict[str, int]
    """The fold of each group."""

    @classmethod
    def start(
        cls,
        folder: Path,
        data: Sequence[Path],
        seed: int,
        outline: SegmentationSettings | str,
        only_fold: int | None = None,
        *,
        trains: bool = True,
    ) -> Self:
        """Start a run, or resume the one in the folder if it has the same settings and data."""
        samples = read_samples(data)
        if trains and only_fold != TEST_FOLD:  # Some network would learn from that fold.
            samples = [sample for sample in samples if not sample.test_only]
        folds = assign_folds(samples)
        record = RunRecord(
            seed=seed, outline=outline, only_fold=only_fold, data=describe_data(samples, folds)
        )
        keep_record(folder / RECORD, record)
        return cls(folder, record, samples, folds)

    @classmethod
    def reopen(cls, folder: Path, data: Sequence[Path]) -> Self:
        record = read_record(folder / RECORD, RunRecord)
        return cls.start(folder, data, record.seed, record.outline, record.only_fold)

    @cached_property
    def views(self) -> list[LabelledView]:
        cut = run_jobs(labelled_views, self.samples, "Cutting views", cpu_count())
        return [view for views in cut for view in views]

    @cached_property
    def calibrating(self) -> frozenset[str]:
        """The groups that fit thresholds and calibration, and that no network learns from."""
        return calibration_groups(
            [sample for sample in self.samples if self.fold_of(sample) != self.record.only_fold]
        )

    @property
    def hold_outs(self) -> tuple[int | None, ...]:
        """The fold that each network is trained without. The last network is the one to serve."""
        return HOLD_OUTS if self.record.only_fold is None else (self.record.only_fold,)

    @property
    def judged_folds(self) -> list[int]:
        """The folds that are held out and evaluated."""
        return [hold_out for hold_out in self.hold_outs if hold_out is not None]

    def fold_of(self, sample: Sample) -> int:
        return self.folds[sample.group]


def hold_out_name(hold_out: int | None) -> str:
    return "all" if hold_out is ALL else f"fold-{hold_out}"


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def training_processes() -> int:
    """Return how many networks to train at once.

    One process cannot keep a GPU busy with networks this small. On a CPU, one process uses every core.
    """
    return min(len(HOLD_OUTS), cpu_count()) if torch.cuda.is_available() else 1


def keep_record(path: Path, record: ManifestSection) -> None:
    """Write a record of what is being trained. Raise `RunError` if the file holds a different one."""
    if path.exists():
        kept = read_record(path, type(record))
        if changed := [name for name, value in record if value != getattr(kept, name)]:
            raise RunError(
                f"{path.parent} holds a run that differs in: {', '.join(changed)}. "
                "Give the same data and options to resume it, or choose another folder."
            )
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(record.model_dump_json(indent=2) + "\n")


def read_record(path: Path, kind: type[Record]) -> Record:
    try:
        return kind.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        raise RunError(f"{path} is not the record of a run of `thyrad-train`: {error}") from error


def describe_data(samples: Sequence[Sample], folds: dict[str, int]) -> dict[str, DataSet]:
    """Return the size and the content hash of each data set."""
    described = {}
    for source in sorted({sample.source for sample in samples}):
        members = sorted((sample for sample in samples if sample.source == source), key=lambda s: s.id)
        digest = hashlib.sha256()
        for sample in members:
            digest.update(sample_digest(sample) + bytes([folds[sample.group]]))
        groups = len({sample.group for sample in members})
        described[source] = DataSet(images=len(members), groups=groups, sha256=digest.hexdigest())
    return described
