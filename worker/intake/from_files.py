"""Takes files in: spool first, then SQL, so that no row ever points at a file that is not on disk."""

from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from pipeline.dicom.discover import InputFile
from worker.common.chunks import chunks
from worker.common.processes import IsolatedProcess
from worker.intake.fingerprint import PixelFingerprint, likeness_by
from worker.intake.receipt import Receipt
from worker.intake.recorder import ImageRecorder, IntakeOptions
from worker.intake.spooled_file import RejectedFile, SpooledFile, spool_file
from worker.settings.settings import Settings
from worker.store.database import Database
from worker.store.site_spool import open_site_spool
from worker.store.spool import Spool
from worker.store.studies import close_studies
from worker.store.tables import studies

FILES_PER_COMMIT = 128
STUDIES_PER_COMMIT = 1000
COPIES_AT_ONCE = 8
"""Hashing and syncing release the GIL."""
MIN_OPEN_SECONDS = 60
"""However short the quiet period, a study must not close between two of its commits."""


@dataclass(frozen=True)
class Intake:
    settings: Settings
    database: Database
    terms: IntakeOptions
    min_free_mb: int = 0
    """With less free in the spool, no further file is copied."""

    def ingest(
        self, files: Iterable[InputFile], committed: Callable[[int, Receipt], None] = lambda *_: None
    ) -> Receipt:
        """Take files as complete studies. Analysis can start at each commit; the studies close at the end."""
        spool, receipt = open_site_spool(self.settings, self.database), Receipt()
        spool.prepare()
        spooled = _spooled(spool, files, self.settings.batch_size, self.min_free_mb)
        with closing(spooled) as copied, IsolatedProcess() as sidecar:
            for chunk in copied:
                receipt.rejected += [each for each in chunk if isinstance(each, RejectedFile)]
                if arrivals := [each for each in chunk if isinstance(each, SpooledFile)]:
                    receipt.add(self._admit(arrivals, spool, sidecar))
                committed(len(chunk), receipt)
        self.close(receipt.study_ids.keys() - receipt.routed)
        return receipt

    def close(self, study_ids: Collection[int]) -> None:
        for chunk in chunks(study_ids, STUDIES_PER_COMMIT):
            with self.database.writing() as connection:
                close_studies(connection, studies.c.id.in_(chunk))

    def _admit(self, arrivals: Sequence[SpooledFile], spool: Spool, sidecar: IsolatedProcess) -> Receipt:
        """Nothing is decoded under a lock: a pass that needs pixels is rolled back and run again."""
        spool.settle(arrival.digest for arrival in arrivals)
        known: dict[str, PixelFingerprint] = {}
        wanted: set[str] = set()

        def likeness(digest: str) -> PixelFingerprint:
            if digest not in known:
                wanted.add(digest)
            return known.get(digest, PixelFingerprint(None))

        open_seconds = max(self.settings.quiet_seconds, MIN_OPEN_SECONDS)
        while True:
            with self.database.writing() as connection:
                admission = ImageRecorder(
                    connection, spool, self.terms, likeness, self.settings.blinded_share
                )
                receipt = admission.admit(arrivals, open_seconds)
                if not wanted:
                    return receipt
                connection.rollback()
            while wanted:
                with spool.file(digest := wanted.pop()) as path:
                    known[digest] = likeness_by(sidecar, path)


def _spooled(
    spool: Spool, files: Iterable[InputFile], first: int, min_free_mb: int
) -> Generator[list[SpooledFile | RejectedFile], None, None]:
    """Copies the next chunk while the caller commits this one. Chunks start small, so workers start soon."""
    copiers, remaining = ThreadPoolExecutor(COPIES_AT_ONCE), iter(files)

    def take(file: InputFile) -> SpooledFile | RejectedFile:
        spool.require_room(min_free_mb)
        return spool_file(spool, file)

    def start(count: int) -> list[Future[SpooledFile | RejectedFile]]:
        chunk = islice(remaining, min(count, FILES_PER_COMMIT))
        return [copiers.submit(take, file) for file in chunk]

    try:
        ahead = start(first)
        while copies := ahead:
            ahead = start(2 * len(copies))
            yield [copy.result() for copy in copies]
    finally:
        copiers.shutdown(cancel_futures=True)
