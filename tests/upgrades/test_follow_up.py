"""Reports that were signed under schema 0007 get their follow-up entries, points and growth."""

import uuid
from dataclasses import replace

import psycopg
import pytest
from alembic import command
from sqlalchemy import MetaData, insert, select, text

from tests.support.site import Site
from tests.support.timelines import WOMAN, Timeline, seen
from tests.upgrades.conftest import only_release
from tests.upgrades.test_risks import TABLES
from worker.review.actions import Correct, RecordPathology
from worker.settings import Settings
from worker.store.database import Database
from worker.store.schema import alembic_config, upgrade
from worker.store.views.definitions import VIEWS

QUERIES = (
    "SELECT accession, nodule, size_mm, category, recommendation, state, closed_by, due_on, later_study_date "
    "FROM follow_ups ORDER BY study_id, nodule",
    "SELECT accession, acr_points, prior_nodule, growth, volume_change, first_study_date "
    "FROM nodule_history ORDER BY study_id, nodule",
)


def as_text(site):
    return [[{name: str(value) for name, value in row.items()} for row in site.rows(sql)] for sql in QUERIES]


@only_release("0.1")
def test_the_signed_study_of_an_earlier_release_is_on_the_list(old_site):
    rows = old_site.rows(
        "SELECT f.nodule, f.recommendation, f.closed_by, n.advice FROM follow_ups f "
        "JOIN nodule_results n ON n.study_id = f.study_id AND n.nodule = f.nodule ORDER BY f.nodule"
    )
    assert [tuple(row.values()) for row in rows] == [
        (1, "undetermined", None, "undetermined"),
        (2, "undetermined", "pathology", "undetermined"),
    ]


def test_an_upgrade_gives_the_entries_that_signing_would_have(tmp_path, database_url):
    source = Site(tmp_path / "source", None)
    timeline = Timeline(source)
    first = timeline.signed("first", 800, seen(10))
    timeline.signed("grown", 400, seen(14), seen(30, "TR2", side="left"), prior=first)
    timeline.scan("unsigned", 5, seen(7, "TR3"))
    other = {"patient": replace(WOMAN, id="2")}
    amended = timeline.signed(
        "amended", 60, seen(12), seen(20, side="left"), seen(18, side="isthmus"), **other
    )
    amended.do(Correct(nodule=3, margin="irregular", foci={"macro", "rim"}))
    amended.sign()
    amended.do(RecordPathology(nodule=3, kind="cytology", bethesda=6))

    source.execute(text("UPDATE studies SET suspicion = suspicion % 100000"))

    old, then, now = Database(Settings(home=tmp_path, database_url=database_url)), MetaData(), MetaData()
    with old, source.database, old.writing() as connection, source.database.reading() as origin:
        expected = as_text(source)
        command.upgrade(alembic_config(connection), "0007")
        then.reflect(connection)
        now.reflect(origin)
        for name in (*TABLES[:5], "reviews", *TABLES[5:], "pathology"):
            columns = [
                one.name for one in then.tables[name].c if not one.computed and one.name in now.tables[name].c
            ]
            rows = origin.execute(select(*now.tables[name].c[*columns])).mappings()
            connection.execute(insert(then.tables[name]), list(map(dict, rows)))

    site = Site(tmp_path, database_url)
    with site.database:
        assert as_text(site) == expected
    states = [row["state"] for row in expected[0]]
    assert states == ["closed", "awaiting_report", "awaiting_biopsy", "scheduled", "closed"]


@only_release("0.1")
@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_role_that_could_read_all_the_views_can_read_the_new_ones(old_database):
    roles = [f"{name}: 100% {uuid.uuid4().hex}" for name in ("Clinic", "Billing")]
    with Database(Settings(database_url=old_database)) as database:
        with psycopg.connect(old_database) as owner:
            for role, views in zip(roles, (VIEWS[:6], VIEWS[:1]), strict=True):
                owner.execute(f'CREATE ROLE "{role}"; GRANT SELECT ON {", ".join(views)} TO "{role}"')
        upgrade(database)
        with database.reading() as connection:
            may_read = text("SELECT has_table_privilege(:role, :view, 'SELECT')")
            readable = [
                [view for view in VIEWS if connection.scalar(may_read, {"role": role, "view": view})]
                for role in roles
            ]
    assert readable == [list(VIEWS), ["study_results"]]
