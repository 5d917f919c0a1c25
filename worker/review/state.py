"""The state of a study under review, and of its nodules."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Annotated, NamedTuple

from pydantic import Field

from pipeline.bundle.manifest import BundleStatus
from pipeline.core.anatomy import Level, Side
from pipeline.study.dimensions import dimensions_of
from pipeline.study.result import Dimension, Nodule, NoduleView, StudyResult, volume_ml
from worker.results.names import report_order, title_of
from worker.review.history import EarlierScan, NoduleHistory, history_of
from worker.store.edits import Decision, Edits, Pathology
from worker.store.report_entries import ReportEntries
from worker.store.report_findings import Findings
from worker.store.states import Alert, ReviewStage


class ShownVersion(NamedTuple):
    """The revision and review version that a reader was looking at."""

    revision: int
    version: int


class ReviewSignature(NamedTuple):
    """Who signed which revision, and when."""

    reviewer: str
    signed_at: datetime
    revision: int = 0
    text: str = ""
    """The report as it was signed."""
    is_whole: bool = True
    """False under schema 0007, whose `text` has only the findings."""


@dataclass(frozen=True)
class SignedReport:
    """The report stored with a signature. Later changes to the review or a rule table cannot alter it."""

    result: StudyResult
    numbers: tuple[int, ...]
    sides: dict[int, Side]
    text: str
    """The whole report. One that was signed under schema 0007 has only its findings, and no `impression`."""
    names: dict[int, str] = field(default_factory=dict)
    """What the text calls each nodule, by its number. Empty in release 0.1.0, which used the number."""
    impression: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    """Flat named values for a dictation template."""
    is_amendment: bool = False
    """It replaces a signed report."""
    findings: Findings | None = None


@dataclass(frozen=True)
class ReviewedNodule:
    """A nodule with the reader's decision, edits and pathology. Undo steps store it as JSON."""

    number: int
    nodule: Nodule
    """The nodule with the edits applied."""
    model: Nodule | None
    """None where the model has no nodule of this number."""
    decision: Decision = Decision.UNDECIDED
    merged_into: int | None = None
    recheck_reason: Annotated[str | None, Field(alias="look")] = None
    """Why the reader must check it again in this revision. It is stored under the name `look`."""
    edits: Edits = field(default_factory=Edits)
    reviewer: str | None = None
    reviewed_at: datetime | None = None
    pathology: tuple[Pathology, ...] = ()
    earlier: Annotated[tuple[EarlierScan, ...], Field(exclude=True)] = field(default=(), compare=False)
    """The scans that its link leads back to. They are loaded afresh, and never stored."""
    name: str = field(default="", compare=False)
    """What the page and the report call it, such as `2` or `R1`. By default, its number."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or str(self.number))

    @property
    def title(self) -> str:
        """Its name for a message, such as `Nodule R1`."""
        return title_of(self.name)

    @property
    def side(self) -> Side | None:
        """The reader's, or else the recorded one."""
        return self.nodule.location.side

    @property
    def level(self) -> Level | None:
        """The reader's, or else the recorded one."""
        return self.nodule.location.level

    @property
    def dimensions(self) -> tuple[Dimension, ...]:
        """Up to three, as length, width and depth: the reader's, the sonographer's or the outlines'."""
        # Release 0.1.0 stored none.
        return self.nodule.dimensions or dimensions_of(self.nodule.views, ())

    @property
    def volume_ml(self) -> float | None:
        return volume_ml(self.dimensions)

    @property
    def history(self) -> NoduleHistory:
        """Its earlier scans, growth and pathology."""
        return history_of(self.nodule, self.edits, self.pathology, self.earlier)

    @property
    def is_active(self) -> bool:
        """Whether it is listed: not rejected, merged into another, or only a possible finding."""
        return self.decision not in {Decision.REJECTED, Decision.MERGED, Decision.POSSIBLE}

    @property
    def has_review_data(self) -> bool:
        """Whether it is active and has review data that must be carried to the next revision."""
        return self.is_active and bool(
            self.decision is not Decision.UNDECIDED or self.pathology or self.recheck_reason
        )

    @property
    def undescribed(self) -> bool:
        """Whether it was drawn or only measured, and has no composition. Its grade is then a default."""
        return self.nodule.undescribed

    @property
    def is_readers_own(self) -> bool:
        """Whether neither the model nor the sonographer found it."""
        return not self.model_views and not self.nodule.measurements

    @property
    def model_views(self) -> list[NoduleView]:
        """The model's views of it, including those that the reader drew over."""
        return [*(view for view in self.nodule.views if view not in self.edits.drawn), *self.edits.replaced]


Nodules = dict[int, ReviewedNodule]


@dataclass(frozen=True)
class ReviewedStudy:
    """A study's latest revision, with its review."""

    study_id: int
    study_uid: str
    study_date: date | None
    age_years: int | None
    synthetic: bool
    held: bool
    pending: bool
    shown: ShownVersion
    revision_id: int | None
    bundle_id: str | None
    bundle_status: BundleStatus | None
    stage: ReviewStage
    signature: ReviewSignature | None
    """The last signature. It covers the current version only at the stage `signed`."""
    alert: Alert | None
    model: StudyResult
    result: StudyResult
    """The result as reviewed. It has only the active nodules."""
    nodules: Nodules
    """The active ones first, most suspicious first."""
    entries: ReportEntries = field(default_factory=ReportEntries)
    is_prior: bool = False
    """It was fetched only for comparison."""

    @property
    def is_open(self) -> bool:
        """Whether it can be reviewed now."""
        return not (self.held or self.pending)

    @property
    def active_nodules(self) -> Nodules:
        return {number: reviewed for number, reviewed in self.nodules.items() if reviewed.is_active}

    @property
    def names(self) -> dict[int, str]:
        """What each active nodule is called, by its number, in the order of the report."""
        return names_of(self.nodules)

    @property
    def blocked_reason(self) -> str | None:
        """Why it cannot be reviewed now, or None."""
        if self.held:
            return "The study is held. An operator must resolve it first."
        if self.pending and self.revision_id:
            return "Images have arrived since that revision, or are being analysed again. Wait for the next."
        return "The study has no result yet." if self.pending else None

    @property
    def signing_obstacles(self) -> list[str]:
        """The reasons why it cannot be signed now."""
        if self.blocked_reason:
            return [self.blocked_reason]
        if self.is_prior:
            return ["A prior is not signed. To report it, send it to thyrad from the PACS."]
        if self.stage is ReviewStage.SIGNED:
            return ["That revision has been signed already."]
        obstacles = [obstacle for reviewed in self.nodules.values() if (obstacle := _obstacle(reviewed))]
        if undecided := [name for number, name in self.names.items() if _is_unread(self.nodules[number])]:
            obstacles.append(f"Neither accepted nor rejected: {nodule_list(undecided)}.")
        return obstacles


def names_of(nodules: Nodules) -> dict[int, str]:
    """Return the names of the active nodules, by number, in the order of the report."""
    names = {number: reviewed.name for number, reviewed in nodules.items() if reviewed.is_active}
    return dict(sorted(names.items(), key=lambda item: report_order(item[1])))


def nodule_list(names: Sequence[int | str]) -> str:
    """Format nodules' names for a message, as in "nodules 1, 3"."""
    return f"nodule{'s' if len(names) > 1 else ''} {', '.join(map(str, names))}"


def _is_unread(reviewed: ReviewedNodule) -> bool:
    return reviewed.decision is Decision.UNDECIDED and not reviewed.recheck_reason


def _obstacle(reviewed: ReviewedNodule) -> str | None:
    if reviewed.recheck_reason:
        return f"{reviewed.title} needs a look. {reviewed.recheck_reason}"
    if reviewed.is_active and reviewed.undescribed:
        source = "added" if reviewed.is_readers_own else "measured"
        return f"{reviewed.title} was {source} and has no descriptors. Give at least its composition."
    prior = reviewed.edits.prior
    if reviewed.is_active and prior and {prior.side, reviewed.side} == {Side.RIGHT, Side.LEFT}:
        return f"{reviewed.title} and its prior are in different lobes. Correct the side, or unlink it."
    return None
