"""Which studies are finished, and which of their files are removed."""

import pytest
from sqlalchemy import insert, update

from pipeline.phantoms.dicom import Exam
from tests.support.reviewing import Reader
from tests.support.site import scan
from tests.support.sqlite_site import grade_study, write
from worker.retention.pruning import idle_for, prunable, prune_for_space
from worker.retention.removals import DAY_SECONDS, restart_retention_period
from worker.store.columns import Now
from worker.store.spool.folder import FolderSpool
from worker.store.tables import deliveries, findings, images, revisions, studies, transfers


def is_prunable(site, **settings):
    return site.count(studies, prunable(site.settings.model_copy(update=settings))) == 1


def prune(site, free_mb=10**12):
    """Return the ids of the images that still have their files."""
    settings = site.settings.model_copy(update={"retention_free_mb": free_mb, "retention_unsigned": True})
    prune_for_space(settings, site.database, site.spool, lambda: False)
    return {row["id"] for row in site.rows("SELECT id, digest FROM images") if site.spool.has(row["digest"])}


def delivery(state):
    return insert(deliveries).values(study_id=1, revision_id=1, report_uid="1.2", priority=1, state=state)


def transfer(seconds_left):
    row = {"study_uid": Exam("a").study_uid, "token": "t", "receiving": False}
    return insert(transfers).values(expires_at=Now(seconds_left), **row)


CHANGES = {
    "pending": (update(studies).values(due_at=Now()), False),
    "held": (update(studies).values(held=True), False),
    "being amended": (update(studies).values(settled_stage="amending"), False),
    "report waiting": (delivery("waiting"), False),
    "report failed": (delivery("failed"), False),
    "report delivered": (delivery("delivered"), True),
    "report withdrawn": (delivery("withdrawn"), True),
    "transfer open": (transfer(60), False),
    "transfer expired": (transfer(-60), True),
}


@pytest.mark.parametrize(("change", "finished"), CHANGES.values(), ids=CHANGES)
def test_a_signed_study_is_finished_unless_something_waits(site, change, finished):
    grade_study(site)
    Reader(site).sign()
    assert is_prunable(site)
    site.execute(change)
    assert is_prunable(site, retention_unsigned=True) == finished


@pytest.mark.parametrize("change", [{"settled_stage": "started"}, {"settled_status": "failed"}])
def test_an_unsigned_study_is_finished_only_by_setting_and_if_unread_and_not_failed(site, change):
    grade_study(site)
    assert (is_prunable(site), is_prunable(site, retention_unsigned=True)) == (False, True)
    site.execute(update(studies).values(change))
    assert not is_prunable(site, retention_unsigned=True)


def test_a_study_without_ultrasound_needs_no_signature_and_keeps_no_file(site):
    site.send(scan())
    site.drain()
    site.execute(update(findings).values(outcome="skipped", reason="not_ultrasound"))
    assert is_prunable(site)
    site.execute(update(studies).values(held=True))
    assert not is_prunable(site)
    site.execute(update(studies).values(held=False))
    assert prune(site) == set()


@pytest.mark.parametrize(
    "column", [studies.c.received_at, images.c.received_at, revisions.c.created_at], ids=str
)
def test_age_counts_from_the_last_activity(site, column):
    grade_study(site)
    for time in (studies.c.received_at, images.c.received_at, revisions.c.created_at):
        days = 5 if time is column else 10
        site.execute(update(time.table).values({time: Now(-days * DAY_SECONDS)}))
    assert [site.count(studies, idle_for(days)) for days in (4, 6)] == [1, 0]
    Reader(site).sign()
    assert site.count(studies, idle_for(4)) == 0


def test_only_the_key_image_is_retained_and_every_row(site):
    grade_study(site)
    assert (prune(site), site.count(images), site.count(findings)) == ({2}, 3, 3)


def test_a_failed_image_is_retained_for_a_retry(site):
    grade_study(site)
    site.execute(update(findings).where(findings.c.image_id == 3).values(outcome="failed"))
    assert prune(site) == {2, 3}


def test_a_study_without_a_nodule_retains_its_first_analysed_image(site):
    site.send(scan(number=1), scan(number=2), scan(number=3))
    site.drain()
    site.execute(update(findings).where(findings.c.image_id == 1).values(outcome="skipped"))
    assert prune(site) == {2}


def test_a_file_that_another_study_has_is_retained(site):
    grade_study(site)
    site.send(scan("b"))
    (first,) = site.rows("SELECT digest FROM images WHERE id = 1")
    site.execute(update(images).where(images.c.id == 4).values(first))
    assert prune(site) == {1, 2, 4}


def test_a_study_is_pruned_again_only_after_it_is_received_again(site):
    grade_study(site)
    prune(site)
    assert not is_prunable(site, retention_unsigned=True)
    write(site, restart_retention_period, [1])
    assert is_prunable(site, retention_unsigned=True)


def test_pruning_for_space_takes_the_oldest_studies_and_then_stops(site, monkeypatch):
    monkeypatch.setattr("worker.retention.pruning.STUDIES_PER_COMMIT", 1)
    monkeypatch.setattr(FolderSpool, "free_megabytes", lambda spool: 6 - len(list(spool.listing())))
    grade_study(site, "a")
    grade_study(site, "b")
    assert prune(site, free_mb=2) == {2, 4, 5, 6}
