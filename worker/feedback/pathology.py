"""Imports a table of pathology results: all of it in one transaction, or none."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import cast

from sqlalchemy import Connection

from worker.common.chunks import chunks
from worker.common.errors import ReviewError
from worker.feedback.matching import nodule_of, study_of
from worker.feedback.specimens import RowError, Specimen, Specimens
from worker.review.actions import RecordPathology, parse_action
from worker.review.loading import read_studies
from worker.review.pathology import record_pathology
from worker.review.state import ReviewedNodule, ReviewedStudy
from worker.store.database import Database
from worker.store.edits import Pathology, PathologyKind

STUDIES_AT_ONCE = 200


@dataclass
class Imported:
    problems: list[tuple[int, str]]
    """By row."""
    new: list[tuple[str, RecordPathology]] = field(default_factory=list)
    """With their studies' UIDs."""
    known: int = 0
    """Recorded already, or outdated by a later sample."""
    written: bool = False


def import_pathology(
    database: Database,
    specimens: Specimens,
    actor: str,
    *,
    skip_problems: bool = False,
    dry_run: bool = False,
) -> Imported:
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
            by_study[study_of(connection, specimen)].append(specimen)
        except RowError as error:
            imported.problems.append((specimen.row, str(error)))
    # In the order of their ids, which is the order in which everything locks studies.
    for chunk in chunks(sorted(by_study), STUDIES_AT_ONCE):
        for study_id, study in sorted(read_studies(connection, chunk).items()):
            _match_nodules(study, by_study[study_id], imported)


def _match_nodules(study: ReviewedStudy, specimens: Sequence[Specimen], imported: Imported) -> None:
    rivals: dict[tuple[int, PathologyKind], list[Specimen]] = defaultdict(list)
    for specimen in specimens:
        try:
            rivals[nodule_of(study, specimen).number, specimen.pathology.kind].append(specimen)
        except RowError as error:
            imported.problems.append((specimen.row, str(error)))
    for (number, _), rows in rivals.items():
        try:
            action = _news(study.nodules[number], rows)
        except (RowError, ReviewError) as error:
            imported.problems += [(specimen.row, str(error)) for specimen in rows]
            continue
        imported.new += [(study.study_uid, action)] if action else []
        imported.known += len(rows) - bool(action)


def _news(nodule: ReviewedNodule, rows: Sequence[Specimen]) -> RecordPathology | None:
    """A nodule holds one result of each kind: that of its latest sample."""
    results = [specimen.pathology for specimen in rows]
    latest = next((one for one in results if all(_covers(one, other) for other in results)), None)
    if latest is None:
        numbers = " and ".join(str(specimen.row) for specimen in rows)
        raise RowError(f"Rows {numbers} differ on one nodule's {results[0].kind}. Date them, or keep one.")
    recorded = next((each for each in nodule.pathology if each.kind is latest.kind), None)
    if recorded and _covers(recorded, latest):
        return None
    if recorded and not _covers(latest, recorded):
        raise RowError(
            f"Nodule {nodule.number} already has another {latest.kind} result, and this is not dated later. "
            "Correct the row, or the result on the study's page."
        )
    action = parse_action({"action": "record_pathology", "nodule": nodule.number, **asdict(latest)})
    return cast(RecordPathology, action)


def _covers(one: Pathology, other: Pathology) -> bool:
    """It is of a later sample, or says all that the other says."""
    if _is_later(one, other) or _is_later(other, one):
        return _is_later(one, other)
    return one.result is other.result and other.bethesda in (None, one.bethesda)


def _is_later(one: Pathology, other: Pathology) -> bool:
    return bool(one.sampled_on and other.sampled_on and one.sampled_on > other.sampled_on)
