import pytest
from sqlalchemy import update

from pipeline.phantoms.dicom import Exam
from tests.support.site import scan
from worker.jobs import closing
from worker.store.columns import Now
from worker.store.states import Priority
from worker.store.tables import revisions, studies, transfers


def finalise(site, scope=None):
    with site.database.writing() as connection:
        return closing.finalise_due_studies(connection, "first", site.settings.system, scope)


@pytest.fixture
def analysed(site):
    site.send(scan())
    site.finish(site.claim())
    return site


def test_a_study_waits_for_its_last_image_and_is_finalised_once(site):
    site.configure(batch_size=1)
    site.send(scan("a", 1), scan("a", 2))
    site.finish(site.claim())
    assert finalise(site) == 0
    site.finish(site.claim())
    assert (finalise(site), finalise(site), site.count(revisions)) == (1, 0, 1)


def test_a_study_waits_for_its_quiet_period(analysed):
    analysed.execute(update(studies).values(due_at=Now(600)))
    assert finalise(analysed) == 0
    analysed.execute(update(studies).values(due_at=Now(-1)))
    assert finalise(analysed) == 1


def test_a_study_waits_while_a_sender_is_transferring_it(analysed):
    transfer = {"study_uid": Exam("a").study_uid, "token": "sender", "receiving": True}
    analysed.execute(transfers.insert().values(**transfer, expires_at=Now(600)))
    assert finalise(analysed) == 0
    analysed.execute(update(transfers).values(expires_at=Now(-1)))
    assert finalise(analysed) == 1


def test_due_studies_come_urgent_first_and_within_the_scope(site):
    (routine,) = site.send(scan("a")).study_ids
    (urgent,) = site.send(scan("b"), priority=Priority.URGENT).study_ids
    site.finish(site.claim())
    with site.database.reading() as connection:
        assert connection.scalars(closing.due_studies()).all() == [urgent, routine]
        assert connection.scalars(closing.due_studies(frozenset({routine}))).all() == [routine]


def test_a_study_that_is_due_again_with_nothing_new_gets_no_revision(analysed):
    finalise(analysed)
    analysed.execute(update(studies).values(due_at=Now(-1)))
    assert (finalise(analysed), analysed.count(revisions)) == (1, 1)
