from datetime import date
from types import SimpleNamespace

import pytest

from pipeline.phantoms.dicom import Exam
from tests.support.outbox import outbox_sender_of
from tests.support.reviewing import Reader
from tests.support.site import SUSPICIOUS, scan
from worker.jobs.reprocessing import ReprocessError
from worker.retention.scheduler import apply_retention
from worker.store import worker_registry
from worker.store.tables import jobs, studies

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
ALL = "reprocess", "--since", "2000-01-01"


def examine(site, *keys, day=date(2000, 1, 1)):
    site.send(
        *(
            scan(Exam(key, day=day), number, shade)
            for key in keys
            for number, shade in ((1, 10), (2, SUSPICIOUS))
        )
    )
    site.drain()


def roll_to(site, bundle):
    with site.database.writing() as connection:
        worker_registry.deregister(connection, site.worker)
    site.worker = site.new_worker(bundle)


def stamps(site, *keys):
    return [(result["revision"], result["bundle"]["id"]) for result in map(site.result, keys)]


def test_a_date_range_gets_new_revisions_behind_new_work_and_keeps_the_old(site, command):
    for key, day in {"before": 9, "a": 10, "b": 12, "after": 13}.items():
        examine(site, key, day=date(2001, 5, day))
    earlier = site.rows("SELECT * FROM revisions ORDER BY id")
    roll_to(site, "second")
    days = "reprocess", "--since", "2001-05-10", "--until", "2001-05-12"
    assert "Would queue 2 studies" in command(*days, "--dry-run") and site.count(jobs) == 0
    assert "Queued 2 studies" in command(*days)
    site.send(scan("new"))
    site.configure(batch_size=1)
    site.step()
    assert site.count(jobs) == 4
    site.drain()
    assert stamps(site, "before", "a", "b", "after") == [
        (1, "first"),
        (2, "second"),
        (2, "second"),
        (1, "first"),
    ]
    assert site.rows("SELECT * FROM revisions ORDER BY id")[:4] == earlier
    assert "2 studies on that bundle already" in command(*days)


@on_sqlite
def test_going_back_uses_the_stored_findings(site, command):
    examine(site, "a")
    for bundle, analyses in (("second", 2), ("first", 0)):
        roll_to(site, bundle)
        command(*ALL)
        assert site.count(jobs) == analyses
        site.drain()
    assert stamps(site, "a") == [(3, "first")]


@on_sqlite
def test_only_a_few_studies_are_pending_at_once(site, command, monkeypatch):
    examine(site, *"abcde")
    roll_to(site, "second")
    pending = []

    def work(_seconds):
        pending.append(site.count(studies, studies.c.status == "pending"))
        site.drain()

    monkeypatch.setattr("worker.jobs.reprocessing.time", SimpleNamespace(sleep=work))
    assert "Queued 5 studies" in command(*ALL, "--at-once", 2)
    assert pending == [2, 2]


def test_rule_8_a_signed_study_is_left_alone_unless_asked_for_and_then_reopens(site, command):
    examine(site, "a")
    Reader(site).sign()
    reviews = site.rows("SELECT * FROM reviews ORDER BY id")
    roll_to(site, "second")
    assert "--reviewed takes them too" in command(*ALL)
    assert site.result()["review"] == "signed"
    command(*ALL, "--reviewed")
    site.drain()
    assert (site.result()["review"], stamps(site, "a")) == ("preliminary", [(2, "second")])
    assert (Reader(site).study.stage, site.rows("SELECT * FROM reviews ORDER BY id")) == ("reopened", reviews)


def test_the_pacs_gets_a_reprocessed_result_only_when_signed_asked_for_or_a_new_image_comes(
    site, command, pacs
):
    outbox_sender_of(site, pacs)
    examine(site, "a", "b", "quiet")
    roll_to(site, "second")
    command(*ALL)
    site.drain()

    def released():
        rows = site.rows(
            "SELECT r.study_id, r.number FROM deliveries d JOIN revisions r ON r.id = d.revision_id"
        )
        return sorted(row["number"] for row in rows)

    assert released() == [1, 1, 1]
    Reader(site).sign()
    site.send(scan("b", 3))
    site.drain()
    assert released() == [1, 1, 1, 2, 3]
    roll_to(site, "third")
    command(*ALL, "--send")
    site.drain()
    assert released() == [1, 1, 1, 2, 3, 3, 4]


@on_sqlite
def test_a_thinned_study_waits_until_it_is_sent_again(site, command):
    examine(site, "a")
    settings = site.settings.model_copy(update={"retention_free_mb": 1 << 40, "retention_unsigned": True})
    apply_retention(settings, site.database)
    roll_to(site, "second")
    assert "retention has removed" in command(*ALL) and site.count(jobs) == 0
    examine(site, "a")
    command(*ALL)
    site.drain()
    assert (site.result()["complete"], stamps(site, "a")) == (True, [(2, "second")])


@on_sqlite
def test_the_bundle_must_be_one_that_the_workers_serve(site, command):
    site.new_worker("second")
    for choice in ((), ("--bundle", "third")):
        with pytest.raises(ReprocessError, match="serve first and second"):
            command(*ALL, *choice)
    command(*ALL, "--bundle", "second", expect=4)
    command(*ALL, "--until", "1999-01-01", expect=2)
