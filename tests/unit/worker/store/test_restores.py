"""On SQLite, a count of signed reports in a file beside the database reveals an older copy."""

from datetime import date
from pathlib import Path

import pytest
from sqlalchemy import update

from tests.support.sqlite_site import grade_study
from worker.store.columns import Now
from worker.store.restores import count_signed_report, detect_restore, predates_restore
from worker.store.tables import revisions, studies
from worker.store.tables.outbox import restore_marks


def is_restored(site):
    detect_restore(site.database)
    return site.count(restore_marks, restore_marks.c.restored_at.is_not(None)) == 1


def test_a_database_from_before_a_signed_report_is_detected(site):
    count_signed_report(site.database)
    assert not is_restored(site)
    site.execute(update(restore_marks).values(mark="0"))
    assert is_restored(site)


def test_a_database_without_its_count_file_is_detected(site):
    Path(f"{site.database.file}.sent").unlink()
    assert is_restored(site)


def test_a_crash_between_the_two_writes_is_no_restore(site):
    site.execute(update(restore_marks).values(mark="1"))
    assert not is_restored(site)
    assert Path(f"{site.database.file}.sent").read_text() == "1"


@pytest.mark.parametrize(
    ("received_later", "study_date", "predates"),
    [
        (False, date(2999, 1, 1), True),
        (True, date(2020, 1, 1), True),
        (True, None, True),
        (True, date(2999, 1, 1), False),
    ],
)
def test_a_study_is_new_only_if_received_and_dated_after_the_restore(
    site, received_later, study_date, predates
):
    grade_study(site)
    site.execute(
        update(studies).values(study_date=study_date, received_at=Now(60 if received_later else -60))
    )
    assert site.count(revisions, predates_restore()) == 0
    detect_restore(site.database, certain=True)
    assert site.count(revisions, predates_restore()) == predates
