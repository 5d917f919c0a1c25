"""The outbox, on both databases, sending to a PACS on loopback."""

import pytest
from pydicom.uid import CTImageStorage
from sqlalchemy import update

from pipeline.bundle.manifest import BundleStatus
from pipeline.core.descriptors import System
from pipeline.dicom.discover import discover
from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam
from tests.support.pacs import KEY_IMAGE, REPORT, pacs, rejected_by, replaced, values  # noqa: F401
from tests.support.reviewing import Reader
from tests.support.site import MILD, SUSPICIOUS, analyse_by_first_pixel, outcomes, scan
from worker.common.errors import ProcessDiedError, ReviewError, SpoolError
from worker.delivery import leases
from worker.delivery.render_process import render_and_spool
from worker.delivery.sender import OutboxSender
from worker.intake.from_files import FileIntake
from worker.intake.recorder import IntakeOptions
from worker.intake.resolution import resolve_study
from worker.jobs import closing
from worker.jobs.grade_request import GradeRequest
from worker.jobs.manual_retry import retry_failures
from worker.review.actions import Sign
from worker.review.state import ShownVersion
from worker.settings.delivery import Address, Channel, DeliveryMode
from worker.store import outbox as release
from worker.store.columns import Now
from worker.store.states import Keep, Priority
from worker.store.tables import audit_events, bundles, deliveries, revisions

# ruff: noqa: F811

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def outbox_sender(site, pacs):
    def start(mode=DeliveryMode.ALL, make=render_and_spool, **settings):
        site.configure(**{"delivery_mode": mode, "delivery_retry_seconds": 0, **settings})
        return OutboxSender(site.settings, site.database, Address.parse(pacs.url), make)

    return start


def grade(site, *scans):
    site.send(*scans)
    site.drain()


def tomogram(exam, number):
    dataset = scan(exam, number)
    dataset.Modality = "CT"
    dataset.SOPClassUID = dataset.file_meta.MediaStorageSOPClassUID = CTImageStorage
    return dataset


def deliver(outbox_sender):
    while outbox_sender.run_once():
        pass


def sign(site, number, key="a"):
    reader = Reader(site, "Roe^Ann", key)
    reader.do(Sign(accept_remaining=True), ShownVersion(number, reader.study.shown.version))


def states(site):
    return [row["state"] for row in site.rows("SELECT state FROM deliveries ORDER BY id")]


def retry(site, *study_uids):
    return retry_failures(site.database, study_uids, "operator", analyses=True, reports=True)


def test_nothing_is_released_until_there_is_a_destination(site, outbox_sender):
    grade(site, scan("a"))
    outbox_sender()
    grade(site, scan("b"))
    assert site.count(deliveries) == 1


def test_a_delivery_commits_with_its_revision_or_not_at_all(site, outbox_sender, monkeypatch):
    def die(connection, study_ids):
        release.release(connection, study_ids)
        raise KeyboardInterrupt

    outbox_sender()
    monkeypatch.setattr(closing, "release", die)
    with pytest.raises(KeyboardInterrupt):
        grade(site, scan())
    assert site.count(revisions) == site.count(deliveries) == 0
    monkeypatch.undo()
    site.drain()
    assert site.count(revisions) == site.count(deliveries) == 1


def test_rule_8_by_default_a_research_result_goes_only_once_signed(site, outbox_sender, pacs):
    running = outbox_sender(mode=None)
    grade(site, scan(shade=SUSPICIOUS))
    deliver(running)
    assert pacs.offers == []
    sign(site, 1)
    grade(site, scan(number=2))
    deliver(running)
    (report,) = pacs.stored()
    assert (report.PreliminaryFlag, values(report, "Revision"), replaced(report)) == ("FINAL", ["1"], [])
    assert len(pacs.stored(KEY_IMAGE)) == 1


@pytest.mark.parametrize(("mode", "sent"), [(None, 1), (DeliveryMode.SIGNED_ONLY, 0)])
def test_a_validated_result_goes_unsigned_unless_the_site_says_not(site, outbox_sender, pacs, mode, sent):
    site.execute(update(bundles).values(status=BundleStatus.VALIDATED))
    running = outbox_sender(mode)
    grade(site, scan())
    deliver(running)
    assert len(pacs.stored()) == sent


@pytest.mark.parametrize("mode", [None, DeliveryMode.SIGNED_ONLY])
def test_rule_8_going_back_to_signed_only_stops_what_still_waits(site, outbox_sender, pacs, mode):
    outbox_sender()
    grade(site, scan())
    deliver(outbox_sender(mode))
    assert (pacs.offers, states(site)) == ([], ["withdrawn"])


def test_rule_8_only_the_result_that_the_reader_saw_can_be_signed(site):
    grade(site, scan())
    site.send(scan(number=2))
    with pytest.raises(ReviewError, match="arrived since"):
        sign(site, 1)
    site.drain()
    with pytest.raises(ReviewError, match="arrived since"):
        sign(site, 1)
    sign(site, 2)
    assert site.result()["review"] == "signed"
    with pytest.raises(ReviewError, match="already"):
        sign(site, 2)
    site.send(scan(shade=MILD))
    with pytest.raises(ReviewError, match="held"):
        sign(site, 2)


def test_a_late_object_that_is_not_ultrasound_neither_undoes_a_signature_nor_repeats_a_report(
    site, outbox_sender
):
    outbox_sender()
    grade(site, scan(), tomogram("a", 2))
    sign(site, 1)
    grade(site, tomogram("a", 3))
    result = site.result()
    assert (result["status"], result["revision"], result["review"]) == ("no_nodule", 1, "signed")
    assert (outcomes(result)[2], site.count(deliveries)) == (("skipped", "not_ultrasound"), 2)
    grade(site, scan(number=4))
    assert (site.result()["revision"], site.result()["review"]) == (2, "preliminary")


def test_a_report_still_goes_when_a_resolution_replaces_an_object_that_is_not_ultrasound(
    site, outbox_sender, pacs
):
    running = outbox_sender()
    wrong = Exam("a", accession="wrong")
    grade(site, scan(wrong), tomogram(wrong, 2))
    grade(site, tomogram(Exam("a", accession="right"), 2))
    with site.database.writing() as connection:
        resolve_study(connection, Exam("a").study_uid, Keep.LAST, "operator")
    site.drain()
    deliver(running)
    assert states(site) == ["withdrawn", "delivered"]


def test_a_study_that_its_headers_show_to_be_no_thyroid_ultrasound_gets_no_report(site, outbox_sender, pacs):
    running, obstetric, emptied = outbox_sender(), scan("b"), scan("c")
    obstetric.StudyDescription = "US OBSTETRIC"
    del emptied.PixelData
    grade(site, tomogram("a", 1), obstetric, emptied)
    deliver(running)
    assert [site.result(key)["status"] for key in "abc"] == ["not_gradable", "not_gradable", "failed"]
    assert [report.StudyInstanceUID for report in pacs.stored()] == [Exam("c").study_uid]


def test_a_report_is_rejected_if_its_study_turns_out_to_be_no_ultrasound(site, outbox_sender, pacs):
    running = outbox_sender()
    grade(site, scan(shade=SUSPICIOUS))
    deliver(running)
    grade(site, tomogram("a", 1))
    with site.database.writing() as connection:
        resolve_study(connection, Exam("a").study_uid, Keep.LAST, "operator")
    site.drain()
    deliver(running)
    *sent, note = (offer.dataset for offer in pacs.offers)
    assert (len(sent), rejected_by(note)) == (2, ("113037", {each.SOPInstanceUID for each in sent}))


def test_a_superseded_report_is_withdrawn_and_the_next_names_any_that_may_have_arrived(
    site, outbox_sender, pacs
):
    running = outbox_sender(delivery_retry_seconds=3600)
    grade(site, scan())
    pacs.answer = lambda event: 0xA700
    running.run_once()
    pacs.answer = lambda event: 0x0000
    grade(site, scan(number=2, shade=SUSPICIOUS), scan("b"))
    sign(site, 2)
    deliver(running)
    assert [report.StudyInstanceUID for report in pacs.stored()] == [Exam("b").study_uid]
    assert retry(site).deliveries == 1
    deliver(running)
    first, _, signed = (offer.dataset for offer in pacs.offers if offer.dataset.SOPClassUID == REPORT)
    assert (signed.PreliminaryFlag, replaced(signed)) == ("FINAL", [first.SOPInstanceUID])
    assert sorted(states(site)) == ["delivered", "delivered", "withdrawn", "withdrawn"]


@on_sqlite
def test_a_retry_sends_only_what_is_missing_with_the_same_uid_and_content(site, outbox_sender, pacs):
    running = outbox_sender()
    grade(site, scan(shade=SUSPICIOUS))
    pacs.answer = lambda event: 0xA700 if event.request.AffectedSOPClassUID == KEY_IMAGE else 0xB000
    running.run_once()
    running.run_once()
    for row in site.rows("SELECT digest FROM delivery_objects"):
        site.spool.path(row["digest"]).unlink()
    pacs.answer = lambda event: 0x0000
    deliver(running)
    report, *captures = pacs.offers
    assert (report.dataset.SOPClassUID, len(captures), states(site)) == (REPORT, 3, ["delivered"])
    assert len({(each.dataset.SOPInstanceUID, each.digest) for each in captures}) == 1


def test_retries_back_off_then_fail_in_plain_sight_until_an_operator_retries(
    site, outbox_sender, pacs, thyrad, database_url
):
    running = outbox_sender(delivery_attempts=3, delivery_retry_seconds=1000)
    grade(site, scan())
    pacs.stop()
    for wait in (1000, 2000):
        assert (running.run_once(), running.run_once()) == (1, 0)
        assert site.count(deliveries, deliveries.c.next_attempt_at.between(Now(wait - 300), Now(wait))) == 1
        site.execute(update(deliveries).values(next_attempt_at=Now()))
    deliver(running)
    assert states(site) == ["failed"]
    thyrad.settings["database_url"] = database_url
    shown = thyrad.run("status").stdout
    assert "1 failed" in shown and "the destination is down" in shown and Exam("a").study_uid[:20] in shown
    pacs.start()
    assert "1 delivery" in thyrad.run("retry").stdout
    deliver(running)
    assert (states(site), len(pacs.stored()), site.count(audit_events)) == (["delivered"], 1, 1)


def test_a_failed_report_neither_blocks_its_successor_nor_follows_it(site, outbox_sender, pacs):
    running = outbox_sender()
    grade(site, scan())
    pacs.answer = lambda event: 0xA900
    deliver(running)
    assert (states(site), len(pacs.offers)) == (["failed"], 3)
    pacs.answer = lambda event: 0x0000
    grade(site, scan(number=2))
    deliver(running)
    assert (states(site), retry(site).deliveries) == (["withdrawn", "delivered"], 0)


@pytest.mark.parametrize(
    ("keep", "patients"), [(Keep.FIRST, ["SYNTHETIC"]), (Keep.LAST, ["SYNTHETIC", "other"])]
)
def test_a_held_study_sends_nothing_and_then_only_what_the_operator_kept(
    site, outbox_sender, pacs, keep, patients
):
    running = outbox_sender()
    grade(site, scan())
    grade(site, scan(Exam("a", Patient("other")), 2))
    deliver(running)
    assert pacs.offers == []
    with site.database.writing() as connection:
        resolve_study(connection, Exam("a").study_uid, keep, "operator")
    site.drain()
    deliver(running)
    assert [(report.PatientID, replaced(report)) for report in pacs.stored()] == [
        (each, []) for each in patients
    ]


@pytest.mark.parametrize(("keep", "expected"), [(Keep.FIRST, "wrong"), (Keep.LAST, "right")])
def test_a_report_is_filed_as_the_operator_ruled_though_only_one_image_was_corrected(
    site, outbox_sender, pacs, keep, expected
):
    running = outbox_sender()
    wrong, right = (Exam("a", Patient("1", name=word), accession=word) for word in ("wrong", "right"))
    grade(site, scan(wrong, 1, SUSPICIOUS), scan(wrong, 2), scan(right, 2))
    with site.database.writing() as connection:
        resolve_study(connection, wrong.study_uid, keep, "operator")
    site.drain()
    deliver(running)
    filed = [(each.dataset.AccessionNumber, each.dataset.PatientName) for each in pacs.offers]
    assert filed == [(expected, expected)] * 2


@pytest.mark.parametrize(("keep", "warned"), [("first", False), ("last", True)])
def test_resolve_warns_of_a_report_that_the_pacs_has_for_the_wrong_patient(
    site, outbox_sender, thyrad, database_url, keep, warned
):
    running = outbox_sender()
    grade(site, scan(shade=SUSPICIOUS))
    deliver(running)
    grade(site, scan(Exam("a", Patient("other")), shade=SUSPICIOUS))
    thyrad.settings["database_url"] = database_url
    said = thyrad.run("resolve", Exam("a").study_uid, "--keep", keep).stdout
    assert ("RIS already has: 1. A rejection note is queued" in said) is warned


@on_sqlite
def test_a_hold_stops_a_delivery_that_is_under_way(site, outbox_sender, pacs):
    def hold_then_make(order):
        site.send(scan(Exam("a", Patient("other")), 2))
        return render_and_spool(order)

    running = outbox_sender(make=hold_then_make)
    grade(site, scan())
    deliver(running)
    assert (pacs.offers, states(site)) == ([], ["waiting"])


def test_a_study_that_only_grade_saw_is_sent_once_a_router_sends_it_too(site, outbox_sender, pacs):
    running, path = outbox_sender(), site.save(scan())
    FileIntake(site.settings, site.database, IntakeOptions(deliverable=False)).ingest(discover([path]))
    site.drain()
    sign(site, 1)
    assert site.count(deliveries) == 0
    grade(site, path)
    deliver(running)
    assert (len(pacs.stored()), site.count(revisions)) == (1, 1)


def test_grade_with_another_bundle_or_system_leaves_a_routed_study_alone(site, outbox_sender):
    outbox_sender()
    receipt = site.send(scan(shade=SUSPICIOUS))
    site.drain()
    other = site.new_worker("second")
    assert GradeRequest(site.database, receipt.study_ids).submit(other, System.ACR) == 1
    site.drain(worker=other)
    site.drain()
    assert (site.count(revisions), site.count(deliveries)) == (1, 1)


def test_a_sender_that_wakes_after_its_lease_sends_and_changes_nothing(site, outbox_sender, pacs):
    def stall(order):
        site.execute(update(deliveries).values(next_attempt_at=Now(-1)))
        deliver(other)
        return render_and_spool(order)

    other, stalled = outbox_sender(), outbox_sender(make=stall)
    grade(site, scan(shade=SUSPICIOUS))
    stalled.run_once()
    assert (len(pacs.offers), states(site)) == (2, ["delivered"])


def test_urgent_reports_go_first(site, outbox_sender):
    outbox_sender()
    grade(site, scan("a"))
    site.send(scan("b"), priority=Priority.URGENT)
    site.drain()
    with site.database.writing() as connection:
        assert [each.study_id for each in leases.claim(connection, Channel.PACS, 1, 60)] == [2]


@on_sqlite
def test_a_key_image_that_kills_its_process_costs_neither_the_report_nor_another_study(
    site, outbox_sender, pacs
):
    def crash_on_key_images(order):
        if order.number:
            raise ProcessDiedError
        return render_and_spool(order)

    running = outbox_sender(make=crash_on_key_images)
    grade(site, scan("a", shade=SUSPICIOUS), scan("b"))
    deliver(running)
    assert (len(pacs.stored()), sorted(states(site))) == (2, ["delivered", "failed"])


@on_sqlite
def test_a_report_that_makes_the_pacs_hang_up_holds_back_no_other(site, outbox_sender, pacs):
    def hang_up_on_the_first(event):
        if event.dataset.StudyInstanceUID == Exam("a").study_uid:
            event.assoc.abort()
        return 0x0000

    running = outbox_sender(delivery_attempts=1, delivery_timeout_seconds=5)
    grade(site, scan("a"))
    grade(site, scan("b"))
    pacs.answer = hang_up_on_the_first
    deliver(running)
    assert states(site) == ["failed", "delivered"]


@on_sqlite
def test_a_full_spool_costs_no_attempt(site, outbox_sender, pacs):
    running = outbox_sender(delivery_attempts=1)
    grade(site, scan())
    incoming = site.settings.spool / "incoming"
    incoming.rmdir()
    with pytest.raises(SpoolError):
        running.run_once()
    incoming.mkdir()
    deliver(running)
    assert states(site) == ["delivered"]


def test_retry_analyses_failed_images_again_and_revises_only_on_a_change(site):
    def crash(paths, advanced):
        raise MemoryError

    site.send(scan("a", shade=SUSPICIOUS), scan("b"))
    site.drain(crash)
    assert retry(site, Exam("a").study_uid).images == 1
    site.drain(crash)
    assert (site.result("a")["status"], site.result("a")["revision"]) == ("failed", 1)
    retry(site, Exam("a").study_uid)
    site.drain(analyse_by_first_pixel)
    assert [(site.result(key)["status"], site.result(key)["revision"]) for key in "ab"] == [
        *(("graded", 2), ("failed", 1))
    ]


def test_a_study_whose_aggregation_failed_is_reported_as_such_and_can_be_retried(
    site, outbox_sender, pacs, monkeypatch
):
    running = outbox_sender()
    monkeypatch.setattr("pipeline.study.aggregate.aggregate_study", None)
    grade(site, scan())
    monkeypatch.undo()
    deliver(running)
    assert retry(site).results == 1
    site.drain()
    deliver(running)
    assert [values(report, "Study status") for report in pacs.stored()] == [["failed"], ["no_nodule"]]
