"""Reads nodules' scans over the years, for `thyrad results --history`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date

from sqlalchemy import RowMapping, select

from worker.common.chunks import chunks
from worker.results.reports import STUDIES_PER_PAGE
from worker.store.database import Database
from worker.store.tables import studies
from worker.store.views.over_time import nodule_history


def read_histories(
    database: Database, study_ids: Iterable[int], name: str | None
) -> Iterator[list[RowMapping]]:
    """Yield all scans of each nodule that these studies show, oldest first.

    With `name`, only the nodules that one of these studies calls so.
    """
    done: set[tuple[str, int]] = set()
    for page in chunks(study_ids, STUDIES_PER_PAGE):
        scans = defaultdict(list)
        wanted = []
        for row in _rows_of_patients(database, page):
            first = row["first_study_uid"], row["first_nodule"]
            scans[first].append(row)
            if row["study_id"] in page and name in {None, row["nodule_name"]}:
                wanted.append(first)
        for first in wanted:
            if first not in done:
                done.add(first)
                yield scans[first]


def _rows_of_patients(database: Database, study_ids: list[int]) -> list[RowMapping]:
    theirs = select(studies.c.patient_id).where(studies.c.id.in_(study_ids), studies.c.patient_id != "")
    with database.reading() as connection:
        related = {
            *study_ids,
            *connection.scalars(select(studies.c.id).where(studies.c.patient_id.in_(theirs))),
        }
        rows: list[RowMapping] = []
        for ids in chunks(related, STUDIES_PER_PAGE):
            rows += connection.execute(
                select(nodule_history).where(nodule_history.c.study_id.in_(ids))
            ).mappings()
    return sorted(rows, key=lambda row: (row["study_date"] or date.min, row["study_id"], row["nodule"]))
