"""Replaces an image's file with a newer copy. The image keeps its row, findings, revisions and reviews."""

from typing import Any

from sqlalchemy import Connection, delete, update

from pipeline.core.outcomes import Outcome, Reason
from worker.store.patients import DETAILS
from worker.store.tables import findings, images, jobs

_FILE_COLUMNS = ("digest", "series_uid", "sop_class_uid", "frames", "refused", *DETAILS)


def swap_files(connection: Connection, image: dict[str, Any], copy: dict[str, Any]) -> bool:
    """Exchange the files of an image and of a copy with no row. Return whether the image needs a new job."""
    for name in _FILE_COLUMNS:
        image[name], copy[name] = copy[name], image[name]
    if "id" not in image:
        return False
    values = {name: image[name] for name in _FILE_COLUMNS}
    connection.execute(update(images).where(images.c.id == image["id"]).values(values))
    image |= {"lost": False, "removed": False}
    # The new file may be complete, or its description may name the thyroid.
    may_change = (findings.c.outcome == Outcome.FAILED) | (findings.c.reason == Reason.OTHER_EXAMINATION)
    dropped = connection.execute(
        delete(findings).where(findings.c.image_id == image["id"], may_change)
    ).rowcount
    # A worker may be analysing the old file. Deleting the job discards its findings.
    cancelled = connection.execute(delete(jobs).where(jobs.c.image_id == image["id"])).rowcount
    return bool(cancelled or dropped)
