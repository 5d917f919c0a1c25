import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine, delete, func, inspect, select, text

from tests.support.site import SUSPICIOUS, scan
from worker.common.errors import SchemaError
from worker.settings import Settings
from worker.store.database import Database
from worker.store.schema import SCHEMA, alembic_config, open_database, upgrade
from worker.store.tables import metadata, studies


def test_migrations_build_the_models(site):
    with site.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert ScriptDirectory.from_config(alembic_config(connection)).get_current_head() == SCHEMA


def test_migrations_give_each_partial_index_its_condition(tmp_path):
    """Alembic's own comparison ignores these."""
    modelled = create_engine("sqlite://")
    metadata.create_all(modelled)
    query = text("SELECT sql FROM sqlite_master WHERE sql LIKE 'CREATE%INDEX%'")
    with open_database(Settings(home=tmp_path)) as migrated, migrated.reading() as a, modelled.begin() as b:
        assert set(a.scalars(query)) == set(b.scalars(query))
        built = a.scalar(text("SELECT sql FROM sqlite_master WHERE name = 'studies'"))
    assert all(str(column.computed.sqltext) in built for column in studies.c if column.computed)


def test_upgrades_at_once_take_turns(database_url):
    def run(_):
        with Database(Settings(database_url=database_url)) as database:
            return upgrade(database)

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(run, range(3)), key=str) == [SCHEMA, SCHEMA, None]


def test_postgresql_is_never_migrated_unasked(postgresql):
    settings = Settings(database_url=postgresql.new_database())
    with pytest.raises(SchemaError, match="thyrad db upgrade"):
        open_database(settings)
    with Database(settings) as database, database.reading() as connection:
        assert inspect(connection).get_table_names() == []


def test_a_newer_schema_is_refused(site):
    site.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SchemaError, match="Upgrade thyrad"):
        open_database(site.settings)


def test_deleting_a_study_deletes_what_was_made_from_it(site):
    site.send(scan(shade=SUSPICIOUS))
    site.drain()
    site.execute(delete(studies))
    with site.database.reading() as connection:
        filled = {
            t.name for t in metadata.sorted_tables if connection.scalar(select(func.count()).select_from(t))
        }
    assert filled - {"site_spool", "restore_marks"} == {"bundles", "workers"}


def test_the_embedded_database_is_private(tmp_path):
    with open_database(Settings(home=tmp_path / "home")) as database, database.writing():
        modes = {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in tmp_path.rglob("*")}
    assert modes == {0}
