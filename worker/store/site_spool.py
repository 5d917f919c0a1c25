"""Ties a spool to a database, so that no process takes an empty mount point or another spool for it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from sqlalchemy import delete, exists, select

from worker.common.periodic import repeating
from worker.settings import Settings
from worker.store.database import Database, insert_if_absent
from worker.store.spool import MissingSpoolError, Spool, open_spool
from worker.store.tables import images
from worker.store.tables.upkeep import removals, site_spool

NEWEST_FILES = 32
PREPARE_SECONDS = 1


def open_site_spool(settings: Settings, database: Database) -> Spool:
    """Open the spool of this database. Using it raises `MissingSpoolError` while another is in its place."""
    return open_spool(settings, _Registry(database))


@contextmanager
def spool_for_intake(settings: Settings, database: Database) -> Iterator[Spool]:
    """Keep the spool prepared for as long as `serve` runs. It may be mounted later, and senders retry."""
    spool = open_site_spool(settings, database)
    with suppress(MissingSpoolError):  # The next attempt logs it.
        spool.prepare()
    with repeating("spool", spool.prepare, PREPARE_SECONDS):
        yield spool


def is_new_site(database: Database) -> bool:
    """Tell whether the site has never had a spool or an image."""
    with database.reading() as connection:
        return not connection.scalar(select(exists().select_from(site_spool) | exists().select_from(images)))


@dataclass(frozen=True)
class _Registry:
    database: Database

    def spool_id(self) -> str | None:
        with self.database.reading() as connection:
            return connection.scalars(select(site_spool.c.spool_id)).first()

    def register(self, spool_id: str, *, replace: bool) -> None:
        with self.database.writing() as connection:
            if replace:
                connection.execute(delete(site_spool))
            connection.execute(insert_if_absent(connection, site_spool), {"id": 1, "spool_id": spool_id})

    def is_new(self) -> bool:
        return is_new_site(self.database)

    def newest_files(self) -> Sequence[str]:
        removed = exists().where(removals.c.digest == images.c.digest)
        query = select(images.c.digest).where(~removed).order_by(images.c.id.desc()).limit(NEWEST_FILES)
        with self.database.reading() as connection:
            return connection.scalars(query).all()
