"""The read-only role, on a database whose owner is no superuser."""

import uuid

import psycopg
import pytest
from psycopg import errors
from typer.testing import CliRunner

from tests.support.clinic import Clinic, recipes, showing
from tests.support.servers import wait_until
from tests.support.site import Site
from worker.cli.app import app
from worker.common.errors import RoleError
from worker.store.tables import metadata
from worker.store.views.definitions import VIEWS, create_views

PASSWORD = "it's 100% \\ secret: ü"


@pytest.fixture(scope="module")
def owned(postgresql, tmp_path_factory):
    name = f"owner_{uuid.uuid4().hex}"
    administer(postgresql, f"CREATE ROLE {name} LOGIN CREATEROLE", f"CREATE DATABASE {name} OWNER {name}")
    site = Site(tmp_path_factory.mktemp("owned"), postgresql.url(name).replace("//thyrad@", f"//{name}@"))
    with site.database:
        Clinic(site).examine("A1001", showing(("5", 20)))
        yield site


def administer(postgresql, *statements):
    with psycopg.connect(postgresql.url("postgres"), autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def db(site, *arguments, typed=PASSWORD, user=None):
    url = site.database.url.set(username=user).render_as_string()
    settings = {"THYRAD_DATABASE_URL": url, "THYRAD_HOME": str(site.folder)}
    return CliRunner().invoke(app, ["db", *arguments], f"{typed}\n", settings, catch_exceptions=False)


def log_in(site, role, password=PASSWORD):
    url = site.database.url
    return psycopg.connect(
        host=url.host, port=url.port, dbname=url.database, user=role, password=password, autocommit=True
    )


def is_refused(site, role, password):
    try:
        log_in(site, role, password).close()
    except psycopg.OperationalError as error:
        return "password authentication failed" in str(error)
    return False


def test_a_reader_logs_in_with_its_password_and_sees_the_views_alone(owned, postgresql):
    role = "Clinic; 100%"
    assert PASSWORD not in db(owned, "add-reader", role).output
    rules = postgresql.folder / "data" / "pg_hba.conf"
    rules.write_text(f'host all "{role}" 127.0.0.1/32 scram-sha-256\n{rules.read_text()}')
    administer(postgresql, "SELECT pg_reload_conf()")
    wait_until(lambda: is_refused(owned, role, "another password"), what="a refusal")
    with owned.database.writing() as connection:
        create_views(connection)  # As the next upgrade will.

    with log_in(owned, role) as reader:
        listed = reader.execute(
            "SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'"
        )
        assert {name for (name,) in listed} == set(VIEWS)
        assert reader.execute("SELECT accession, category FROM nodule_results").fetchall() == [("A1001", "5")]
        for sql in recipes().values():
            reader.execute(sql)
        reader.execute("SET default_transaction_read_only = off")
        for table in (*metadata.tables, "alembic_version"):
            for statement in (f"SELECT * FROM {table}", f"DELETE FROM {table}"):
                with pytest.raises(errors.InsufficientPrivilege):
                    reader.execute(statement)
        with pytest.raises(errors.InsufficientPrivilege):
            reader.execute("DROP VIEW pathology_results")


@pytest.mark.parametrize("typed", ["", "short"])
def test_there_is_no_default_password(owned, typed):
    with pytest.raises(RoleError, match="at least 12"):
        db(owned, "add-reader", "careless", typed=typed)
    assert owned.rows("SELECT 1 FROM pg_roles WHERE rolname = 'careless'") == []


def test_a_role_that_the_administrator_made_is_granted_the_views(owned, postgresql):
    with pytest.raises(RoleError, match="no role"):
        db(owned, "grant", "radiologists")
    administer(postgresql, "CREATE ROLE radiologists LOGIN")
    with pytest.raises(RoleError, match="exists already"):
        db(owned, "add-reader", "radiologists")
    db(owned, "grant", "radiologists")
    with log_in(owned, "radiologists") as reader:
        assert reader.execute("SELECT count(*) FROM study_results").fetchone() == (1,)


def test_a_role_that_could_reach_the_tables_is_refused(owned, postgresql):
    administer(postgresql, "CREATE ROLE auditor NOINHERIT IN ROLE pg_read_all_data")
    for role in ("auditor", "thyrad", owned.database.url.username):
        with pytest.raises(RoleError, match="more than the views"):
            db(owned, "grant", role)


def test_an_owner_that_may_not_create_roles_is_told_the_way(owned, postgresql):
    administer(postgresql, f"CREATE ROLE modest LOGIN IN ROLE {owned.database.url.username}")
    with pytest.raises(RoleError, match="administrator"):
        db(owned, "add-reader", "anyone", user="modest")


def test_a_grant_that_did_nothing_is_not_reported_as_done(owned, postgresql):
    administer(postgresql, "CREATE ROLE onlooker LOGIN IN ROLE pg_read_all_data", "CREATE ROLE hopeful")
    with pytest.raises(RoleError, match="may not grant"):
        db(owned, "grant", "hopeful", user="onlooker")


def test_sqlite_has_no_roles(tmp_path):
    result = CliRunner().invoke(app, ["db", "add-reader", "clinic"], env={"THYRAD_HOME": str(tmp_path)})
    assert "SQLite has no roles" in str(result.exception)
    assert list(tmp_path.iterdir()) == []
