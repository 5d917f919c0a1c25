"""Takes files in: spool first, then SQL, so that no row ever points at a file that is not on disk."""

from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from pipeline.reading.discover import InputFile
from worker.chunks import chunks
from worker.intake.admission import Admission, Receipt, Terms
from worker.intake.arrival import Arrival, Stray, spool_file
from worker.intake.likeness import Likeness, likeness_by
from worker.isolation import Sidecar
from worker.settings import Settings
from worker.spool import Spool
from worker.store.database import Database
from worker.store.studies import close_studies
from worker.store.tables import studies

FILES_A_COMMIT = 128
STUDIES_A_COMMIT = 1000
COPIES_AT_ONCE = 8
"""Hashing and syncing release the GIL."""


@dataclass(frozen=True)
class Intake:
    settings: Settings
    database: Database
    terms: Terms

    def take_studies(
        self, files: Iterable[InputFile], committed: Callable[[int, Receipt], None] = lambda *_: None
    ) -> Receipt:
        """Take files as complete studies. Analysis can start at each commit; the studies close at the end."""
        spool, receipt = Spool(self.settings.spool), Receipt()
        spool.prepare()
        with ThreadPoolExecutor(COPIES_AT_ONCE) as copiers, Sidecar() as sidecar:
            for chunk in chunks(files, FILES_A_COMMIT):
                spooled = list(copiers.map(partial(spool_file, spool), chunk))
                receipt.strays += [each for each in spooled if isinstance(each, Stray)]
                if arrivals := [each for each in spooled if isinstance(each, Arrival)]:
                    receipt.add(self._admit(arrivals, spool, sidecar))
                committed(len(chunk), receipt)
        self.close(receipt.study_ids)
        return receipt

    def close(self, study_ids: Collection[int]) -> None:
        for chunk in chunks(study_ids, STUDIES_A_COMMIT):
            with self.database.writing() as connection:
                close_studies(connection, studies.c.id.in_(chunk))

    def _admit(self, arrivals: Sequence[Arrival], spool: Spool, sidecar: Sidecar) -> Receipt:
        """Nothing is decoded under a lock: a pass that needs pixels is rolled back and run again."""
        spool.settle(arrival.digest for arrival in arrivals)
        known: dict[str, Likeness] = {}
        wanted: set[str] = set()

        def likeness(digest: str) -> Likeness:
            if digest not in known:
                wanted.add(digest)
            return known.get(digest, Likeness(None))

        while True:
            with self.database.writing() as connection:
                receipt = Admission(connection, self.terms, likeness).admit(
                    arrivals, self.settings.quiet_seconds
                )
                if not wanted:
                    return receipt
                connection.rollback()
            while wanted:
                digest = wanted.pop()
                known[digest] = likeness_by(sidecar, spool.path(digest))
