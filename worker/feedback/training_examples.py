"""Turns a reviewed study into training examples: frames with reliable outlines and labels."""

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


class FrameKey(NamedTuple):
    """Identifies a frame. Numbers start at 1; `MIDDLE_FRAME` means the middle of the image's frames."""

    sop_uid: str
    number: int


class Annotation(NamedTuple):
    """A nodule's outline, and its cells in the manifest."""

    outline: Outline
    cells: Cells


@dataclass
class TrainingExample:
    """The labels of one frame. A pane with no label may show an unmarked nodule, so it is left out."""

    nodules: list[Annotation] = field(default_factory=list)
    """The one whose labels matter most comes first."""
    false_positives: list[Outline] = field(default_factory=list)
    """Findings that the reader rejected."""
    negative_source: str | None = None
    """If no pane shows a nodule, the source of that label."""


def reference_of(labellings: Sequence[Labelling]) -> Labelling | None:
    """Choose the labels to train on.

    The first blinded read, unless it missed a nodule that pathology has proved; else the signed review.
    """
    signed = next((labelling for labelling in labellings if not labelling.blinded), None)
    proved = {label.number for label in signed.nodules if _pathology(label)} if signed else set()
    blinded = sorted(
        (labelling for labelling in labellings if labelling.blinded), key=lambda labelling: labelling.at
    )
    return next(
        (labelling for labelling in blinded if proved <= {label.number for label in labelling.nodules}),
        signed,
    )


def examples_of(
    labelling: Labelling, analysed: Collection[str], system: System
) -> dict[FrameKey, TrainingExample]:
    """Return the examples by frame. `analysed` are the reader's images that show the neck in B-mode."""
    examples: dict[FrameKey, TrainingExample] = defaultdict(TrainingExample)
    active = [label for label in labelling.nodules if label.kind != REJECTED]
    for label in sorted(active, key=_importance, reverse=True):
        cells = _cells(label, system)
        for view in label.nodule.views:
            source = _source(label, changed=view in label.drawn)
            examples[_frame(view)].nodules.append(
                Annotation(view.detection.outline, cells | {"mask source": source})
            )
    rejected = [label.nodule for label in labelling.nodules if label.kind == REJECTED]
    if active:
        # Any other frame may show a true nodule that nobody outlined. The reader looked at this one.
        for key in filter(None, (nodule.key_view for nodule in rejected)):
            examples[_frame(key)].false_positives.append(key.detection.outline)
        # An outline through calipers is no segmentation, and a mask without that nodule would be wrong too.
        rough = {
            _frame(view) for label in active for view in label.nodule.views if view.detection.from_calipers
        }
        return {frame: example for frame, example in examples.items() if frame not in rough}
    mistaken = {_frame(view) for nodule in rejected for view in nodule.views}
    others = set(analysed) - {frame.sop_uid for frame in mistaken}
    source = BLINDED if labelling.blinded else ACCEPTED
    return {frame: TrainingExample(negative_source=CORRECTED) for frame in sorted(mistaken)} | {
        FrameKey(sop_uid, MIDDLE_FRAME): TrainingExample(negative_source=source) for sop_uid in sorted(others)
    }


def _frame(view: NoduleView) -> FrameKey:
    return FrameKey(view.sop_uid, view.detection.frame)


def _importance(label: Label) -> tuple[bool, int]:
    grade = label.nodule.grade
    is_malignant = _pathology(label).get("pathology") == PathologyResult.MALIGNANT
    return is_malignant, list(grade.probabilities).index(grade.category)


def _source(label: Label, *, changed: bool) -> str:
    if label.kind == BLINDED:
        return BLINDED
    return CORRECTED if changed or label.model is None else ACCEPTED


def _cells(label: Label, system: System) -> Cells:
    """Return a nodule's cells in the manifest.

    A label that is the model's own answer counts as accepted, even where the reader typed it again.
    """
    own = _confirmed_labels(label, system)
    models = _labels(label.model, system) if label.model else {}
    cells = {"nodule": "yes", "nodule source": _source(label, changed=False), **own, **_pathology(label)}
    cells |= {f"{name} source": _source(label, changed=own[name] != models.get(name)) for name in own}
    return cells | ({"grade system": system} if "grade" in own else {})


def _labels(nodule: Nodule, system: System) -> Cells:
    shown = shown_values(nodule.descriptors)
    described = {group: ", ".join(shown[group]) or "none" for group in DESCRIPTORS if group in shown}
    return {"grade": nodule.grade_in(system).category, **described}


def _confirmed_labels(label: Label, system: System) -> Cells:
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
    """Return the pathology cell. Histology overrules cytology, even if it is inconclusive."""
    results = {sample.kind: sample.result for sample in label.pathology}
    result = results.get(PathologyKind.HISTOLOGY) or results.get(PathologyKind.CYTOLOGY)
    return {"pathology": str(result)} if result in (PathologyResult.BENIGN, PathologyResult.MALIGNANT) else {}
