"""A reader's input about a study as a whole. It is stored as JSON, so fields are only ever added."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

from pipeline.core.anatomy import Side, Structure
from pipeline.study.result import RecordedStructure


class Surgery(StrEnum):
    NONE = "none"
    TOTAL = "total"
    RIGHT = "right"
    LEFT = "left"
    OTHER = "other"
    """Thyroid surgery of another or an unknown extent."""

    def removed(self, side: Side) -> bool:
        return self is Surgery.TOTAL or self.value == side.value


class Echotexture(StrEnum):
    HOMOGENEOUS = "homogeneous"
    HETEROGENEOUS = "heterogeneous"


class Vascularity(StrEnum):
    NORMAL = "normal"
    INCREASED = "increased"
    DECREASED = "decreased"


class Assessment(StrEnum):
    """A reader's opinion of a lymph node, or of a finding in a thyroid bed."""

    BENIGN = "benign"
    INDETERMINATE = "indeterminate"
    SUSPICIOUS = "suspicious"


class NodeFeature(StrEnum):
    ROUND = "round"
    NO_HILUM = "no_hilum"
    CYSTIC = "cystic"
    CALCIFIED = "calcified"
    HYPERECHOIC = "hyperechoic"
    PERIPHERAL_FLOW = "peripheral_flow"


@dataclass(frozen=True)
class StructureEntry:
    """A reader's correction or description of a lobe, a lymph node or a thyroid bed."""

    kind: Structure
    recorded: RecordedStructure | None = None
    """What the sonographer had recorded when the entry was made. None for one that the reader added."""
    removed: bool = False
    side: Side | None = None
    neck_level: str | None = None
    dimensions_mm: tuple[float, ...] | None = None
    """None while the recorded ones apply."""
    assessment: Assessment | None = None
    features: tuple[NodeFeature, ...] = ()
    note: str = ""


@dataclass(frozen=True)
class EditedImpression:
    text: str
    replaces: bool
    """It replaces the template's impression. Otherwise it follows it."""
    findings_hash: str
    """Of the findings that it was written for."""


@dataclass(frozen=True)
class ReportEntries:
    """Everything that readers entered apart from nodules. None leaves an item to thyrad."""

    indication: str | None = None
    referrer: str | None = None
    comparison: str | None = None
    surgery: Surgery | None = None
    echotexture: Echotexture | None = None
    vascularity: Vascularity | None = None
    nodes_surveyed: bool | None = None
    """The reader has looked at the neck, and sees no suspicious node apart from those described as such."""
    other_findings: str | None = None
    impression: EditedImpression | None = None
    images_discarded: bool | None = None
    """Images were set aside after these entries were made, and no reader has confirmed them since."""
    structures: dict[str, StructureEntry] = field(default_factory=dict)

    @property
    def items(self) -> dict[str, Any]:
        """The entries that are set: structures by their keys, and the others by their names."""
        named = {name: value for name, value in vars(self).items() if name != "structures"}
        return {name: value for name, value in named.items() if value is not None} | self.structures

    def with_item(self, name: str, value: Any) -> Self:
        """Return the entries with one item set, or cleared if `value` is None."""
        if name in vars(self):
            return replace(self, **{name: value})
        structures = self.structures | {name: value}
        return replace(self, structures={key: entry for key, entry in structures.items() if entry})

    @property
    def describes_nodes(self) -> bool:
        """Whether a reader has assessed the lymph nodes, or one of them."""
        nodes = (entry for entry in self.structures.values() if entry.kind is Structure.LYMPH_NODE)
        return bool(self.nodes_surveyed) or any(node.assessment and not node.removed for node in nodes)
