"""Migrated databases for tests. Copying one takes a fraction of the time that migrating does."""

import shutil
import tempfile
from functools import cache
from pathlib import Path

from worker.settings import Settings
from worker.store.database import Database
from worker.store.schema import upgrade


def copy_schema(request, settings):
    """Replace the empty database of these settings with a migrated one."""
    file = Database(settings).file
    if file is None:
        server = request.getfixturevalue("postgresql")
        server.copy_database(_postgresql_template(server), request.getfixturevalue("database_url"))
        return
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for suffix in ("", ".sent"):
        shutil.copy(Path(_sqlite_template().name, f"thyrad.db{suffix}"), f"{file}{suffix}")


@cache
def _sqlite_template():
    folder = tempfile.TemporaryDirectory()
    _migrate(Settings(home=folder.name, database_url=None))
    return folder


@cache
def _postgresql_template(server):
    url = server.new_database()
    _migrate(Settings(database_url=url))
    return url


def _migrate(settings):
    with Database(settings) as database:
        upgrade(database)
