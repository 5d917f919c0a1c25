"""The actions that a reader can take, with the validation that does not need the study."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from pipeline.core.anatomy import Axis, Level, Plane, Side, Structure
from pipeline.core.descriptors import Composition, Echogenicity, Focus, Margin, Shape
from pipeline.tirads.description import GROUPS
from worker.common.errors import ReviewError
from worker.store.edits import PathologyKind, PathologyResult
from worker.store.report_entries import Assessment, Echotexture, NodeFeature, Surgery, Vascularity
from worker.store.states import Alert

MAX_SIZE_MM = 200
MAX_POINTS = 2000
MAX_BLIND_NODULES = 30
MAX_TEXT_LENGTH = 1000
MAX_PARAGRAPHS_LENGTH = 10_000
BETHESDA_RESULTS = {
    1: PathologyResult.NONDIAGNOSTIC,
    2: PathologyResult.BENIGN,
    3: PathologyResult.INDETERMINATE,
    4: PathologyResult.INDETERMINATE,
    5: PathologyResult.INDETERMINATE,
    6: PathologyResult.MALIGNANT,
}


NON_JOINER = "\u200c"
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\ud800-\udfff]")


def is_printable(text: str) -> bool:
    """Like `str.isprintable`, but allow the zero-width non-joiner, which Persian spelling needs."""
    return text.replace(NON_JOINER, "").isprintable()


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    if not is_printable(line):
        raise ValueError("it holds a control character")
    return line


def _paragraphs(text: str) -> str:
    """Keep line breaks, and the joiners and direction marks that some scripts need."""
    lines = "\n".join(line.replace("\t", " ").rstrip() for line in text.splitlines()).strip()
    if _CONTROLS.search(lines):
        raise ValueError("it holds a control character")
    return re.sub(r"\n{3,}", "\n\n", lines)


def _round_pixel(value: object) -> object:
    """Round a coordinate, because a pointer gives fractions of a pixel."""
    return round(value) if isinstance(value, float) and abs(value) < 1e9 else value


Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH), AfterValidator(_one_line)]
Paragraphs = Annotated[str, Field(max_length=MAX_PARAGRAPHS_LENGTH), AfterValidator(_paragraphs)]
Millimetres = Annotated[float, Field(ge=0.1, le=MAX_SIZE_MM), AfterValidator(lambda mm: round(mm, 1))]
Pixel = Annotated[int, BeforeValidator(_round_pixel)]


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class NoduleAction(_Model):
    """Base of the actions on one nodule, given by its number."""

    nodule: int


class Outline(_Model):
    """An outline that a reader drew on one frame of an image."""

    sop_uid: Text
    frame: int = Field(default=1, ge=1)
    outline: tuple[tuple[Pixel, Pixel], ...] = Field(min_length=3, max_length=MAX_POINTS)
    """x, y in the source image's pixels."""


class Accept(NoduleAction):
    """Accept a nodule as shown. Also reverses a rejection, and makes a possible finding a nodule."""

    action: Literal["accept"] = "accept"


class Reject(NoduleAction):
    action: Literal["reject"] = "reject"
    reason: Text = ""


class RejectAll(_Model):
    action: Literal["reject_all"] = "reject_all"


class Correct(NoduleAction):
    """Set descriptors. Omitted groups keep their shown values, and the grades become the reader's."""

    action: Literal["correct"] = "correct"
    composition: Composition | None = None
    echogenicity: Echogenicity | None = None
    shape: Shape | None = None
    margin: Margin | None = None
    foci: frozenset[Focus] | None = None


class Confirm(NoduleAction):
    """Confirm the shown descriptors, as if the reader had set each one."""

    action: Literal["confirm"] = "confirm"


class SetFocus(NoduleAction):
    """Set one kind of echogenic focus. The others keep their stored values, whatever the page showed."""

    action: Literal["set_focus"] = "set_focus"
    focus: Focus
    present: bool


class SetPlane(NoduleAction):
    action: Literal["set_plane"] = "set_plane"
    view: tuple[Text, int]
    plane: Plane


class SetSide(NoduleAction):
    action: Literal["set_side"] = "set_side"
    side: Side


class SetLevel(NoduleAction):
    action: Literal["set_level"] = "set_level"
    level: Level


class SetDimensions(NoduleAction):
    """Correct single dimensions. Omitted ones stay as they are, and None restores the recorded one."""

    action: Literal["set_dimensions"] = "set_dimensions"
    corrected_mm: dict[Axis, Millimetres | None]
    at_least: bool | None = None


class SetSize(NoduleAction):
    """Set length, width and depth, or the largest one or two. With none, the recorded size returns."""

    action: Literal["set_size"] = "set_size"
    dimensions_mm: tuple[Millimetres, ...] = Field(max_length=3)
    at_least: bool = False


class Draw(Outline):
    """Add a nodule by its outline. With `nodule`, replace its outline in that pane or add a view to it."""

    action: Literal["draw"] = "draw"
    nodule: int | None = None


class Merge(NoduleAction):
    """Merge a nodule into another one."""

    action: Literal["merge"] = "merge"
    into: int
    keep: dict[Text, int] = Field(default_factory=dict, max_length=len(GROUPS) + 4)
    """For each entry that a reader set differently on the two, the nodule whose value is kept."""


class Split(NoduleAction):
    """Move some views or measurements, each given by its key, to a nodule of their own."""

    action: Literal["split"] = "split"
    views: frozenset[tuple[Text, int]] = Field(min_length=1)


class LinkPrior(NoduleAction):
    action: Literal["link_prior"] = "link_prior"
    study_uid: Text
    prior_nodule: int


class UnlinkPrior(NoduleAction):
    action: Literal["unlink_prior"] = "unlink_prior"


class RecordPathology(NoduleAction):
    """Record a pathology result. It replaces an earlier result of the same kind."""

    action: Literal["record_pathology"] = "record_pathology"
    kind: PathologyKind
    result: PathologyResult | None = None
    bethesda: int | None = Field(default=None, ge=1, le=6)
    diagnosis: Text = ""
    sampled_on: date | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.bethesda is None:
            if self.result is None:
                raise ValueError("give a result or a Bethesda category")
        elif self.kind is not PathologyKind.CYTOLOGY:
            raise ValueError("only cytology has a Bethesda category")
        elif self.result not in {None, BETHESDA_RESULTS[self.bethesda]}:
            raise ValueError(f"Bethesda {self.bethesda} counts as {BETHESDA_RESULTS[self.bethesda]}")
        return self


class RetractPathology(NoduleAction):
    action: Literal["retract_pathology"] = "retract_pathology"
    kind: PathologyKind


class SetReportText(_Model):
    """Type an item of the report. With None, thyrad fills it in again."""

    action: Literal["set_report_text"] = "set_report_text"
    item: Literal["indication", "referrer", "comparison", "other_findings"]
    text: Paragraphs | None = ""


class SetGland(_Model):
    """Describe the gland or the neck. An omitted item keeps its value, and None clears it."""

    action: Literal["set_gland"] = "set_gland"
    surgery: Surgery | None = None
    echotexture: Echotexture | None = None
    vascularity: Vascularity | None = None
    nodes_surveyed: Literal[True] | None = None


class SetStructure(_Model):
    """Correct or describe a lobe, a lymph node or a thyroid bed. An omitted item keeps its value."""

    action: Literal["set_structure"] = "set_structure"
    key: Text | None = None
    """Without it, a structure of this `kind` is added."""
    kind: Literal[Structure.LYMPH_NODE, Structure.THYROID_BED] = Structure.LYMPH_NODE
    side: Side | None = None
    neck_level: Annotated[str, Field(pattern=r"^([1-7][ABab]?(-[1-7])?)?$"), AfterValidator(str.upper)] = ""
    dimensions_mm: tuple[Millimetres, ...] = Field(default=(), max_length=3)
    assessment: Assessment | None = None
    features: Annotated[
        tuple[NodeFeature, ...],
        AfterValidator(lambda given: tuple(feature for feature in NodeFeature if feature in given)),
    ] = ()
    note: Paragraphs = ""


class RemoveStructure(_Model):
    """Leave a wrongly read lobe, lymph node or thyroid bed out of the report, or restore it."""

    action: Literal["remove_structure"] = "remove_structure"
    key: Text
    removed: bool = True


class SetImpression(_Model):
    """Add to the template's impression, or replace it. With no text, only the template's applies."""

    action: Literal["set_impression"] = "set_impression"
    text: Paragraphs = ""
    replaces: bool = False


class ConfirmReport(_Model):
    """Confirm that the entries which need a second look are still right."""

    action: Literal["confirm_report"] = "confirm_report"


class Undo(_Model):
    """Undo the reader's last action since the last signature."""

    action: Literal["undo"] = "undo"


class Redo(_Model):
    action: Literal["redo"] = "redo"


class BlindNodule(Outline):
    """One nodule of a blinded read."""

    composition: Composition
    echogenicity: Echogenicity
    shape: Shape
    margin: Margin
    foci: frozenset[Focus]
    side: Side | None = None
    size_mm: Millimetres | None = None


class BlindRead(_Model):
    """Submit what a reader found without seeing any result. It does not change the review."""

    action: Literal["blind_read"] = "blind_read"
    nodules: tuple[BlindNodule, ...] = Field(max_length=MAX_BLIND_NODULES)


class Sign(_Model):
    """Sign the report."""

    action: Literal["sign"] = "sign"
    accept_remaining: bool = False
    """Accept the undecided nodules first. This never accepts one that needs a recheck."""
    alert: Alert | None = None
    """The alert about the study's identity that the signer was shown."""
    text_hash: Text | None = None
    """Of the text that the signer was shown. A prior study can change it without changing the review."""


SetValue = (
    Correct | Confirm | SetFocus | SetSide | SetLevel | SetSize | SetDimensions | LinkPrior | UnlinkPrior
)
Edit = SetValue | Accept | Reject | RejectAll | SetPlane | Draw | Merge | Split
"""The actions that change what a signature covers."""
ReportEdit = SetReportText | SetGland | SetStructure | RemoveStructure | SetImpression | ConfirmReport
Action = Edit | ReportEdit | RecordPathology | RetractPathology | Undo | Redo | BlindRead | Sign

_ACTIONS: TypeAdapter[Action] = TypeAdapter(Annotated[Action, Field(discriminator="action")])


def parse_action(data: Mapping[str, Any]) -> Action:
    """Validate an action from a request. Raise `ReviewError` with a message for the reader."""
    try:
        return _ACTIONS.validate_python(data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        if error["type"].startswith("union_tag"):
            raise ReviewError("That is not an action that a reader can take.") from None
        where = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "action")
        cause = error["msg"].removeprefix("Value error, ")
        raise ReviewError(f"Check {where.replace('_', ' ')}: {cause[0].lower()}{cause[1:]}.") from None
