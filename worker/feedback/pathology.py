"""Imports a table of pathology results: all of it in one transaction, or none."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import cast

from sqlalchemy import Connection

from worker.common.chunks import chunks
from worker.common.errors import ReviewError
from worker.feedback.matching import match_nodule, match_study
from worker.feedback.specimens import RowError, Specimen, Specimens
from worker.review.actions import RecordPathology, parse_action
from worker.review.loading import load_studies
from worker.review.pathology import record_pathology
from worker.review.state import ReviewedNodule, ReviewedStudy
from worker.store.database import Database
from worker.store.edits import Pathology, PathologyKind

STUDIES_PER_BATCH = 200


@dataclass
class Imported:
    """The outcome of an import."""

    problems: list[tuple[int, str]]
    """The number of each row that cannot be imported, and why."""
    new: list[tuple[str, RecordPathology]] = field(default_factory=list)
    """The results to record, each with its study's UID."""
    known: int = 0
    """The number of results that are recorded already, or outdated by a later sample."""
    written: bool = False


def import_pathology(
    database: Database,
    specimens: Specimens,
    actor: str,
    *,
    skip_problems: bool = False,
    dry_run: bool = False,
) -> Imported:
    """Match specimens to nodules and record them. Any problem prevents all writes, unless `skip_problems`."""
    imported = Imported(list(specimens.problems))
    with database.reading() if dry_run else database.writing() as connection:
        _match(connection, specimens.found, imported)
        if not dry_run and (skip_problems or not imported.problems):
            for study_uid, action in imported.new:
                record_pathology(connection, study_uid, action, actor)
            imported.written = True
    imported.problems = sorted(set(imported.problems))
    return imported


def _match(connection: Connection, specimens: Sequence[Specimen], imported: Imported) -> None:
    by_study: dict[int, list[Specimen]] = defaultdict(list)
    for specimen in specimens:
        try:
            by_study[match_study(connection, specimen)].append(specimen)
        except RowError as error:
            imported.problems.append((specimen.row, str(error)))
    # In the order of their ids, which is the order in which everything locks studies.
    for chunk in chunks(sorted(by_study), STUDIES_PER_BATCH):
        for study_id, study in sorted(load_studies(connection, chunk).items()):
            _match_nodules(study, by_study[study_id], imported)


def _match_nodules(study: ReviewedStudy, specimens: Sequence[Specimen], imported: Imported) -> None:
    by_nodule: dict[tuple[int, PathologyKind], list[Specimen]] = defaultdict(list)
    for specimen in specimens:
        try:
            by_nodule[match_nodule(study, specimen).number, specimen.pathology.kind].append(specimen)
        except RowError as error:
            imported.problems.append((specimen.row, str(error)))
    for (number, _), rows in by_nodule.items():
        try:
            action = _action_to_record(study.nodules[number], rows)
        except (RowError, ReviewError) as error:
            imported.problems += [(specimen.row, str(error)) for specimen in rows]
            continue
        imported.new += [(study.study_uid, action)] if action else []
        imported.known += len(rows) - bool(action)


def _action_to_record(nodule: ReviewedNodule, rows: Sequence[Specimen]) -> RecordPathology | None:
    """Return the action that records the latest sample, or None. A nodule keeps one result per kind."""
    results = [specimen.pathology for specimen in rows]
    latest = next((one for one in results if all(_supersedes(one, other) for other in results)), None)
    if latest is None:
        numbers = " and ".join(str(specimen.row) for specimen in rows)
        raise RowError(f"Rows {numbers} differ on one nodule's {results[0].kind}. Date them, or keep one.")
    recorded = next((result for result in nodule.pathology if result.kind is latest.kind), None)
    if recorded and _supersedes(recorded, latest):
        return None
    if recorded and not _supersedes(latest, recorded):
        raise RowError(
            f"{nodule.title} already has another {latest.kind} result, and this is not dated later. "
            "Correct the row, or the result on the study's page."
        )
    action = parse_action({"action": "record_pathology", "nodule": nodule.number, **asdict(latest)})
    return cast(RecordPathology, action)


def _supersedes(one: Pathology, other: Pathology) -> bool:
    """Whether `one` is from a later sample, or says all that `other` says."""
    if _is_later(one, other) or _is_later(other, one):
        return _is_later(one, other)
    return one.result is other.result and other.bethesda in (None, one.bethesda)


def _is_later(one: Pathology, other: Pathology) -> bool:
    return bool(one.sampled_on and other.sampled_on and one.sampled_on > other.sampled_on)
