import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from tests.support.pacs import pacs  # noqa: F401
from tests.support.servers import database_url, postgresql  # noqa: F401
from tests.support.site import Site

FIXTURES = sorted(path.parent for path in Path(__file__).parent.glob("*/sqlite.sql"))


def only_release(name):
    return pytest.mark.parametrize("release", [Path(__file__).parent / name], ids=[name])


@pytest.fixture(params=FIXTURES, ids=lambda folder: folder.name)
def release(request):
    """The folder of what an earlier release left behind."""
    return request.param


@pytest.fixture
def old_database(release, database_url):  # noqa: F811
    """The URL of that release's database, not yet upgraded."""
    if database_url.startswith("sqlite"):
        with closing(sqlite3.connect(database_url.removeprefix("sqlite:///"))) as connection:
            connection.executescript((release / "sqlite.sql").read_text())
    else:
        with psycopg.connect(database_url) as connection:
            connection.execute(
                "SET check_function_bodies = false;" + (release / "postgresql.sql").read_text()
            )
    return database_url


@pytest.fixture
def old_site(release, old_database, tmp_path):
    """That release's database and spool, upgraded."""
    shutil.copytree(release / "spool", tmp_path / "home" / "spool")
    site = Site(tmp_path, old_database)
    site.spool.prepare()
    with site.database:
        yield site
