"""Intake of files from a disk, for `thyrad grade` and `thyrad enqueue`.

A file is spooled before it is recorded, so that no row ever points at a file that is not on disk.
"""

from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from pipeline.annotations.vocabulary import load_vocabulary
from pipeline.dicom.discover import InputFile
from worker.common.chunks import chunks
from worker.common.processes import IsolatedProcess
from worker.intake.fingerprint import PixelFingerprint, fingerprint_in
from worker.intake.receipt import Receipt
from worker.intake.recorder import ImageRecorder, IntakeOptions
from worker.intake.spooled_file import RejectedFile, SpooledFile, spool_file
from worker.settings import Settings
from worker.store.database import Database
from worker.store.site_spool import open_site_spool
from worker.store.spool import Spool
from worker.store.studies import close_studies
from worker.store.tables import studies

FILES_PER_COMMIT = 128
STUDIES_PER_COMMIT = 1000
COPY_THREADS = 8
"""Hashing and syncing release the GIL."""
MIN_OPEN_SECONDS = 60
"""However short the quiet period, a study must not close between two of its commits."""


@dataclass(frozen=True)
class FileIntake:
    """Spools, records and queues files from a disk."""

    settings: Settings
    database: Database
    options: IntakeOptions
    min_free_mb: int = 0
    """Copying stops if the spool has less free space than this."""

    def ingest(
        self, files: Iterable[InputFile], committed: Callable[[int, Receipt], None] = lambda *_: None
    ) -> Receipt:
        """Take in files as complete studies. Analysis can start at each commit; the studies close at the end.

        After each chunk, `committed` is called with the chunk's size and the receipt so far.
        """
        spool, receipt = open_site_spool(self.settings, self.database), Receipt()
        spool.prepare()
        copying = _spool_in_chunks(spool, files, self.settings, self.min_free_mb)
        with closing(copying) as copied, IsolatedProcess() as decoder:
            for chunk in copied:
                receipt.rejected += [file for file in chunk if isinstance(file, RejectedFile)]
                if to_record := [file for file in chunk if isinstance(file, SpooledFile)]:
                    receipt.add(self._record(to_record, spool, decoder))
                committed(len(chunk), receipt)
        self.close(receipt.study_ids.keys() - receipt.routed)
        return receipt

    def close(self, study_ids: Collection[int]) -> None:
        """Mark studies as complete, so that they are aggregated without waiting for the quiet period."""
        for chunk in chunks(study_ids, STUDIES_PER_COMMIT):
            with self.database.writing() as connection:
                close_studies(connection, studies.c.id.in_(chunk))

    def _record(self, files: Sequence[SpooledFile], spool: Spool, decoder: IsolatedProcess) -> Receipt:
        """Record files in one transaction.

        Nothing is decoded under a lock: a pass that needs fingerprints is rolled back, and run again with
        them.
        """
        spool.sync(file.digest for file in files)
        known: dict[str, PixelFingerprint] = {}
        wanted: set[str] = set()

        def fingerprint(digest: str) -> PixelFingerprint:
            if digest not in known:
                wanted.add(digest)
            return known.get(digest, PixelFingerprint(None))

        open_seconds = max(self.settings.quiet_seconds, MIN_OPEN_SECONDS)
        while True:
            with self.database.writing() as connection:
                recorder = ImageRecorder(connection, spool, self.options, fingerprint, self.settings)
                receipt = recorder.record(files, open_seconds)
                if not wanted:
                    return receipt
                connection.rollback()
            while wanted:
                digest = wanted.pop()
                with spool.file(digest) as path:
                    known[digest] = fingerprint_in(decoder, path)


def _spool_in_chunks(
    spool: Spool, files: Iterable[InputFile], settings: Settings, min_free_mb: int
) -> Generator[list[SpooledFile | RejectedFile], None, None]:
    """Spool files in chunks, copying the next while the caller commits this one.

    Chunks start small and double, so that workers can start early.
    """
    vocabulary = load_vocabulary(settings.vocabulary)
    copiers, remaining = ThreadPoolExecutor(COPY_THREADS), iter(files)

    def copy_file(file: InputFile) -> SpooledFile | RejectedFile:
        spool.require_room(min_free_mb)
        return spool_file(spool, file, vocabulary)

    def start(count: int) -> list[Future[SpooledFile | RejectedFile]]:
        chunk = islice(remaining, min(count, FILES_PER_COMMIT))
        return [copiers.submit(copy_file, file) for file in chunk]

    try:
        ahead = start(settings.batch_size)
        while copies := ahead:
            ahead = start(2 * len(copies))
            yield [copy.result() for copy in copies]
    finally:
        copiers.shutdown(cancel_futures=True)
