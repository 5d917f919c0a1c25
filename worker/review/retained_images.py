"""Lists the images that a review depends on, which retention must keep."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import Connection, select

from worker.store.tables import revisions
from worker.store.tables.review import blinded_reads, readings


def reviewed_sop_uids(connection: Connection, study_ids: Collection[int]) -> dict[int, set[str]]:
    """Return, by study, the key images of all reviewed nodules and every image that was drawn on."""
    kept: dict[int, set[str]] = defaultdict(set)
    query = select(revisions.c.study_id, *readings.c["key_sop_uid", "edits"]).join_from(readings, revisions)
    for study_id, key, edits in connection.execute(query.where(revisions.c.study_id.in_(study_ids))):
        kept[study_id] |= {key, *(view.sop_uid for view in edits.drawn)} - {""}
    reads = select(*blinded_reads.c["study_id", "document"]).where(blinded_reads.c.study_id.in_(study_ids))
    for study_id, nodules in connection.execute(reads):
        kept[study_id] |= {view.sop_uid for blinded in nodules for view in blinded.nodule.views}
    return kept
