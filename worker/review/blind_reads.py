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
from worker.review.blinding import SEEN, blind_obstacle, note_shown
from worker.review.editing import with_own_tracks
from worker.review.regrading import check_possible, described, nodule_of
from worker.review.state import ReviewedStudy
from worker.review.writing import append
from worker.store.edits import BlindedNodule, Descriptors, Edits
from worker.store.tables.review import blinded_grades, blinded_reads


def record_blind_read(
    connection: Connection,
    study: ReviewedStudy,
    action: BlindRead,
    views: Sequence[NoduleView],
    reader: str,
    terms: GradingContext,
) -> None:
    if obstacle := blind_obstacle(connection, study.study_uid, reader):
        raise ReviewError(obstacle)
    numbers = _matches(views, study)
    found = tuple(
        BlindedNodule(nodule_of([], _edits(given, view), terms), given.side, numbers.get(place))
        for place, (given, view) in enumerate(zip(action.nodules, with_own_tracks(views, []), strict=True))
    )
    logged = append(connection, study, action.action, reader, action.model_dump(exclude={"action"}))
    # The reader is about to see the answer. If a page has claimed this row meanwhile, it came first.
    if not note_shown(connection, [study.study_id], reader):
        raise ReviewError(SEEN)
    read = {"id": logged.id, "study_id": study.study_id, "revision_id": study.revision_id, "reader": reader}
    connection.execute(insert(blinded_reads), {**read, "created_at": logged.at, "document": found})
    grades = [
        {
            "read_id": logged.id,
            "place": place,
            "system": system,
            "nodule_number": each.number,
            "category": each.nodule.grade_in(system).category,
            "size_mm": each.nodule.size and each.nodule.size.largest_mm,
        }
        for place, each in enumerate(found, 1)
        for system in System
    ]
    if grades:
        connection.execute(insert(blinded_grades), grades)


def _edits(given: BlindNodule, view: NoduleView) -> Edits:
    sized = Edits(dimensions_mm=(given.size_mm,) if given.size_mm else (), drawn=(view,))
    edits = described(sized, DescriptorProbabilities(), Descriptors.of(given))
    check_possible(edits)
    return edits


def _matches(views: Sequence[NoduleView], study: ReviewedStudy) -> dict[int, int]:
    """By place in `views`, the number of the model's nodule."""
    models = {number: each.model for number, each in study.nodules.items() if each.model}
    return best_pairs(
        (overlap_of([view], _nearest(view, model.views)), number, place)
        for place, view in enumerate(views)
        for number, model in models.items()
    )


def _nearest(view: NoduleView, others: Sequence[NoduleView]) -> list[NoduleView]:
    """The model keeps few frames of a loop, so its nearest stands for the one that the reader chose."""
    frame = view.detection.frame
    in_image = [other.detection for other in others if other.sop_uid == view.sop_uid]
    gap = min((abs(each.frame - frame) for each in in_image), default=0)
    return [
        NoduleView(view.sop_uid, replace(each, frame=frame))
        for each in in_image
        if abs(each.frame - frame) == gap
    ]
