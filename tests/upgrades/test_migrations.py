"""A database that an earlier release made, and one that the migrations make, end up alike."""

from sqlalchemy import inspect, text

from worker.settings import Settings
from worker.store.database import Database
from worker.store.schema import upgrade

TRIGGERS = {
    "sqlite": "SELECT sql FROM sqlite_master WHERE type = 'trigger'",
    "postgresql": "SELECT pg_get_triggerdef(oid) || pg_get_functiondef(tgfoid) FROM pg_trigger "
    "WHERE NOT tgisinternal",
}


def described(database):
    with database.reading() as connection:
        inspector = inspect(connection)
        schema = {"triggers": sorted(connection.scalars(text(TRIGGERS[connection.dialect.name])))}
        for table in inspector.get_table_names():
            schema[table, "columns"] = [
                (column["name"], repr(column["type"]), column["nullable"], column["default"])
                for column in inspector.get_columns(table)
            ]
            schema[table, "key"] = inspector.get_pk_constraint(table)
            schema[table, "references"] = sorted(map(repr, inspector.get_foreign_keys(table)))
            for index in inspector.get_indexes(table):
                options = {name: str(value) for name, value in index.pop("dialect_options", {}).items()}
                schema[table, index["name"]] = index, options
    return schema


def test_an_upgraded_database_has_the_schema_of_a_new_one(old_site, tmp_path, request):
    url = None if old_site.database.file else request.getfixturevalue("postgresql").new_database()
    with Database(Settings(home=tmp_path / "new", database_url=url)) as new:
        upgrade(new)
        assert described(new) == described(old_site.database)


def test_the_grades_and_a_sites_own_view_survive_an_upgrade(old_database):
    queries = "SELECT * FROM ours", "SELECT id, nodule_id, system, category, probabilities FROM grades"

    def contents(connection):
        return [sorted(map(repr, connection.execute(text(query)))) for query in queries]

    with Database(Settings(database_url=old_database)) as database:
        with database.writing() as connection:
            connection.execute(text("CREATE VIEW ours AS SELECT category, review FROM nodule_results"))
            before = contents(connection)
        upgrade(database)
        with database.reading() as connection:
            assert all(before) and contents(connection) == before
