"""Which reports enter the outbox, and what a change of destination does to them."""

import pytest
from sqlalchemy import insert, update

from pipeline.dicom.rejection import RejectionReason
from tests.support.reviewing import Reader
from tests.support.site import SUSPICIOUS, scan
from tests.support.sqlite_site import grade_study, write
from worker.settings.delivery import Channel, DeliveryMode
from worker.store.columns import Now
from worker.store.destination import (
    confirm_destination,
    forget_destination,
    leave_destination,
    record_destination,
)
from worker.store.outbox import release
from worker.store.recalls import recall_reports
from worker.store.restores import detect_restore
from worker.store.tables import bundles, deliveries, delivery_objects, destination, findings, images, studies
from worker.store.tables.upkeep import reprocessings

PACS = "dicom://PACS@127.0.0.1:104"


def queued(site):
    rows = site.rows("SELECT review_id FROM deliveries ORDER BY id")
    return ["signed" if row["review_id"] else "preliminary" for row in rows]


def states(site):
    return [row["state"] for row in site.rows("SELECT state FROM deliveries ORDER BY id")]


def released(site, mode=DeliveryMode.ALL):
    write(site, record_destination, Channel.PACS, PACS, mode)
    write(site, release, [1])
    return queued(site)


@pytest.fixture(autouse=True)
def study(site):
    assert grade_study(site) == 1


def test_nothing_is_queued_without_a_destination(site):
    Reader(site).sign()
    write(site, release, [1])
    assert queued(site) == []


@pytest.mark.parametrize(
    ("mode", "bundle_status", "expected"),
    [
        (None, "research", []),
        (None, "validated", ["preliminary"]),
        (DeliveryMode.ALL, "research", ["preliminary"]),
        (DeliveryMode.SIGNED_ONLY, "validated", []),
    ],
)
def test_the_mode_or_else_the_bundle_allows_a_preliminary_report(site, mode, bundle_status, expected):
    site.execute(update(bundles).values(status=bundle_status))
    assert released(site, mode) == expected


def test_each_report_is_queued_once(site):
    assert released(site) == released(site) == ["preliminary"]
    Reader(site).sign()
    assert released(site) == released(site) == ["preliminary", "signed"]


def test_no_preliminary_report_follows_a_signature(site):
    Reader(site).sign()
    site.send(scan(number=4, shade=SUSPICIOUS))
    site.drain()
    assert (site.result()["revision"], released(site)) == (2, [])


@pytest.mark.parametrize(
    "change",
    [update(studies).values(deliverable=False), update(images).values(sop_class_uid="")],
    ids=["graded locally", "not DICOM"],
)
def test_some_studies_are_never_sent(site, change):
    Reader(site).sign()
    site.execute(change)
    assert released(site) == []


@pytest.mark.parametrize("reason", ["not_ultrasound", "other_examination"])
def test_a_misrouted_study_gets_no_preliminary_report(site, reason):
    site.execute(update(findings).values(reason=reason))
    assert released(site) == []


@pytest.mark.parametrize(("last_image_id", "expected"), [(3, []), (2, ["preliminary"])])
def test_a_reprocessed_study_is_sent_unsigned_only_with_a_new_image(site, last_image_id, expected):
    site.execute(insert(reprocessings).values(study_id=1, revision=0, last_image_id=last_image_id))
    assert released(site) == expected


def test_after_a_restore_an_older_study_is_sent_only_once_signed(site):
    detect_restore(site.database, certain=True)
    assert released(site) == []
    Reader(site).sign()
    assert queued(site) == ["signed"]


def test_a_destination_is_forgotten_only_when_no_server_delivers_to_it(site):
    released(site)
    forget_destination(site.database, Channel.PACS)
    assert (site.count(destination), states(site)) == (1, ["waiting"])
    site.execute(update(destination).values(seen_at=Now(-31)))
    forget_destination(site.database, Channel.PACS)
    assert (site.count(destination), states(site)) == (0, ["withdrawn"])


def test_only_reports_withdrawn_for_lack_of_a_destination_resume(site):
    released(site)
    Reader(site).sign()
    site.execute(update(deliveries).where(deliveries.c.review_id.is_(None)).values(state="withdrawn"))
    write(site, leave_destination, Channel.PACS)
    forget_destination(site.database, Channel.PACS)
    assert states(site) == ["withdrawn", "withdrawn"]
    write(site, confirm_destination, Channel.PACS, PACS, None)
    assert states(site) == ["withdrawn", "waiting"]


@pytest.mark.parametrize(("sent", "expected"), [(False, ["withdrawn"]), (True, ["delivered", "waiting"])])
def test_a_recall_queues_a_rejection_note_only_for_what_was_sent(site, sent, expected):
    released(site)
    if sent:
        site.execute(update(deliveries).values(state="delivered"))
        report = {"delivery_id": 1, "number": 0, "sop_uid": "1.2", "digest": "0", "delivered_at": Now()}
        site.execute(insert(delivery_objects).values(report))
    (study,) = site.rows("SELECT * FROM studies")
    recall = recall_reports, study, deliveries.c.id == 1, next(iter(RejectionReason))
    assert (write(site, *recall), write(site, *recall), states(site)) == (sent, 0, expected)
