"""Reports to a RIS on loopback. Its fixture validates every message that it receives."""

import ssl
import threading
from contextlib import closing
from dataclasses import replace
from datetime import date

import pytest
from pydicom import Dataset
from structlog.testing import capture_logs

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam
from tests.support.certificates import new_identity
from tests.support.outbox import deliver, outbox_sender_of, ris_sender_of
from tests.support.pacs import pacs  # noqa: F401
from tests.support.reviewing import Reader
from tests.support.ris import CLOSE, SILENCE, acknowledgement, ris  # noqa: F401
from tests.support.servers import outage, wait_until
from tests.support.serving import listening
from tests.support.site import SUSPICIOUS, scan
from tests.support.web import Visitor
from worker.common.errors import DeliveryError
from worker.delivery import needed_messages
from worker.delivery.report_wording import Wording
from worker.delivery.sender import delivering
from worker.delivery.transport import probe
from worker.intake.resolution import resolve_study
from worker.jobs.manual_retry import retry_failures, withdraw_failed_deliveries
from worker.results.overview import read_overview
from worker.retention.erasure import Person
from worker.retention.purge import purge
from worker.retention.scheduler import apply_retention
from worker.review.actions import SetSide
from worker.settings import Settings
from worker.settings.delivery import Address, Channel
from worker.store.destination import forget_destination, leave_destination
from worker.store.states import Keep
from worker.store.tables.upkeep import thinnings

# ruff: noqa: F811

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
JANE = Patient("MRN-1", "GENERAL", "Doe^Jane", 54, date(1970, 2, 3), "F")
EXAM = Exam("a", JANE, accession="ACC-1", day=date(2024, 5, 1))
OTHERS = replace(EXAM, patient=Patient("MRN-2", "GENERAL", "Roe^Sam", 60), accession="ACC-2")


def grade(site, exam=EXAM, number=1, **attributes):
    dataset = scan(exam, number, SUSPICIOUS)
    dataset.update(attributes)
    site.send(dataset)
    site.drain()


def amend(site):
    Reader(site).do(SetSide(nodule=1, side="left"))
    Reader(site).sign()


def correct_patient(site, exam=OTHERS):
    site.send(scan(exam, 1, SUSPICIOUS))
    with site.database.writing() as connection:
        resolve_study(connection, EXAM.study_uid, Keep.LAST, "operator")
    site.drain()


def states(site, channel="ris"):
    return [
        row["state"]
        for row in site.rows(f"SELECT state FROM deliveries WHERE channel = '{channel}' ORDER BY id")
    ]


def retry(site):
    retry_failures(site.database, (), "operator", analyses=False, reports=True)


def refusal(code):
    return lambda report: acknowledgement(
        report, code, "ERR|||204^Unknown^HL70357|E||||No order for <b>Doe</b>"
    )


def test_preliminary_final_and_corrected_reports_arrive_in_order_with_rad_128s_fields(site, ris):
    sender = ris_sender_of(site, ris, hl7_name="THYRAD:US", hl7_destination_name="RIS:GENERAL")
    request = Dataset()
    request.update({"PlacerOrderNumberImagingServiceRequest": "P-7", "RequestingPhysician": "Ask^Al"})
    header = {"FillerOrderNumberImagingServiceRequest": "F-8", "ReferringPhysicianName": "Ref^Bo^^Dr"}
    grade(site, RequestAttributesSequence=[request], AdmissionID="V-9", StudyTime="134501.5", **header)
    deliver(sender)
    with outage(ris):
        Reader(site).sign()
        signed = Reader(site).study.signature.text.rstrip()
        amend(site)
        sender.run_once()
    deliver(sender)
    preliminary, final, corrected = ris.offers
    assert [report.status for report in ris.offers] == ["R", "F", "C"]
    assert (final.text, corrected.text) == (
        signed,
        Reader(site).study.signature.text.rstrip(),
    ) and signed != corrected.text
    expected = {
        "MSH": {
            3: "THYRAD",
            4: "US",
            5: "RIS",
            6: "GENERAL",
            9: "ORU^R01^ORU_R01",
            12: "2.5.1",
            18: "UNICODE UTF-8",
        },
        "PID": {3: "MRN-1^^^GENERAL", 5: "Doe^Jane", 7: "19700203", 8: "F"},
        "PV1": {2: "U", 8: "^Ref^Bo^^^Dr", 19: "V-9", 51: "V"},
        "OBR": {
            2: "P-7",
            3: "F-8",
            7: "20240501134501",
            16: "^Ask^Al",
            18: "ACC-1",
            24: "RAD",
            32: "&Roe&Ann",
        },
        "TQ1": {9: "R"},
    }
    assert {name: {n: final.field(name, n) for n in fields} for name, fields in expected.items()} == expected
    assert [str(obx[11]) for obx in corrected.message.segments("OBX")][:3] == ["O", "C", "C"]
    assert final.study_uid == EXAM.study_uid and preliminary.field("OBR", 32) == ""
    assert "preliminary" in preliminary.text.lower() and "research" in preliminary.text.lower()
    assert [report.observations["review"] for report in ris.offers] == ["preliminary", "signed", "signed"]
    assert (
        final.observations["bundle_status"] == "research"
        and final.observations["impression"] in final.observations["18748-4"]
    )
    assert [report.observations["nodule_2_size"] for report in ris.offers] == ["", '""', '""']
    assert str(final.message.segments("OBX")[1][8]) == "A"


def test_rule_8_by_default_a_research_result_reaches_the_ris_only_once_signed(site, ris, pacs):
    sender = ris_sender_of(site, ris, mode=None)
    outbox_sender_of(site, pacs)  # Each destination has its own mode.
    grade(site)
    deliver(sender)
    assert ris.offers == []
    Reader(site).sign()
    grade(site, number=2)
    deliver(sender)
    assert [report.status for report in ris.offers] == ["F"]


@on_sqlite
def test_names_and_free_text_stay_text(site, ris, monkeypatch):
    text = 'a|b^c~d\\e&f\\.br\\ ""\x1c\x0b<b>{{ 7 }}</b>\n\nMSH|^~\\&|甲状腺 é\tغدة\rOBX|9'
    wording = Wording(text, {"a^b": '""', "long": "x" * 300, "lines": "1\r\n2"})
    monkeypatch.setattr(needed_messages, "load_wording", lambda *_: wording)
    sender = ris_sender_of(site, ris)
    grade(site, replace(EXAM, patient=Patient("1|2^3", "A&B", "O'B|r~n&Ø^Zoë=王^小东"), accession="A~1"))
    Reader(site, "Ann|&~ Roé").sign()
    deliver(sender)
    (report,) = ris.offers
    assert report.text == text.replace("\r", "\n")
    assert [report.observations[name] for name in wording.fields] == [
        '""',
        "x" * 199 + "\n" + "x" * 101,
        "1\n2",
    ]
    places = ("PID.F3.R1.C1", "PID.F3.R1.C4", "PID.F5.R1.C1", "PID.F5.R2.C2", "OBR.F18", "OBR.F32.R1.C1.S2")
    assert [report.message[place] for place in places] == [
        "1|2^3",
        "A&B",
        "O'B|r~n&Ø",
        "小东",
        "A~1",
        "Ann|&~ Roé",
    ]


@on_sqlite
def test_only_a_matching_aa_counts_and_every_retry_is_the_same_message(site, ris):
    answers = {
        "did not answer in time": lambda _: SILENCE,
        "closed the connection": lambda _: CLOSE,
        "another control id": lambda report: acknowledgement(report).replace(b"MSA|AA|", b"MSA|AA|0"),
        "unknown acknowledgement code": lambda report: acknowledgement(report, "OK"),
        "no acknowledgement": lambda _: b"HTTP/1.1 200 OK",
        "answered AR, 204 unknown key identifier": refusal("AR"),
        "in time": lambda report: acknowledgement(report, "CA"),
    }
    patient = ris_sender_of(site, ris)
    hasty = ris_sender_of(site, ris, delivery_timeout_seconds=0.3)
    grade(site)
    for cause, ris.answer in answers.items():
        (hasty if "in time" in cause else patient).run_once()
        (row,) = site.rows("SELECT state, last_error FROM deliveries")
        assert row["state"] == "waiting" and cause in row["last_error"]
    ris.answer = lambda report: [acknowledgement(report, "CA"), acknowledgement(report)]
    deliver(patient)
    assert states(site) == ["delivered"]
    assert len({offer.content for offer in ris.offers}) == 1 < len(ris.offers)


@on_sqlite
def test_rule_9_an_ae_fails_in_plain_sight_and_its_reason_stays_out_of_logs(site, ris, pacs):
    sender, to_pacs = ris_sender_of(site, ris, retention_days=1e-9), outbox_sender_of(site, pacs)
    grade(site)
    Reader(site).sign()
    ris.answer = refusal("AE")
    with capture_logs() as logs:
        deliver(sender)
    deliver(to_pacs)
    assert (states(site), states(site, "pacs")) == (["withdrawn", "failed"], ["withdrawn", "delivered"])
    assert (logs[-1]["event"], logs[-1]["channel"]) == ("delivery_failed", "ris") and "Doe" not in repr(logs)
    with site.database.reading() as connection:
        overview = read_overview(connection, 20)
    assert (overview.outbox.troubles, overview.ris_outbox.deliveries["failed"]) == ([], 1)
    assert "answered AE" in overview.ris_outbox.troubles[0].cause and "Doe" not in repr(overview)
    with listening(site) as ports, closing(Visitor.logged_in(site, ports)) as visitor:
        operations, study = visitor.page("/operations"), visitor.page("/studies/1")
    assert "not delivered to the RIS" in operations and "No order for &lt;b&gt;Doe" in operations
    assert (
        "signed report has reached the PACS" in study
        and "signed report was not delivered to the RIS" in study
    )
    apply_retention(site.settings, site.database)
    assert site.count(thinnings) == 0

    with site.database.writing() as connection:
        assert withdraw_failed_deliveries(connection, [EXAM.study_uid], "operator", Channel.PACS) == 0
    ris.answer = acknowledgement
    retry(site)
    deliver(sender)
    apply_retention(site.settings, site.database)
    assert ([report.status for report in ris.reports], site.count(thinnings)) == (["F"], 1)
    purge(site.database, site.spool, Person("GENERAL", "MRN-1"), "operator")
    assert list(site.spool.listing()) == []


@on_sqlite
def test_an_amendment_of_a_report_that_the_ris_refused_is_its_first_final_one(site, ris):
    sender = ris_sender_of(site, ris, mode=None)
    grade(site)
    Reader(site).sign()
    ris.answer = refusal("AE")
    deliver(sender)
    ris.answer = acknowledgement
    amend(site)
    deliver(sender)
    assert ([report.status for report in ris.reports], states(site)) == (["F"], ["withdrawn", "delivered"])


def test_a_report_under_the_wrong_patient_is_replaced_even_if_its_ack_was_lost(site, ris):
    sender = ris_sender_of(site, ris, mode=None)
    grade(site, PlacerOrderNumberImagingServiceRequest="P-7")
    Reader(site).sign()
    ris.answer = lambda _: CLOSE
    sender.run_once()
    ris.answer = acknowledgement
    correct_patient(site)
    Reader(site).sign()
    deliver(sender)
    filed = [
        (one.message["PID.F3.R1.C1"], one.field("OBR", 2), one.field("OBR", 18), one.status)
        for one in ris.offers
    ]
    assert filed == [
        ("MRN-1", "P-7", "ACC-1", "F"),
        ("MRN-1", "P-7", "ACC-1", "C"),
        ("MRN-2", "", "ACC-2", "F"),
    ]
    assert ris.offers[1].observations["impression"] == '""'
    assert ris.offers[1].text.startswith("REPORT WITHDRAWN") and b"Roe^Sam" not in ris.offers[1].content


@on_sqlite
def test_a_report_that_never_reached_the_ris_is_not_recalled(site, ris):
    sender = ris_sender_of(site, ris)
    grade(site)
    with outage(ris):
        sender.run_once()
    correct_patient(site)
    deliver(sender)
    assert [(report.field("OBR", 18), report.status) for report in ris.offers] == [("ACC-2", "R")]


@on_sqlite
def test_a_recall_never_follows_a_later_report_on_the_same_order(site, ris):
    sender = ris_sender_of(site, ris)
    grade(site)
    deliver(sender)
    correct_patient(site, replace(OTHERS, accession="ACC-1"))
    ris.answer = lambda report: (refusal("AE") if "WITHDRAWN" in report.text else acknowledgement)(report)
    deliver(sender)
    assert [report.observations["review"] for report in ris.offers[1:]] == ["withdrawn"] * 3 + ["preliminary"]
    retry(site)
    deliver(sender)
    assert (states(site), len(ris.offers)) == (["delivered", "withdrawn", "delivered"], 5)


@on_sqlite
def test_a_study_with_no_patient_id_fails_by_name(site, ris):
    sender = ris_sender_of(site, ris)
    grade(site, replace(EXAM, patient=Patient()))
    grade(site, Exam("nameless", Patient("7")))
    deliver(sender)
    assert states(site) == ["failed", "delivered"]
    assert "no patient id" in site.rows("SELECT last_error FROM deliveries ORDER BY id")[0]["last_error"]


@on_sqlite
def test_a_ris_that_hangs_does_not_delay_the_pacs(site, ris, pacs):
    released = threading.Event()
    ris.answer = lambda report: released.wait(90) and acknowledgement(report)
    both = {"destination": pacs.url, "hl7_destination": ris.url, "delivery_mode": "all"}
    with delivering(Settings(**site.settings.model_dump() | both), site.database):
        grade(site)
        wait_until(lambda: ris.offers and states(site, "pacs") == ["delivered"])
        assert states(site) == ["waiting"]
        released.set()
        wait_until(lambda: states(site) == ["delivered"])


@on_sqlite
def test_unsetting_the_ris_withdraws_only_its_own_reports(site, ris, pacs):
    ris_sender_of(site, ris), outbox_sender_of(site, pacs)
    grade(site)
    with site.database.writing() as connection:
        leave_destination(connection, Channel.RIS)
    for channel in Channel:
        forget_destination(site.database, channel)
    outbox_sender_of(site, pacs)
    assert (states(site), states(site, "pacs")) == (["withdrawn"], ["waiting"])
    deliver(ris_sender_of(site, ris))
    assert len(ris.reports) == 1


@on_sqlite
def test_tls_checks_both_certificates_and_a_probe_sends_no_message(site, ris, tmp_path):
    theirs, ours = new_identity(tmp_path, "ris"), new_identity(tmp_path, "thyrad")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=ours.certificate)
    context.load_cert_chain(*theirs)
    context.verify_mode = ssl.CERT_REQUIRED
    ris.stop()
    ris.url = ris.url.replace("mllp", "mllp+tls")
    address = Address.parse_mllp(ris.url)
    with pytest.raises(DeliveryError, match="no connection to the RIS"):
        probe(address, site.settings)
    ris.start(context)
    with pytest.raises(DeliveryError, match="CERTIFICATE_VERIFY_FAILED"):
        probe(address, site.settings)
    sender = ris_sender_of(site, ris, hl7_destination_ca=theirs.certificate)
    grade(site)
    sender.run_once()
    sender = ris_sender_of(
        site, ris, hl7_destination_certificate=ours.certificate, hl7_destination_key=ours.key
    )
    probe(address, site.settings)
    assert ris.offers == []
    deliver(sender)
    assert len(ris.reports) == 1
