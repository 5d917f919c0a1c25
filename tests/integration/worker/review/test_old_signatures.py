"""A signature from the first schema, which accepted a revision whole."""

from alembic import command
from sqlalchemy import MetaData, insert, select

from tests.support.detections import HEALTHY
from tests.support.reviewing import Clinic, Reader, exam_of, side_by_side
from tests.support.site import Site
from worker.review.report_text import report_text
from worker.settings.settings import Settings
from worker.store.database import Database
from worker.store.schema import alembic_config
from worker.store.tables import metadata


def test_it_still_stands_after_an_upgrade(tmp_path, database_url):
    source = Site(tmp_path / "source", None)
    for key in "ab":
        Clinic(source).grade({1: side_by_side()}, exam_of(key))
    Clinic(source).grade({2: HEALTHY}, exam_of("b"))
    old, first = Database(Settings(home=tmp_path, database_url=database_url)), MetaData()
    with old, source.database, old.writing() as connection, source.database.reading() as origin:
        command.upgrade(alembic_config(connection), "0001")
        first.reflect(connection)
        for name in ("bundles", "studies", "revisions", "nodules", "grades"):
            rows = origin.execute(select(*metadata.tables[name].c[*first.tables[name].c.keys()])).mappings()
            connection.execute(insert(first.tables[name]), list(map(dict, rows)))
        signature = {"action": "sign", "reviewer": "Old", "content": {}}
        connection.execute(
            insert(metadata.tables["reviews"]), [{"revision_id": n, **signature} for n in (1, 2)]
        )

    site = Site(tmp_path, database_url)
    with site.database:
        signed, reopened = (Reader(site, exam=key).study for key in "ab")
        assert (signed.stage, reopened.stage, reopened.signature.revision) == ("signed", "reopened", 1)
        assert (signed.result, {each.decision for each in signed.nodules.values()}) == (
            signed.model,
            {"accepted"},
        )
        assert "Signed by Old" in report_text(signed) and "Nodule 2" in report_text(signed)
        rows = site.rows("SELECT review_stage, source, category FROM nodule_results ORDER BY study_id, rank")
        assert [tuple(row.values()) for row in rows] == [
            (stage, "model", category) for stage in ("signed", "reopened") for category in ("4B", "4A")
        ]
