import pytest

from tests.support.notes import EXPIRED, QUALITY, SAFETY, WRONG_PATIENT, rejection_note
from tests.support.outbox import deliver, outbox_sender_of
from tests.support.pacs import NOTE, rejected_by
from tests.support.peers import storescu
from tests.support.reviewing import Reader
from tests.support.serving import listening
from tests.support.site import CLEAR, MILD, SUSPICIOUS, outcomes, scan

SCAN = scan(shade=SUSPICIOUS)


def state(site):
    (row,) = site.rows("SELECT status, review_stage, alert FROM studies")
    return tuple(row.values())


@pytest.mark.parametrize("order", ["together", "note_first", "note_last"])
def test_a_rejected_image_is_set_aside_whenever_it_comes_and_no_report_goes(site, pacs, database_url, order):
    outbox_sender, note = outbox_sender_of(site, pacs), rejection_note(SCAN)
    sendings = {"together": [[SCAN, note]], "note_first": [[note], [SCAN]], "note_last": [[SCAN], [note]]}
    for datasets in sendings[order]:
        site.send(*datasets)
        site.drain()
    deliver(outbox_sender)
    assert (state(site), pacs.offers) == (("not_gradable", "unread", "images_rejected"), [])
    assert outcomes(site.result()) == [("skipped", "rejected")]
    assert site.rows("SELECT outcome, reason FROM skipped_images") == [
        {"outcome": "skipped", "reason": "rejected"}
    ]


@pytest.mark.parametrize(("title", "recalled"), [(WRONG_PATIENT, True), (SAFETY, True), (QUALITY, False)])
def test_a_signed_study_is_flagged_and_a_report_on_the_wrong_images_is_recalled(site, pacs, title, recalled):
    outbox_sender = outbox_sender_of(site, pacs, None)
    site.send(SCAN, other := scan(number=2, shade=CLEAR))
    site.drain()
    Reader(site).sign()
    deliver(outbox_sender)
    sent = {offer.dataset.SOPInstanceUID for offer in pacs.offers}
    site.send(rejection_note(other, title=title))
    site.drain()
    deliver(outbox_sender)
    assert state(site) == ("graded", "reopened", "images_rejected")
    assert list(map(rejected_by, pacs.stored(NOTE))) == [(title, sent)] * recalled
    assert len(pacs.stored()) == 1
    result = site.result()
    assert (result["review"], result["alert"]) == ("preliminary", "images_rejected")
    assert "The PACS has rejected images" in result["notes"][0]


def test_a_recall_that_the_pacs_refuses_fails_in_plain_sight_and_holds_back_no_report(site, pacs, thyrad):
    site.configure(delivery_retry_seconds=0)
    outbox_sender = outbox_sender_of(site, pacs)
    site.send(SCAN, scan(number=2, shade=CLEAR))
    site.drain()
    deliver(outbox_sender)
    pacs.answer = lambda event: 0x0122 if event.request.AffectedSOPClassUID == NOTE else 0
    site.send(rejection_note(SCAN))
    site.drain()
    deliver(outbox_sender)
    query = "SELECT state FROM deliveries ORDER BY id"
    assert [row["state"] for row in site.rows(query)] == ["delivered", "failed", "delivered"]
    thyrad.run("withdraw", SCAN.StudyInstanceUID)
    assert [row["state"] for row in site.rows(query)] == ["delivered", "withdrawn", "delivered"]
    assert site.rows("SELECT patient_id FROM audit_events WHERE action = 'withdraw'") == [
        {"patient_id": SCAN.PatientID}
    ]
    thyrad.run("withdraw", SCAN.StudyInstanceUID, expect=4)


@pytest.mark.parametrize("title", [EXPIRED, "113000"])
def test_an_expired_retention_period_or_a_plain_selection_changes_nothing(site, title):
    site.send(SCAN)
    site.drain()
    Reader(site).sign()
    site.send(rejection_note(SCAN, title=title))
    site.drain()
    assert state(site) == ("graded", "signed", None)


def test_a_note_that_rejects_the_held_image_ends_the_hold(site):
    stranger = scan(number=2, shade=MILD)
    stranger.PatientID = "other"
    site.send(SCAN, stranger)
    site.send(rejection_note(stranger))
    site.drain()
    assert state(site)[0] == "graded"


def test_an_image_that_was_rejected_in_one_study_is_taken_in_the_right_one(site):
    moved = scan("b", shade=SUSPICIOUS)
    moved.SOPInstanceUID = SCAN.SOPInstanceUID
    site.send(SCAN, rejection_note(SCAN), moved)
    site.drain()
    assert [site.result(key)["status"] for key in "ab"] == ["not_gradable", "graded"]


def test_a_rule_that_ignores_other_modalities_lets_the_note_through(site, tmp_path):
    (routes := tmp_path / "routes.toml").write_text(
        '[[rule]]\nname="US"\nunless.Modality="US"\naction="ignore"'
    )
    tomogram = scan("b")
    tomogram.SOPClassUID = "1.2.840.10008.5.1.4.1.1.2"
    files = map(site.save, (SCAN, rejection_note(SCAN), rejection_note(tomogram)))
    with listening(site, routes=routes, quiet_seconds=0) as ports:
        assert storescu(ports.dicom, *files).returncode == 0
    site.drain()
    assert state(site) == ("not_gradable", "unread", "images_rejected")
