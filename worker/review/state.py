"""A study as reviewed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

from pipeline.bundle.manifest import BundleStatus
from pipeline.study.result import Nodule, NoduleView, StudyResult
from worker.store.edits import Decision, Edits, Pathology, Side
from worker.store.states import Alert, ReviewStage


class Shown(NamedTuple):
    """Names the state that a reader was looking at."""

    revision: int
    version: int


class Signature(NamedTuple):
    reviewer: str
    signed_at: datetime
    revision: int = 0
    text: str = ""
    """The report's findings as they were signed."""


@dataclass(frozen=True)
class SignedReport:
    """What a signature keeps, so that no later change of a review or of a rule table alters its report."""

    result: StudyResult
    numbers: tuple[int, ...]
    sides: dict[int, Side]
    text: str


@dataclass(frozen=True)
class ReviewedNodule:
    number: int
    nodule: Nodule
    """As it stands."""
    model: Nodule | None
    """None where the model has no nodule of this number."""
    decision: Decision = Decision.UNDECIDED
    merged_into: int | None = None
    look: str | None = None
    """Why the reader's word may no longer hold in this revision."""
    edits: Edits = field(default_factory=Edits)
    reviewer: str | None = None
    reviewed_at: datetime | None = None
    pathology: tuple[Pathology, ...] = ()

    @property
    def stands(self) -> bool:
        return self.decision not in {Decision.REJECTED, Decision.MERGED}

    @property
    def matters(self) -> bool:
        """Whether it stands with something said of it, and so must outlive its revision."""
        return self.stands and bool(self.decision is not Decision.UNDECIDED or self.pathology or self.look)

    @property
    def undescribed(self) -> bool:
        """Whether a reader drew it and has not given its composition. Its grade is then only a default."""
        return not self.found and not self.nodule.descriptors.composition

    @property
    def found(self) -> list[NoduleView]:
        """The model's views of it, with those that the reader drew over."""
        return [*(view for view in self.nodule.views if view not in self.edits.drawn), *self.edits.replaced]


Nodules = dict[int, ReviewedNodule]


@dataclass(frozen=True)
class ReviewedStudy:
    study_id: int
    study_uid: str
    study_date: date | None
    age_years: int | None
    synthetic: bool
    held: bool
    pending: bool
    shown: Shown
    revision_id: int | None
    bundle_id: str | None
    bundle_status: BundleStatus | None
    stage: ReviewStage
    signature: Signature | None
    """The last one. It covers the study as it stands only at the stage `signed`."""
    alert: Alert | None
    model: StudyResult
    result: StudyResult
    """As reviewed. Its nodules are those of `standing`."""
    nodules: Nodules
    """The standing ones first, most suspicious first."""

    @property
    def open(self) -> bool:
        """Whether it can be reviewed now."""
        return not (self.held or self.pending)

    @property
    def standing(self) -> Nodules:
        return {number: each for number, each in self.nodules.items() if each.stands}

    @property
    def closure(self) -> str | None:
        """Why it is not open."""
        if self.held:
            return "The study is held. An operator must resolve it first."
        if self.pending and self.revision_id:
            return "Images have arrived since that revision, or are being analysed again. Wait for the next."
        return "The study has no result yet." if self.pending else None

    @property
    def obstacles(self) -> list[str]:
        """Why it cannot be signed as it stands."""
        if self.closure:
            return [self.closure]
        if self.stage is ReviewStage.SIGNED:
            return ["That revision has been signed already."]
        obstacles = [obstacle for each in self.nodules.values() if (obstacle := _obstacle(each))]
        if undecided := [number for number, each in self.nodules.items() if _is_unread(each)]:
            obstacles.append(f"Neither accepted nor rejected: {listed(sorted(undecided))}.")
        return obstacles


def listed(numbers: Sequence[int]) -> str:
    return f"nodule{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers))}"


def _is_unread(each: ReviewedNodule) -> bool:
    return each.decision is Decision.UNDECIDED and not each.look


def _obstacle(each: ReviewedNodule) -> str | None:
    if each.look:
        return f"Nodule {each.number} needs a look. {each.look}"
    if each.stands and each.undescribed:
        return f"Nodule {each.number} was added and has no descriptors. Give at least its composition."
    prior = each.edits.prior
    if each.stands and prior and {prior.side, each.edits.side} == {Side.RIGHT, Side.LEFT}:
        return f"Nodule {each.number} and its prior are in different lobes. Correct the side, or unlink it."
    return None
