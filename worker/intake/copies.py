"""Gives an image a newer copy of its file. The row stays, and so do its findings, revisions and reviews."""

from typing import Any

from sqlalchemy import Connection, delete, update

from pipeline.core.outcomes import Outcome, Reason
from worker.store.patients import DETAILS
from worker.store.tables import findings, images, jobs

_OF_THE_FILE = ("digest", "series_uid", "sop_class_uid", "frames", "refused", *DETAILS)


def swap_files(connection: Connection, image: dict[str, Any], copy: dict[str, Any]) -> bool:
    """Exchange the files of an image and of a copy that has no row. Return whether it needs a new job."""
    for name in _OF_THE_FILE:
        image[name], copy[name] = copy[name], image[name]
    if "id" not in image:
        return False
    values = {name: image[name] for name in _OF_THE_FILE}
    connection.execute(update(images).where(images.c.id == image["id"]).values(values))
    image |= {"lost": False, "removed": False}
    # The new file may be whole, or may name the thyroid.
    doubtful = (findings.c.outcome == Outcome.FAILED) | (findings.c.reason == Reason.OTHER_EXAMINATION)
    dropped = connection.execute(
        delete(findings).where(findings.c.image_id == image["id"], doubtful)
    ).rowcount
    # A worker may have the old file in hand, and deleting the job discards what it finds.
    return bool(connection.execute(delete(jobs).where(jobs.c.image_id == image["id"])).rowcount or dropped)
