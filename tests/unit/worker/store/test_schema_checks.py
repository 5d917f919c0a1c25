import pytest
from sqlalchemy import text

from worker.common.errors import DatabaseError, SchemaError, SettingsError
from worker.settings import Settings
from worker.store.database import database_url
from worker.store.schema import open_database


def set_schema(site, version):
    site.execute(text(f"UPDATE alembic_version SET version_num = '{version}'"))


@pytest.mark.parametrize(
    ("version", "remedy"),
    [("0006", "thyrad 0.1.0 first"), ("9999", "Upgrade thyrad"), ("3fa1c", "Upgrade thyrad")],
)
def test_a_schema_with_no_upgrade_path_is_refused_and_left_alone(site, version, remedy):
    set_schema(site, version)
    before = site.rows("SELECT * FROM sqlite_master")
    with pytest.raises(SchemaError, match=f"schema {version}.*{remedy}"):
        open_database(site.settings)
    assert site.rows("SELECT * FROM sqlite_master") == before


def test_a_running_process_stops_writing_once_the_schema_changes(site):
    with open_database(site.settings) as database:
        database.check()
        set_schema(site, "9999")
        with pytest.raises(DatabaseError, match="now at schema 9999"), database.writing():
            pass


def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path):
    file = tmp_path / "thyrad.db"
    file.write_text("notes " * 100)
    with pytest.raises(DatabaseError, match="not a database"):
        open_database(Settings(home=tmp_path))
    assert file.read_text() == "notes " * 100


@pytest.mark.parametrize("url", ["sqlite://", "sqlite:///:memory:", "sqlite://host/file.db"])
def test_sqlite_needs_a_file(url):
    with pytest.raises(SettingsError, match="should look like"):
        database_url(Settings(database_url=url))


def test_a_list_of_servers_asks_for_the_primary():
    query = database_url(Settings(database_url="postgresql://user@one:6000,two/db?connect_timeout=9")).query
    names = "host", "port", "target_session_attrs", "connect_timeout"
    assert [query[name] for name in names] == ["one,two", "6000,5432", "read-write", "9"]
