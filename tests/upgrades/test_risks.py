"""What schema 0007 kept only inside a nodule's JSON, or only in a sentence."""

from alembic import command
from sqlalchemy import MetaData, insert, select

from tests.support.clinic import Clinic, measure, showing
from tests.support.reviewing import Reader
from tests.support.site import Site
from worker.review.actions import SetSide
from worker.settings import Settings
from worker.store.database import Database
from worker.store.schema import alembic_config

TABLES = (
    *("bundles", "studies", "revisions", "nodules", "grades"),
    *("reviewed_revisions", "readings", "reading_grades"),
)


def as_stored_then(row):
    if nodule := row.get("document"):
        nodule["risk"] = {"meaning": "malignancy", "probability": 0.7}
        for grade in (nodule["grade"], *nodule["grades"]):
            for added in ("biopsy_limited", "biopsy_probability", "alternatives"):
                del grade[added]
        for added in ("location", "dimensions", "measurements", "undescribed"):
            del nodule[added]
    if labels := row.get("labels"):
        labels["system"] = None
    return row


def test_a_risk_a_limited_biopsy_and_a_readers_entries_outlive_the_upgrade(tmp_path, database_url):
    source = Site(tmp_path / "source", None)
    source.configure(system=None)
    clinic = Clinic(source)
    clinic.examine("a", showing(("5", 30), ("5", 25), ("5", 20)))
    clinic.review("a", measure(1, 30), SetSide(nodule=1, side="left"))
    old, then = Database(Settings(home=tmp_path, database_url=database_url)), MetaData()
    with old, source.database, old.writing() as connection, source.database.reading() as origin:
        command.upgrade(alembic_config(connection), "0007")
        then.reflect(connection)
        now = MetaData()
        now.reflect(origin)
        for name in TABLES:
            columns = [column.name for column in then.tables[name].c if not column.computed]
            columns = [column for column in columns if column in now.tables[name].c]
            rows = origin.execute(select(*now.tables[name].c[*columns])).mappings()
            rows = [as_stored_then(dict(row)) for row in rows]
            if name == "studies":
                rows[0]["suspicion"] %= 100_000
            connection.execute(insert(then.tables[name]), rows)
        key = origin.scalar(select(now.tables["studies"].c.suspicion))

    site = Site(tmp_path, database_url)
    with site.database:
        rows = site.rows("SELECT risk, risk_meaning, risk_prevalence FROM nodule_results")
        assert [tuple(row.values()) for row in rows] == [(0.7, "suspicion", None)] * 3
        assert site.rows("SELECT suspicion FROM studies") == [{"suspicion": key}]
        columns = "nodule_name, side, dimensions, volume_ml"
        (first,) = site.rows(f"SELECT {columns} FROM nodule_results WHERE nodule = 1")
        assert tuple(first.values()) == ("1", "left", "30 x 30 x 30", 14.148)
        assert [site.result()["nodules"][0][name] for name in ("side", "dimensions_mm")] == ["left", [30] * 3]
        nodules = [reviewed.nodule for reviewed in Reader(site).study.nodules.values()]
    assert [nodule.grade.biopsy_limited for nodule in nodules] == [False, False, True]
    assert nodules[0].risk.meaning == "suspicion"
