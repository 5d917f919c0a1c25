"""What a reviewed study can soundly teach: which frames, with which outlines and labels."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.core.descriptors import Focus, System
from pipeline.study.result import Nodule, NoduleView
from pipeline.tirads.uncertainty import shown_values
from worker.review.labels import Label, Labelling
from worker.store.edits import PathologyKind, PathologyResult

ACCEPTED, CORRECTED, BLINDED, REJECTED = "accepted", "corrected", "blinded", "rejected"
MIDDLE_FRAME = 0
DESCRIPTORS = ("composition", "echogenicity", "margin", "foci")

Cells = dict[str, str]
Outline = tuple[tuple[int, int], ...]


class Frame(NamedTuple):
    sop_uid: str
    number: int


class Mark(NamedTuple):
    outline: Outline
    cells: Cells


@dataclass
class TrainingExample:
    """Of one frame. A pane that none of this speaks of may show a nodule unmarked, and is left out."""

    nodules: list[Mark] = field(default_factory=list)
    """The one whose labels matter most comes first."""
    mistakes: list[Outline] = field(default_factory=list)
    """Findings that the reader rejected."""
    clear: str | None = None
    """Where no pane shows a nodule, on whose word."""


def reference_of(labellings: Sequence[Labelling]) -> Labelling | None:
    """The first blinded read, unless it missed a nodule that pathology has proved; else the signed review."""
    signed = next((each for each in labellings if not each.blinded), None)
    proved = {label.number for label in signed.nodules if _pathology(label)} if signed else set()
    blinded = sorted((each for each in labellings if each.blinded), key=lambda each: each.at)
    return next((each for each in blinded if proved <= {label.number for label in each.nodules}), signed)


def lessons_of(
    labelling: Labelling, analysed: Collection[str], system: System
) -> dict[Frame, TrainingExample]:
    """`analysed` are the images, among those that the reader had, that show the neck in B-mode."""
    lessons: dict[Frame, TrainingExample] = defaultdict(TrainingExample)
    standing = [label for label in labelling.nodules if label.kind != REJECTED]
    for label in sorted(standing, key=_importance, reverse=True):
        cells = _cells(label, system)
        for view in label.nodule.views:
            source = _source(label, changed=view in label.drawn)
            lessons[_frame(view)].nodules.append(
                Mark(view.detection.outline, cells | {"mask source": source})
            )
    rejected = [label.nodule for label in labelling.nodules if label.kind == REJECTED]
    if standing:
        # Any other frame may show a true nodule that nobody outlined. The reader looked at this one.
        for nodule in rejected:
            lessons[_frame(nodule.key_view)].mistakes.append(nodule.key_view.detection.outline)
        return dict(lessons)
    mistaken = {_frame(view) for nodule in rejected for view in nodule.views}
    others = set(analysed) - {frame.sop_uid for frame in mistaken}
    word = BLINDED if labelling.blinded else ACCEPTED
    return {frame: TrainingExample(clear=CORRECTED) for frame in sorted(mistaken)} | {
        Frame(sop_uid, MIDDLE_FRAME): TrainingExample(clear=word) for sop_uid in sorted(others)
    }


def _frame(view: NoduleView) -> Frame:
    return Frame(view.sop_uid, view.detection.frame)


def _importance(label: Label) -> tuple[bool, int]:
    grade = label.nodule.grade
    is_malignant = _pathology(label).get("pathology") == PathologyResult.MALIGNANT
    return is_malignant, list(grade.probabilities).index(grade.category)


def _source(label: Label, *, changed: bool) -> str:
    if label.kind == BLINDED:
        return BLINDED
    return CORRECTED if changed or label.model is None else ACCEPTED


def _cells(label: Label, system: System) -> Cells:
    """A label that is the model's own answer counts as accepted, even where the reader typed it again."""
    own = _vouched_for(label, system)
    models = _labels(label.model, system) if label.model else {}
    cells = {"nodule": "yes", "nodule source": _source(label, changed=False), **own, **_pathology(label)}
    cells |= {f"{name} source": _source(label, changed=own[name] != models.get(name)) for name in own}
    return cells | ({"grade system": system} if "grade" in own else {})


def _labels(nodule: Nodule, system: System) -> Cells:
    shown = shown_values(nodule.descriptors)
    described = {group: ", ".join(shown[group]) or "none" for group in DESCRIPTORS if group in shown}
    return {"grade": nodule.grade_in(system).category, **described}


def _vouched_for(label: Label, system: System) -> Cells:
    nodule, grade = label.nodule, label.nodule.grade_in(system)
    labels = _labels(nodule, system)
    # A grade counts if it is the one in the report, or follows for certain from the reader's descriptors.
    if system is not nodule.grade.system and not (label.given and len(set(grade.range)) == 1):
        del labels["grade"]
    # "None" must not be said of a kind that nobody looked for.
    if "foci" not in label.given and not (label.model and label.model.descriptors.foci.keys() == set(Focus)):
        labels.pop("foci", None)
    return labels


def _pathology(label: Label) -> Cells:
    """Histology overrules cytology, also where it leaves the question open."""
    results = {each.kind: each.result for each in label.pathology}
    result = results.get(PathologyKind.HISTOLOGY) or results.get(PathologyKind.CYTOLOGY)
    return {"pathology": str(result)} if result in (PathologyResult.BENIGN, PathologyResult.MALIGNANT) else {}
