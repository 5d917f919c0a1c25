"""Loads the lobes, lymph nodes and other structures that were recorded in revisions."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from pipeline.study.result import RecordedStructure
from worker.store.tables import structures

REPLACED, REVIEWED = "replaced", "reviewed"


def load_structures(
    connection: Connection, revision_ids: Collection[int], *, reviewed: bool = False
) -> dict[int, tuple[RecordedStructure, ...]]:
    """Return the structures of each revision that has any, the gland first: as recorded, or as `reviewed`."""
    query = select(*structures.c["revision_id", "document"]).where(
        structures.c.revision_id.in_(revision_ids),
        structures.c.review_state.is_distinct_from(REPLACED if reviewed else REVIEWED),
    )
    found: dict[int, tuple[RecordedStructure, ...]] = {}
    for revision_id, structure in connection.execute(query.order_by(structures.c.place)):
        found[revision_id] = (*found.get(revision_id, ()), structure)
    return found
