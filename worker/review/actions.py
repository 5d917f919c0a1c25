"""What a reader can do. Whatever can be checked without the study is checked here."""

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

from pipeline.core.descriptors import Composition, Echogenicity, Focus, Margin, Shape
from pipeline.core.findings import Plane
from pipeline.tirads.description import GROUPS
from worker.common.errors import ReviewError
from worker.review.printable import is_printable
from worker.store.edits import PathologyKind, PathologyResult, Side
from worker.store.states import Alert

LARGEST_MM = 200
MAX_POINTS = 2000
MAX_BLIND_NODULES = 30
LONGEST_TEXT = 1000
BETHESDA_RESULTS = {
    1: PathologyResult.NONDIAGNOSTIC,
    2: PathologyResult.BENIGN,
    3: PathologyResult.INDETERMINATE,
    4: PathologyResult.INDETERMINATE,
    5: PathologyResult.INDETERMINATE,
    6: PathologyResult.MALIGNANT,
}


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    if not is_printable(line):
        raise ValueError("it holds a control character")
    return line


def _whole(value: object) -> object:
    """A pointer gives fractions of a pixel."""
    return round(value) if isinstance(value, float) and abs(value) < 1e9 else value


Text = Annotated[str, Field(max_length=LONGEST_TEXT), AfterValidator(_one_line)]
Millimetres = Annotated[float, Field(ge=0.1, le=LARGEST_MM), AfterValidator(lambda mm: round(mm, 1))]
Pixel = Annotated[int, BeforeValidator(_whole)]


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class OnNodule(_Model):
    nodule: int


class Outline(_Model):
    sop_uid: Text
    frame: int = Field(default=1, ge=1)
    outline: tuple[tuple[Pixel, Pixel], ...] = Field(min_length=3, max_length=MAX_POINTS)
    """x, y in the source image's pixels."""


class Accept(OnNodule):
    """It is a nodule, and it stands as shown. Also takes back a rejection."""

    action: Literal["accept"] = "accept"


class Reject(OnNodule):
    action: Literal["reject"] = "reject"
    reason: Text = ""


class RejectAll(_Model):
    action: Literal["reject_all"] = "reject_all"


class Correct(OnNodule):
    """The groups that are left out stand as shown, and the grades become the reader's."""

    action: Literal["correct"] = "correct"
    composition: Composition | None = None
    echogenicity: Echogenicity | None = None
    shape: Shape | None = None
    margin: Margin | None = None
    foci: frozenset[Focus] | None = None


class Confirm(OnNodule):
    """The descriptors stand as shown, as if the reader had set each."""

    action: Literal["confirm"] = "confirm"


class SetFocus(OnNodule):
    """One kind of focus. The others stay as they are now, whatever the reader's page showed."""

    action: Literal["set_focus"] = "set_focus"
    focus: Focus
    present: bool


class SetPlane(OnNodule):
    action: Literal["set_plane"] = "set_plane"
    view: tuple[Text, int]
    plane: Plane


class SetSide(OnNodule):
    action: Literal["set_side"] = "set_side"
    side: Side


class SetSize(OnNodule):
    """Length, width and depth; or the largest one or two. With none, the size follows the outlines again."""

    action: Literal["set_size"] = "set_size"
    dimensions_mm: tuple[Millimetres, ...] = Field(max_length=3)
    at_least: bool = False


class Draw(Outline):
    """Adds a nodule; or, given one, replaces its outline in that pane or gives it another view."""

    action: Literal["draw"] = "draw"
    nodule: int | None = None


class Merge(OnNodule):
    action: Literal["merge"] = "merge"
    into: int
    keep: dict[Text, int] = Field(default_factory=dict, max_length=len(GROUPS) + 2)
    """For each entry that a reader set differently on the two, the nodule whose value stands."""


class Split(OnNodule):
    """Makes a nodule of its own from some of the views, each named by SOP Instance UID and track."""

    action: Literal["split"] = "split"
    views: frozenset[tuple[Text, int]] = Field(min_length=1)


class LinkPrior(OnNodule):
    action: Literal["link_prior"] = "link_prior"
    study_uid: Text
    prior_nodule: int


class UnlinkPrior(OnNodule):
    action: Literal["unlink_prior"] = "unlink_prior"


class RecordPathology(OnNodule):
    """Takes the place of an earlier result of the same kind."""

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


class RetractPathology(OnNodule):
    action: Literal["retract_pathology"] = "retract_pathology"
    kind: PathologyKind


class Undo(_Model):
    """Takes back the reader's last action since the last signature."""

    action: Literal["undo"] = "undo"


class Redo(_Model):
    action: Literal["redo"] = "redo"


class BlindNodule(Outline):
    composition: Composition
    echogenicity: Echogenicity
    shape: Shape
    margin: Margin
    foci: frozenset[Focus]
    side: Side | None = None
    size_mm: Millimetres | None = None


class BlindRead(_Model):
    """All that a reader finds in the plain images. It stands beside the review, and changes nothing in it."""

    action: Literal["blind_read"] = "blind_read"
    nodules: tuple[BlindNodule, ...] = Field(max_length=MAX_BLIND_NODULES)


class Sign(_Model):
    action: Literal["sign"] = "sign"
    accept_remaining: bool = False
    """Accept the undecided nodules first. One that needs a look is never accepted so."""
    alert: Alert | None = None
    """The alert about the study's identity that the signer was shown."""


Entry = Correct | Confirm | SetFocus | SetSide | SetSize | LinkPrior | UnlinkPrior
Edit = Entry | Accept | Reject | RejectAll | SetPlane | Draw | Merge | Split
"""The actions that change what a signature covers."""
Action = Edit | RecordPathology | RetractPathology | Undo | Redo | BlindRead | Sign

_ACTIONS: TypeAdapter[Action] = TypeAdapter(Annotated[Action, Field(discriminator="action")])


def parse_action(data: Mapping[str, Any]) -> Action:
    try:
        return _ACTIONS.validate_python(data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        if error["type"].startswith("union_tag"):
            raise ReviewError("That is not an action that a reader can take.") from None
        where = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "action")
        cause = error["msg"].removeprefix("Value error, ")
        raise ReviewError(f"Check {where.replace('_', ' ')}: {cause[0].lower()}{cause[1:]}.") from None
