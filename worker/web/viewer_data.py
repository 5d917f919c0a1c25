"""The data for the image viewer: a study's identity, images and outlines."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from pipeline.dicom.content_tree import SR_CLASSES
from pipeline.study.result import Nodule, NoduleView
from worker.common.errors import UnknownStudyError
from worker.review.labels import Labelling
from worker.review.state import ReviewedStudy
from worker.store.edits import Decision
from worker.store.states import ImageState
from worker.store.tables import images, revision_images, revisions, studies
from worker.web.wording import shade

CROP_MARGIN = 1.5
IDENTITY = (
    *studies.c["id", "study_uid", "accession", "study_date", "description", "received_at"],
    *studies.c["patient_name", "patient_id", "patient_issuer", "age_years"],
)


class ViewerImage(NamedTuple):
    """An image that can be shown. It holds no result of the model."""

    sop_uid: str
    digest: str
    frames: int


def identity_of(connection: Connection, study_id: int, study_uid: str | None = None) -> Row[Any]:
    """Load a study's identifying columns, or raise `UnknownStudyError`.

    A form also sends the UID that it showed, since SQLite reuses the id of a purged study.
    """
    row = connection.execute(select(*IDENTITY).where(studies.c.id == study_id)).first()
    if row is None or study_uid not in {None, row.study_uid}:
        raise UnknownStudyError("There is no such study.")
    return row


def viewer_images(connection: Connection, study_id: int) -> list[ViewerImage]:
    accepted = images.c.study_id == study_id, images.c.state == ImageState.ACCEPTED
    query = select(*images.c[ViewerImage._fields]).where(*accepted).order_by(images.c.id)
    query = query.where(images.c.sop_class_uid.not_in(sorted(map(str, SR_CLASSES))))
    return [ViewerImage(*row) for row in connection.execute(query)]


def late_images(connection: Connection, study: ReviewedStudy) -> set[str]:
    """Return the SOP UIDs of the images that came after the last signature, or else the first result."""
    number = study.signature.revision if study.signature else 1
    listed = select(revision_images.c.image_id).join_from(revision_images, revisions)
    listed = listed.where(revisions.c.study_id == study.study_id, revisions.c.number == number)
    query = select(images.c.sop_uid).where(
        images.c.study_id == study.study_id, images.c.state == ImageState.ACCEPTED, images.c.id.not_in(listed)
    )
    return set(connection.scalars(query.where(listed.exists())))


def outlines_of(study: ReviewedStudy) -> Iterator[Mapping[str, Any]]:
    """Yield the outlines to draw for a study's nodules, each with its CSS class."""
    for number, reviewed in study.nodules.items():
        if reviewed.merged_into is not None:
            continue
        grade = reviewed.nodule.grade
        level = "" if reviewed.undescribed else f"shade-{shade(grade.category, grade.system)}"
        unlisted = "possible" if reviewed.decision is Decision.POSSIBLE else "rejected"
        style = level if reviewed.is_active else unlisted
        for view in reviewed.nodule.views:
            yield _outline(number, reviewed.name, view, style) | {"key": view == reviewed.nodule.key_view}
        for view in reviewed.edits.replaced:
            yield _outline(number, reviewed.name, view, "replaced")


def blinded_outlines(reads: Sequence[Labelling]) -> Iterator[Mapping[str, Any]]:
    for read in reads:
        for label in read.nodules:
            yield from (_outline("B", "B", view, "blind-read") for view in label.nodule.views)


def _outline(number: int | str, name: str, view: NoduleView, style: str) -> dict[str, Any]:
    sop_uid, detection = view
    return {
        "nodule": number,
        "name": name,
        "sop_uid": sop_uid,
        "frame": detection.frame,
        "outline": detection.outline,
        "style": style,
    }


def tracks_of(nodule: Nodule) -> list[NoduleView]:
    """Return the best view from each image, or each part of a loop, in which the nodule was seen."""
    ordered = sorted(nodule.views, key=lambda view: (view == nodule.key_view, view.detection.confidence))
    best = {(view.sop_uid, view.detection.track): view for view in ordered}
    return list(reversed(best.values()))


def crop_of(outline: Sequence[tuple[int, int]]) -> str:
    """Return a square around the outline, as an SVG viewBox."""
    xs, ys = zip(*outline, strict=True)
    side = CROP_MARGIN * max(max(xs) - min(xs), max(ys) - min(ys), 1)
    return f"{(min(xs) + max(xs) - side) / 2} {(min(ys) + max(ys) - side) / 2} {side} {side}"
