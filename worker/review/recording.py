"""Records one action of a reader's, against the state that the reader was shown."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, insert, select

from pipeline.core.descriptors import System
from pipeline.study.result import NoduleView
from worker.common.errors import ProcessDiedError, ReviewError
from worker.common.processes import IsolatedProcess
from worker.review import actions
from worker.review.blind_reads import record_blind_read
from worker.review.blinding import note_shown
from worker.review.editing import Editor
from worker.review.loading import lock_study, named, read_study
from worker.review.pathology import record_pathology
from worker.review.priors import read_prior
from worker.review.revision_context import RevisionContext, shows_image
from worker.review.selection import without_limit
from worker.review.signing import sign
from worker.review.staleness import check_version, shown_revision
from worker.review.state import ReviewedStudy, Shown
from worker.review.steps import push_step
from worker.review.undoing import take_step
from worker.review.writing import append, arranged, result_of, write_state
from worker.store.database import Database
from worker.store.spool import Spool
from worker.store.states import ReviewStage
from worker.store.summaries import summarise
from worker.store.tables import images, revisions, studies
from worker.store.tables.review import review_requests


def record(
    database: Database,
    spool: Spool,
    study_uid: str,
    action: actions.Action,
    *,
    reader: str,
    shown: Shown,
    sidecar: IsolatedProcess | None = None,
    system: System | None = None,
    request_id: str | None = None,
) -> ReviewedStudy:
    """Record all of the action or nothing, and only once for each `request_id`.

    `system` is the site's, for a first nodule in a study that had none.
    """
    with database.reading() as connection:
        outlines = () if _is_repeat(connection, study_uid, request_id) else _outlines(action)
    # Decoding is slow and may crash, so it comes before the lock.
    views = _measured(database, spool, study_uid, shown, outlines, sidecar)
    with database.writing() as connection:
        study = lock_study(connection, study_uid)
        if _is_repeat(connection, study_uid, request_id):
            return study
        _record(connection, study, action, views, reader, shown, system)
        if request_id:
            connection.execute(
                insert(review_requests), {"study_id": study.study_id, "request_id": request_id}
            )
        study = read_study(connection, study_uid)
        note_shown(connection, [study.study_id], reader)
    return study


def _is_repeat(connection: Connection, study_uid: str, request_id: str | None) -> bool:
    query = select(review_requests.c.study_id).join_from(review_requests, studies)
    asked = query.where(named(study_uid), review_requests.c.request_id == request_id)
    return request_id is not None and connection.scalar(asked) is not None


def _record(
    connection: Connection,
    study: ReviewedStudy,
    action: actions.Action,
    views: Sequence[NoduleView],
    reader: str,
    shown: Shown,
    system: System | None,
) -> None:
    if isinstance(action, actions.RecordPathology | actions.RetractPathology):
        record_pathology(connection, study.study_uid, action, reader, undoable=True)
        return
    basis = RevisionContext.read(connection, shown_revision(study, shown), study.nodules.values(), system)
    match action:
        case actions.BlindRead():
            record_blind_read(connection, study, action, views, reader, basis.terms)
        case actions.Sign():
            check_version(connection, study, shown, own=None)
            sign(connection, study, basis, action, reader)
        case actions.Undo() | actions.Redo():
            check_version(connection, study, shown, own=None)
            take_step(connection, study, basis, reader, redo=isinstance(action, actions.Redo))
        case _:
            check_version(connection, study, shown, own=reader)
            _edit(connection, study, basis, action, views, reader)
    summarise(connection, [study.study_id])


def _edit(
    connection: Connection,
    study: ReviewedStudy,
    basis: RevisionContext,
    action: actions.Edit,
    views: Sequence[NoduleView],
    reader: str,
) -> None:
    prior = None
    if isinstance(action, actions.LinkPrior):
        prior = read_prior(connection, study, action.study_uid, action.prior_nodule)
        note_shown(connection, [read_study(connection, action.study_uid).study_id], reader)
    before = without_limit(study.nodules, basis.terms)
    editor = Editor(before, basis.terms, basis.next_number)
    changed = editor.edit(action, drawn=views[0] if views else None, prior=prior)
    unchanged = all(before.get(each.number) == each for each in changed)
    if not changed or (unchanged and study.stage is ReviewStage.SIGNED):
        return  # A stray key must not undo a signature.
    content = action.model_dump(exclude={"action", "nodule"}, exclude_none=True)
    number = None if isinstance(action, actions.RejectAll) else action.nodule or changed[0].number
    logged = append(connection, study, action.action, reader, content, number)
    stamped = {each.number: replace(each, reviewer=reader, reviewed_at=logged.at) for each in changed}
    push_step(connection, study, logged.id, before, stamped.values())
    nodules = arranged((before | stamped).values())
    marks = {"version": logged.id, "signature_id": None}
    write_state(connection, basis.revision_id, nodules, result_of(basis, nodules), marks)


def _outlines(action: actions.Action) -> Sequence[actions.Outline]:
    if isinstance(action, actions.BlindRead):
        return action.nodules
    return [action] if isinstance(action, actions.Draw) else []


def _measured(
    database: Database,
    spool: Spool,
    study_uid: str,
    shown: Shown,
    outlines: Sequence[actions.Outline],
    sidecar: IsolatedProcess | None,
) -> list[NoduleView]:
    if not outlines:
        return []
    from worker.review.measuring import Tracing, measure, measure_in_time

    with database.reading() as connection:
        revision_id = shown_revision(read_study(connection, study_uid), shown)
        query = select(images.c.sop_uid, images.c.digest).join_from(revisions, images, shows_image())
        digests = {
            row.sop_uid: row.digest for row in connection.execute(query.where(revisions.c.id == revision_id))
        }
    views = []
    for each in outlines:
        if each.sop_uid not in digests:
            raise ReviewError("That image is no part of this revision of the study.")
        with spool.file(digests[each.sop_uid]) as file:
            tracing = Tracing(file, each.frame, each.outline)
            try:
                detection = sidecar.call(measure_in_time, tracing) if sidecar else measure(tracing)
            except ProcessDiedError:
                raise ReviewError("No outline can be drawn on that image: it cannot be decoded.") from None
        views.append(NoduleView(each.sop_uid, detection))
    return views
