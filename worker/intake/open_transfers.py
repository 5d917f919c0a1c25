"""Keeps a study from closing while a sender is still at it.

A hold is a row of `transfers`, so every process sees it, and it runs out like a lease if this one dies.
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
from worker.settings.settings import Settings
from worker.store.columns import Now
from worker.store.database import Database, insert_if_absent
from worker.store.studies import close_studies, lock_studies
from worker.store.tables import studies, transfers

TICK_SECONDS = 0.1
"""A file that arrives faster than this needs no hold of its own."""
IDLE_SECONDS = 60
"""Some routers keep one association all day, so it holds a study for this long after its last image."""
FORGOTTEN_SECONDS = 3600
RENEWALS_PER_LEASE = 4


def new_token() -> str:
    return secrets.token_hex(8)


class Hold(NamedTuple):
    study_uid: str
    token: str


@dataclass(eq=False)
class Watch:
    """A file on the wire, whose study is known once its header has come."""

    path: Path
    study_uid: str | None = None
    """Empty for one of our own results."""
    token: str = field(default_factory=new_token)
    since: float = field(default_factory=time.monotonic)

    def look(self) -> None:
        if self.study_uid is None:
            with suppress(RefusalError):
                header = read_header(self.path)
                self.study_uid = "" if header.own_result else header.study_uid


class Holds:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._lock = threading.Condition()
        self._watches: set[Watch] = set()
        self._lingering: dict[Hold, float] = {}
        """When each open connection last brought an image of each study."""
        self._broken: set[Hold] = set()
        self._stored: set[Hold] = set()
        self._ending: set[Hold] = set()
        """Those whose rows are being deleted."""
        self._renewed_at = time.monotonic()

    def watch(self, path: Path) -> Watch:
        with self._lock:
            self._watches.add(watch := Watch(path))
        return watch

    def unwatch(self, watch: Watch, *, broken: bool) -> None:
        """A file that did not make it restarts the quiet period, since its sender will try again."""
        if broken:
            watch.look()
        with self._lock:
            self._watches.discard(watch)
            if broken and watch.study_uid and self._settings.quiet_seconds:
                self._broken.add(Hold(watch.study_uid, "broken"))

    def files_in_flight(self) -> int:
        return len(self._watches)

    def renew(self, hold: Hold) -> bool:
        """Keep a hold from ending, and return whether it has its row. If not, commit one with the image."""
        with self._lock:
            self._lock.wait_for(lambda: hold not in self._ending)
            self._lingering[hold] = time.monotonic()
            return hold in self._stored

    def linger(self, hold: Hold) -> None:
        """Keep up a hold that was committed with an image."""
        with self._lock:
            self._lingering[hold] = time.monotonic()
            self._stored.add(hold)

    def let_go(self, token: str) -> None:
        with self._lock:
            self._lingering = {hold: at for hold, at in self._lingering.items() if hold.token != token}

    def tick(self) -> None:
        """Bring the table in line with what this process is receiving."""
        now, lease_seconds = time.monotonic(), self._settings.lease_seconds
        with self._lock:
            slow = [watch for watch in self._watches if now - watch.since > TICK_SECONDS]
        for watch in slow:
            watch.look()
        with self._lock:
            self._lingering = {hold: at for hold, at in self._lingering.items() if now - at < IDLE_SECONDS}
            receiving = {Hold(each.study_uid, each.token) for each in slow if each.study_uid}
            wanted, broken = receiving | self._lingering.keys(), set(self._broken)
            new, ended = receiving - self._stored, self._stored - wanted
            self._ending = ended
        renewing = wanted if now - self._renewed_at > lease_seconds / RENEWALS_PER_LEASE else set()
        if not (new or ended or broken or renewing):
            return
        try:
            self._write(new, ended, broken, renewing)
        finally:
            # Even after an error: a row that is still there runs out by itself.
            with self._lock:
                self._stored -= ended
                self._ending = set()
                self._lock.notify_all()
        with self._lock:
            self._stored |= new
            self._broken -= broken
        if renewing:
            self._renewed_at = now

    def _write(self, new: set[Hold], ended: set[Hold], broken: set[Hold], renewing: set[Hold]) -> None:
        lease_seconds = self._settings.lease_seconds
        with self._database.writing() as connection:
            if ended or broken:
                connection.execute(delete(transfers).where(_among(ended | broken) | _forgotten()))
            add_holds(connection, new, lease_seconds, receiving=True)
            add_holds(connection, broken, self._settings.quiet_seconds)
            if renewing:
                connection.execute(
                    update(transfers).where(_among(renewing)).values(expires_at=Now(lease_seconds))
                )


def add_holds(
    connection: Connection, holds: Collection[Hold], seconds: float, *, receiving: bool = False
) -> None:
    if holds:
        statement = insert_if_absent(connection, transfers).values(
            receiving=receiving, expires_at=Now(seconds)
        )
        connection.execute(statement, [hold._asdict() for hold in sorted(holds)])


def complete_studies(database: Database, study_uids: Collection[str]) -> bool:
    """Close studies that their sender calls complete, and return whether any of them is known.

    A file that is still on the wire is waited for.
    """
    named = studies.c.study_uid.in_(study_uids)
    idle = transfers.c.study_uid.in_(study_uids), ~transfers.c.receiving
    with database.writing() as connection:
        known = lock_studies(connection, named)
        close_studies(connection, named)
        connection.execute(delete(transfers).where(*idle))
    return bool(known)


def _among(holds: Iterable[Hold]) -> ColumnElement[bool]:
    return tuple_(transfers.c.study_uid, transfers.c.token).in_(list(holds))


def _forgotten() -> ColumnElement[bool]:
    return transfers.c.expires_at < Now(-FORGOTTEN_SECONDS)
