"""Records a blinded read, and matches its nodules with the model's."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, insert

from pipeline.core.descriptors import DescriptorProbabilities, System
from pipeline.study.nodule import GradingContext
from pipeline.study.result import NoduleView
from worker.common.errors import ReviewError
from worker.results.numbering import best_pairs, overlap_of
from worker.review.actions import BlindNodule, BlindRead
from worker.review.blinding import ALREADY_SHOWN, blind_read_obstacle, record_shown
from worker.review.editing import with_new_tracks
from worker.review.regrading import check_possible, grade_nodule, with_descriptors
from worker.review.state import ReviewedStudy
from worker.review.writing import log_action
from worker.store.edits import BlindedNodule, Descriptors, Edits
from worker.store.tables.review import blinded_grades, blinded_reads


def record_blind_read(
    connection: Connection,
    study: ReviewedStudy,
    action: BlindRead,
    views: Sequence[NoduleView],
    reader: str,
    grading: GradingContext,
) -> None:
    """Store a blinded read and its grades. `views` are its measured outlines, in the same order."""
    if obstacle := blind_read_obstacle(connection, study.study_uid, reader):
        raise ReviewError(obstacle)
    numbers = _match_model_nodules(views, study)
    found = tuple(
        BlindedNodule(grade_nodule([], _edits(given, view), grading, ()), given.side, numbers.get(index))
        for index, (given, view) in enumerate(zip(action.nodules, with_new_tracks(views, []), strict=True))
    )
    logged = log_action(connection, study, action.action, reader, action.model_dump(exclude={"action"}))
    # The reader is about to see the answer. If a page has claimed this row meanwhile, it came first.
    if not record_shown(connection, [study.study_id], reader):
        raise ReviewError(ALREADY_SHOWN)
    read = {"id": logged.id, "study_id": study.study_id, "revision_id": study.revision_id, "reader": reader}
    connection.execute(insert(blinded_reads), {**read, "created_at": logged.at, "document": found})
    grades = [
        {
            "read_id": logged.id,
            "place": index,
            "system": system,
            "nodule_number": blinded.number,
            "category": blinded.nodule.grade_in(system).category,
            "size_mm": blinded.nodule.size and blinded.nodule.size.largest_mm,
        }
        for index, blinded in enumerate(found, 1)
        for system in System
    ]
    if grades:
        connection.execute(insert(blinded_grades), grades)


def _edits(given: BlindNodule, view: NoduleView) -> Edits:
    sized = Edits(dimensions_mm=(given.size_mm,) if given.size_mm else (), drawn=(view,))
    edits = with_descriptors(sized, DescriptorProbabilities(), Descriptors.of(given))
    check_possible(edits)
    return edits


def _match_model_nodules(views: Sequence[NoduleView], study: ReviewedStudy) -> dict[int, int]:
    """Map each matched index of `views` to the number of the model's nodule."""
    models = {number: reviewed.model for number, reviewed in study.nodules.items() if reviewed.model}
    return best_pairs(
        (overlap_of([view], _in_nearest_frame(view, model.views)), number, index)
        for index, view in enumerate(views)
        for number, model in models.items()
    )


def _in_nearest_frame(view: NoduleView, others: Sequence[NoduleView]) -> list[NoduleView]:
    """Return the model's views from the frame nearest to the reader's: it keeps few frames of a loop."""
    frame = view.detection.frame
    in_image = [other.detection for other in others if other.sop_uid == view.sop_uid]
    gap = min((abs(detection.frame - frame) for detection in in_image), default=0)
    return [
        NoduleView(view.sop_uid, replace(detection, frame=frame))
        for detection in in_image
        if abs(detection.frame - frame) == gap
    ]
