"""Keeps a study from closing while its images are still arriving.

Each open transfer is a row of `transfers`, so that every process sees it. The row expires like a lease if
this process dies.
"""

import secrets
import threading
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, tuple_, update

from pipeline.core.errors import RefusalError
from pipeline.dicom.image import read_header
from worker.settings import Settings
from worker.store.columns import Now
from worker.store.database import Database, insert_if_absent
from worker.store.studies import close_studies, lock_studies
from worker.store.tables import studies, transfers

TICK_SECONDS = 0.1
"""How often the table is updated. A file that arrives faster than this needs no row of its own."""
IDLE_SECONDS = 60
"""How long an idle association keeps a study open. Some routers keep one association all day."""
PURGE_AFTER_SECONDS = 3600
"""Rows are deleted this long after they have expired."""
RENEWALS_PER_LEASE = 4


def new_token() -> str:
    return secrets.token_hex(8)


class TransferKey(NamedTuple):
    """The key of a row of `transfers`: a study, and the connection or file that keeps it open."""

    study_uid: str
    token: str


@dataclass(eq=False)
class ReceivingFile:
    """A file that is still arriving. Its study is known once its header has arrived."""

    path: Path
    study_uid: str | None = None
    """None until the header is read. Empty for one of thyrad's own results."""
    token: str = field(default_factory=new_token)
    since: float = field(default_factory=time.monotonic)

    def identify_study(self) -> None:
        """Set `study_uid`, if enough of the header has arrived."""
        if self.study_uid is None:
            with suppress(RefusalError):
                header = read_header(self.path)
                self.study_uid = "" if header.own_result else header.study_uid


class OpenTransfers:
    """Tracks this process's transfers in memory. `tick` writes the changes to the `transfers` table."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._lock = threading.Condition()
        self._files: set[ReceivingFile] = set()
        self._last_image_at: dict[TransferKey, float] = {}
        """When each open connection last sent an image of each study."""
        self._broken: set[TransferKey] = set()
        self._stored: set[TransferKey] = set()
        self._ending: set[TransferKey] = set()
        """The transfers whose rows are being deleted."""
        self._renewed_at = time.monotonic()

    def begin_file(self, path: Path) -> ReceivingFile:
        """Start tracking a file that is being written to `path`."""
        file = ReceivingFile(path)
        with self._lock:
            self._files.add(file)
        return file

    def end_file(self, file: ReceivingFile, *, broken: bool) -> None:
        """Stop tracking a file. A broken one restarts the quiet period, since its sender will try again."""
        if broken:
            file.identify_study()
        with self._lock:
            self._files.discard(file)
            if broken and file.study_uid and self._settings.quiet_seconds:
                self._broken.add(TransferKey(file.study_uid, "broken"))

    def files_in_flight(self) -> int:
        return len(self._files)

    def renew(self, key: TransferKey) -> bool:
        """Note that a transfer has sent another image, and return whether the transfer has a row.

        If it has none, the caller must commit one with the image, and then call `keep_open`.
        """
        with self._lock:
            self._lock.wait_for(lambda: key not in self._ending)
            self._last_image_at[key] = time.monotonic()
            return key in self._stored

    def keep_open(self, key: TransferKey) -> None:
        """Start renewing a row that was committed with an image."""
        with self._lock:
            self._last_image_at[key] = time.monotonic()
            self._stored.add(key)

    def close(self, token: str) -> None:
        """End a connection's transfers. The next tick deletes their rows."""
        with self._lock:
            self._last_image_at = {key: at for key, at in self._last_image_at.items() if key.token != token}

    def tick(self) -> None:
        """Insert, renew and delete rows, so that the table matches what this process is receiving."""
        now, lease_seconds = time.monotonic(), self._settings.lease_seconds
        with self._lock:
            slow = [file for file in self._files if now - file.since > TICK_SECONDS]
        for file in slow:
            file.identify_study()
        with self._lock:
            self._last_image_at = {
                key: at for key, at in self._last_image_at.items() if now - at < IDLE_SECONDS
            }
            receiving = {TransferKey(file.study_uid, file.token) for file in slow if file.study_uid}
            wanted, broken = receiving | self._last_image_at.keys(), set(self._broken)
            new, ended = receiving - self._stored, self._stored - wanted
            self._ending = ended
        renewing = wanted if now - self._renewed_at > lease_seconds / RENEWALS_PER_LEASE else set()
        if not (new or ended or broken or renewing):
            return
        try:
            self._write(new, ended, broken, renewing)
        finally:
            # Even after an error: a row that is left behind expires.
            with self._lock:
                self._stored -= ended
                self._ending = set()
                self._lock.notify_all()
        with self._lock:
            self._stored |= new
            self._broken -= broken
        if renewing:
            self._renewed_at = now

    def _write(
        self,
        new: set[TransferKey],
        ended: set[TransferKey],
        broken: set[TransferKey],
        renewing: set[TransferKey],
    ) -> None:
        lease_seconds = self._settings.lease_seconds
        with self._database.writing() as connection:
            if ended or broken:
                connection.execute(delete(transfers).where(_among(ended | broken) | _long_expired()))
            insert_transfers(connection, new, lease_seconds, receiving=True)
            insert_transfers(connection, broken, self._settings.quiet_seconds)
            if renewing:
                connection.execute(
                    update(transfers).where(_among(renewing)).values(expires_at=Now(lease_seconds))
                )


def insert_transfers(
    connection: Connection, keys: Collection[TransferKey], seconds: float, *, receiving: bool = False
) -> None:
    """Insert the rows that are absent, to expire after `seconds`."""
    if keys:
        statement = insert_if_absent(connection, transfers).values(
            receiving=receiving, expires_at=Now(seconds)
        )
        connection.execute(statement, [key._asdict() for key in sorted(keys)])


def complete_studies(database: Database, study_uids: Collection[str]) -> bool:
    """Close studies that their sender declares complete, and return whether any of them is known.

    A file that is still arriving keeps its study open until it has been stored.
    """
    named = studies.c.study_uid.in_(study_uids)
    idle = transfers.c.study_uid.in_(study_uids), ~transfers.c.receiving
    with database.writing() as connection:
        known = lock_studies(connection, named)
        close_studies(connection, named)
        connection.execute(delete(transfers).where(*idle))
    return bool(known)


def _among(keys: Iterable[TransferKey]) -> ColumnElement[bool]:
    return tuple_(transfers.c.study_uid, transfers.c.token).in_(list(keys))


def _long_expired() -> ColumnElement[bool]:
    return transfers.c.expires_at < Now(-PURGE_AFTER_SECONDS)
