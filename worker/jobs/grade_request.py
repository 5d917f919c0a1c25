"""The studies that one `thyrad grade` waits for."""

from collections.abc import Collection

from sqlalchemy import func, select, update

from pipeline.core.descriptors import System
from worker.common.chunks import chunks
from worker.common.worker_info import Worker
from worker.intake.recorder import routed_among
from worker.store.columns import Now
from worker.store.database import Database
from worker.store.studies import lock_studies, move_to_bundle
from worker.store.tables import jobs, studies
from worker.store.worker_registry import heartbeat

STUDIES_PER_QUERY = 1000


class GradeRequest:
    def __init__(self, database: Database, study_ids: Collection[int]) -> None:
        self._database = database
        self._unfinished = list(study_ids)

    @property
    def finished(self) -> bool:
        return not self._unfinished

    def submit(self, worker: Worker, system: System | None) -> int:
        """Ask for results with this worker's bundle and this system. Return how many studies were left alone.

        A study that was graded with another bundle or system gets a new revision, unless its results go to a
        PACS, which would be sent that revision.
        """
        bundle_id, left_alone = worker.model.bundle_id, 0
        with self._database.writing() as connection:
            heartbeat(connection, worker)
        for chunk in chunks(self._unfinished, STUDIES_PER_QUERY):
            with self._database.writing() as connection:
                named = lock_studies(connection, studies.c.id.in_(chunk))
                routed = routed_among(connection, named)
                locked = [study for study in named if study["id"] not in routed]
                left_alone += len(routed)
                if moved := [study["id"] for study in locked if study["bundle_id"] not in {None, bundle_id}]:
                    move_to_bundle(connection, moved, bundle_id)
                if changed := [study["id"] for study in locked if study["system"] != system]:
                    values = {"system": system, "due_at": func.coalesce(studies.c.due_at, Now())}
                    connection.execute(update(studies).where(studies.c.id.in_(changed)).values(values))
        return left_alone

    def images_left(self) -> int:
        """Return how many images still wait for findings, and update `finished`."""
        unfinished, left = [], 0
        waiting = select(func.count()).where(jobs.c.study_id == studies.c.id).scalar_subquery()
        with self._database.reading() as connection:
            for chunk in chunks(self._unfinished, STUDIES_PER_QUERY):
                query = select(studies.c.id, waiting).where(
                    studies.c.id.in_(chunk), studies.c.due_at.is_not(None)
                )
                for study_id, images in connection.execute(query):
                    unfinished.append(study_id)
                    left += images
        self._unfinished = unfinished
        return left
