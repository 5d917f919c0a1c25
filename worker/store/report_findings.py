"""A report's findings as data. Its template words them, and its structured report codes them.

They are stored with each signature, and sites' templates use their names, so fields are only ever added.
"""

from dataclasses import dataclass
from datetime import date

from pipeline.core.anatomy import Axis, Level, Side, Structure
from pipeline.core.descriptors import System
from pipeline.study.result import Alternative, Risk, Source
from worker.store.edits import Pathology
from worker.store.report_entries import Assessment, Echotexture, NodeFeature, Surgery, Vascularity
from worker.store.states import RecommendationKind


@dataclass(frozen=True)
class Size:
    mm: tuple[float, ...] = ()
    """Up to three, as length, width and depth. Empty if it was not measured."""
    axes: tuple[Axis | None, ...] = ()
    """The axis of each, where it is known."""
    volume_ml: float | None = None
    at_least: bool = False

    @property
    def thickness_mm(self) -> float | None:
        """The depth, or else the smallest dimension."""
        return dict(zip(self.axes, self.mm, strict=True)).get(Axis.DEPTH) or min(self.mm, default=None)


@dataclass(frozen=True)
class Lobe:
    absent: bool
    """It was removed. A size is then that of residual tissue."""
    size: Size


@dataclass(frozen=True)
class Gland:
    """None stands for what nobody measured or assessed."""

    surgery: Surgery | None
    right: Lobe
    left: Lobe
    isthmus_mm: float | None
    volume_ml: float | None
    """Of the lobes that are present, without the isthmus."""
    volume_factor: float
    echotexture: Echotexture | None
    vascularity: Vascularity | None


@dataclass(frozen=True)
class StructureFinding:
    """A lobe, a lymph node, a thyroid bed, or something else that is not a nodule."""

    kind: Structure
    side: Side | None
    neck_level: str | None
    size: Size
    assessment: Assessment | None
    features: tuple[NodeFeature, ...]
    note: str
    recommendation: RecommendationKind | None = None
    """`biopsy`, or `undetermined` if it needs further evaluation."""


@dataclass(frozen=True)
class Comparison:
    """A nodule in an earlier scan, and its growth since."""

    date: date | None
    size: Size
    category: str | None
    """None unless it was signed."""
    significant: bool | None
    """None where the sizes cannot settle it."""
    volume_percent: int | None


@dataclass(frozen=True)
class Recommendation:
    kind: RecommendationKind
    reason: str
    months: tuple[int, ...]
    """From this scan to each scheduled one."""
    dates: tuple[date, ...]
    """The same as dates. Empty for a study without a date."""
    pathology: Pathology | None
    """The result that decided it."""


@dataclass(frozen=True)
class Doubts:
    """The model's uncertainty, which only a preliminary report has."""

    reviewed: bool
    source: Source
    range: tuple[str, str]
    risk: Risk | None
    biopsy_probability: float | None
    alternatives: tuple[Alternative, ...]
    disagreement: bool
    size_unconfirmed: bool


@dataclass(frozen=True)
class NoduleFinding:
    id: int
    name: str
    tracking_uid: str
    """The same in every scan that readers have linked."""
    described: bool
    """It is within ACR's limit on the nodules that a report describes."""
    side: Side | None
    level: Level | None
    size: Size
    largest_mm: float | None
    """What the thresholds apply to. An outline's longest diameter may be oblique."""
    descriptors: dict[str, tuple[str, ...]]
    """The values of each group that was assessed."""
    not_assessed: tuple[str, ...]
    system: System
    system_name: str
    category: str | None
    """None in a draft, for a nodule that has no descriptors yet."""
    points: int | None
    points_by_group: dict[str, int]
    prior: Comparison | None
    first: Comparison | None
    """None unless the first scan is older than `prior`."""
    pathology: tuple[Pathology, ...]
    """Newest first."""
    recommendation: Recommendation | None
    """None without a `category`."""
    doubts: Doubts | None


@dataclass(frozen=True)
class Findings:
    gland: Gland
    nodules: tuple[NoduleFinding, ...]
    """In the order of their names."""
    lymph_nodes: tuple[StructureFinding, ...]
    nodes_surveyed: bool
    beds: tuple[StructureFinding, ...]
    """Thyroid beds in which something was measured or described."""
    other_structures: tuple[StructureFinding, ...]
    other_findings: str
    impression_replaced: bool
    """The reader's own impression stands in place of the nodules' recommendations."""
