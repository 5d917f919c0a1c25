"""Records one action of a reader, provided that the study is still as the reader saw it."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, insert, select

from pipeline.core.descriptors import System
from pipeline.study.result import NoduleView
from worker.common.errors import ProcessDiedError, ReviewError
from worker.common.processes import IsolatedProcess
from worker.review import actions
from worker.review.blind_reads import record_blind_read
from worker.review.blinding import record_shown
from worker.review.editing import Editor
from worker.review.loading import has_study_uid, load_study, lock_study
from worker.review.pathology import record_pathology
from worker.review.priors import load_prior
from worker.review.report_editing import edit_report
from worker.review.revision_context import RevisionContext, revision_has_image
from worker.review.selection import remove_biopsy_limit
from worker.review.signing import sign
from worker.review.staleness import check_version, shown_revision
from worker.review.state import ReviewedNodule, ReviewedStudy, ShownVersion
from worker.review.undo_stack import push_step
from worker.review.undoing import undo_or_redo
from worker.review.writing import log_action, rank_nodules, result_of, write_state
from worker.settings.report import ReportSettings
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
    shown: ShownVersion,
    process: IsolatedProcess | None = None,
    system: System | None = None,
    request_id: str | None = None,
    settings: ReportSettings | None = None,
) -> ReviewedStudy:
    """Record all of the action or nothing, and only once for each `request_id`.

    `system` is the site's TI-RADS system, for the first nodule of a study that had none. Outlines are
    measured in `process`, if it is given.
    """
    with database.reading() as connection:
        outlines = () if _is_repeat(connection, study_uid, request_id) else _outlines(action)
    # Decoding is slow and may crash, so it comes before the lock.
    views = _measure_outlines(database, spool, study_uid, shown, outlines, process)
    with database.writing() as connection:
        study = lock_study(connection, study_uid)
        if _is_repeat(connection, study_uid, request_id):
            return study
        _record(connection, study, action, views, reader, shown, system, settings or ReportSettings())
        if request_id:
            connection.execute(
                insert(review_requests), {"study_id": study.study_id, "request_id": request_id}
            )
        study = load_study(connection, study_uid)
        record_shown(connection, [study.study_id], reader)
    return study


def _is_repeat(connection: Connection, study_uid: str, request_id: str | None) -> bool:
    query = select(review_requests.c.study_id).join_from(review_requests, studies)
    asked = query.where(has_study_uid(study_uid), review_requests.c.request_id == request_id)
    return request_id is not None and connection.scalar(asked) is not None


def _record(
    connection: Connection,
    study: ReviewedStudy,
    action: actions.Action,
    views: Sequence[NoduleView],
    reader: str,
    shown: ShownVersion,
    system: System | None,
    settings: ReportSettings,
) -> None:
    if isinstance(action, actions.RecordPathology | actions.RetractPathology):
        record_pathology(connection, study.study_uid, action, reader, undoable=True)
        return
    revision = RevisionContext.load(connection, shown_revision(study, shown), study.nodules.values(), system)
    match action:
        case actions.BlindRead():
            record_blind_read(connection, study, action, views, reader, revision.grading)
        case actions.Sign():
            check_version(connection, study, shown, own=None)
            sign(connection, study, revision, action, reader, settings)
        case actions.Undo() | actions.Redo():
            check_version(connection, study, shown, own=None)
            undo_or_redo(connection, study, revision, reader, redo=isinstance(action, actions.Redo))
        case _:
            check_version(connection, study, shown, own=reader)
            if isinstance(action, actions.ReportEdit):
                edit_report(connection, study, revision, action, reader)
            else:
                _edit(connection, study, revision, action, views, reader)
    summarise(connection, [study.study_id])


def _edit(
    connection: Connection,
    study: ReviewedStudy,
    revision: RevisionContext,
    action: actions.Edit,
    views: Sequence[NoduleView],
    reader: str,
) -> None:
    prior = None
    if isinstance(action, actions.LinkPrior):
        prior = load_prior(connection, study, action.study_uid, action.prior_nodule)
        record_shown(connection, [load_study(connection, action.study_uid).study_id], reader)
    before = remove_biopsy_limit(study.nodules, revision.grading)
    editor = Editor(before, revision.grading, revision.next_number)
    changed = editor.edit(action, drawn=views[0] if views else None, prior=prior)
    unchanged = all(_same_review(before.get(reviewed.number), reviewed) for reviewed in changed)
    if not changed or (unchanged and study.stage is ReviewStage.SIGNED):
        return  # An accidental key press must not undo a signature.
    # The log cannot be changed, so it must not name a prior study: that may be purged as another patient's.
    content = action.model_dump(exclude={"action", "nodule", "study_uid"}, exclude_none=True)
    number = None if isinstance(action, actions.RejectAll) else action.nodule or changed[0].number
    logged = log_action(connection, study, action.action, reader, content, number)
    stamped = {
        reviewed.number: replace(reviewed, reviewer=reader, reviewed_at=logged.at) for reviewed in changed
    }
    push_step(connection, study, logged.id, before, stamped.values())
    nodules = rank_nodules((before | stamped).values())
    versions = {"version": logged.id, "signature_id": None}
    write_state(connection, revision.revision_id, nodules, result_of(revision, nodules), versions)


def _same_review(before: ReviewedNodule | None, after: ReviewedNodule) -> bool:
    """Whether an edit changed nothing. Grades do not count: an earlier release derived fewer fields."""
    if before is None or before.nodule.views != after.nodule.views:
        return False
    return before == replace(after, nodule=before.nodule)


def _outlines(action: actions.Action) -> Sequence[actions.Outline]:
    if isinstance(action, actions.BlindRead):
        return action.nodules
    return [action] if isinstance(action, actions.Draw) else []


def _measure_outlines(
    database: Database,
    spool: Spool,
    study_uid: str,
    shown: ShownVersion,
    outlines: Sequence[actions.Outline],
    process: IsolatedProcess | None,
) -> list[NoduleView]:
    if not outlines:
        return []
    # Deferred, because OpenCV and the decoders are slow to import.
    from worker.review.measuring import DrawnOutline, measure, measure_with_timeout  # noqa: PLC0415

    with database.reading() as connection:
        revision_id = shown_revision(load_study(connection, study_uid), shown)
        query = select(images.c.sop_uid, images.c.digest).join_from(revisions, images, revision_has_image())
        digests = {
            row.sop_uid: row.digest for row in connection.execute(query.where(revisions.c.id == revision_id))
        }
    views = []
    for outline in outlines:
        if outline.sop_uid not in digests:
            raise ReviewError("That image is no part of this revision of the study.")
        with spool.file(digests[outline.sop_uid]) as file:
            drawn = DrawnOutline(file, outline.frame, outline.outline)
            try:
                detection = process.call(measure_with_timeout, drawn) if process else measure(drawn)
            except ProcessDiedError:
                raise ReviewError("No outline can be drawn on that image: it cannot be decoded.") from None
        views.append(NoduleView(outline.sop_uid, detection))
    return views
