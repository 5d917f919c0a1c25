"""Records a reader's entries about a study as a whole: the gland, lymph nodes, free text and impression."""

from dataclasses import replace
from typing import assert_never

from sqlalchemy import Connection

from pipeline.core.anatomy import Structure
from pipeline.study.nodule import GradingContext
from worker.common.errors import ReviewError
from worker.review import actions
from worker.review.report.structures import ListedStructure, list_structures
from worker.review.revision_context import RevisionContext
from worker.review.signing import hash_findings
from worker.review.state import ReviewedStudy
from worker.review.undo_stack import push_report_step
from worker.review.writing import log_action, write_entries
from worker.store.report_entries import EditedImpression, ReportEntries, StructureEntry

MAX_STRUCTURES = 50


def edit_report(
    connection: Connection,
    study: ReviewedStudy,
    revision: RevisionContext,
    action: actions.ReportEdit,
    reader: str,
) -> None:
    """Record an entry. The caller has locked the study and checked its version."""
    entries = apply_report_edit(study, action, revision.grading)
    if entries == study.entries:
        return  # Saving unchanged text must not undo a signature.
    content = action.model_dump(exclude={"action"}, exclude_unset=True)
    logged = log_action(connection, study, action.action, reader, content)
    push_report_step(connection, study, logged.id, entries)
    write_entries(connection, study, revision, entries, {"version": logged.id, "signature_id": None})


def apply_report_edit(
    study: ReviewedStudy, action: actions.ReportEdit, grading: GradingContext
) -> ReportEntries:
    """Return the study's entries after an action."""
    entries = study.entries
    match action:
        case actions.SetReportText():
            cleared = action.item == "other_findings" and not action.text
            return entries.with_item(action.item, None if cleared else action.text)
        case actions.SetGland():
            return replace(entries, **action.model_dump(exclude={"action"}, exclude_unset=True))
        case actions.SetImpression():
            edited = EditedImpression(action.text, action.replaces, hash_findings(study, grading))
            return replace(entries, impression=edited if action.text else None)
        case actions.ConfirmReport():
            if impression := entries.impression:
                impression = replace(impression, findings_hash=hash_findings(study, grading))
            return replace(entries, impression=impression, images_discarded=None)
        case actions.SetStructure():
            listed = _find(study, action.key) if action.key else _new(entries, action.kind)
            return _with_entry(entries, listed, _described(listed, action))
        case actions.RemoveStructure():
            listed = _find(study, action.key)
            return _with_entry(entries, listed, replace(listed.entry, removed=action.removed))
    assert_never(action)


def _find(study: ReviewedStudy, key: str) -> ListedStructure:
    for listed in list_structures(study.result.structures, study.entries.structures):
        if listed.key == key:
            return listed
    raise ReviewError("The study no longer has that lobe, lymph node or thyroid bed.")


def _new(entries: ReportEntries, kind: Structure) -> ListedStructure:
    for number in range(1, MAX_STRUCTURES + 1):
        if (key := f"added-{number}") not in entries.structures:
            return ListedStructure(key, None, StructureEntry(kind, dimensions_mm=()))
    raise ReviewError(f"At most {MAX_STRUCTURES} structures can be added to a study.")


def _described(listed: ListedStructure, action: actions.SetStructure) -> StructureEntry:
    """Keep only the values that differ from those shown, so that a later measurement can still apply."""
    given = {name: getattr(action, name) for name in action.model_fields_set - {"action", "key", "kind"}}
    if listed.entry.kind is Structure.LOBE and given.keys() - {"dimensions_mm"}:
        raise ReviewError("A lobe has only a size.")
    shown = vars(listed.finding) | {"dimensions_mm": listed.finding.size.mm}
    changes = {name: value for name, value in given.items() if (value or None) != (shown[name] or None)}
    return replace(listed.entry, removed=False, **changes)


def _with_entry(entries: ReportEntries, listed: ListedStructure, entry: StructureEntry) -> ReportEntries:
    if entry == listed.entry and listed.key in entries.structures:
        return entries
    is_blank = entry == listed.entry and entry.dimensions_mm is None
    return entries if is_blank else entries.with_item(listed.key, replace(entry, recorded=listed.recorded))
