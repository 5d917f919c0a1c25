"""The ADT listener, called by python-hl7's client."""

import socket
import ssl
from contextlib import contextmanager
from datetime import date
from unittest.mock import Mock

import pytest
from structlog.testing import capture_logs

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam
from tests.support.certificates import new_identity
from tests.support.ris import (
    ADT_SENDER,
    LOOPBACK,
    adt,
    code_of,
    merge_message,
    parse_answer,
    send_adt,
    send_raw,
    validate,
)
from tests.support.servers import free_port
from tests.support.serving import listening, silent_connections
from tests.support.site import Site, scan
from worker.common.errors import DatabaseError
from worker.hl7.framing import MAX_MESSAGE_BYTES
from worker.intake.patient_unmerging import unmerge_patient
from worker.server.hl7 import listener
from worker.store.patients import PatientId
from worker.store.tables.merges import adt_messages, patient_merges

PID = "PID|1||A^^^H||Zyxwood^Quillon"


@contextmanager
def adt_port(site, senders=ADT_SENDER, **settings):
    port = free_port()
    with listening(site, hl7_senders=senders, hl7_port=port, **settings):
        yield port


@pytest.fixture
def port(site):
    site.send(scan(Exam("a", Patient("A", "H", "Doe^Jane", 54, date(1970, 2, 3), "F"), day=date(2024, 5, 1))))
    with adt_port(site) as port:
        yield port


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A site and its port, for messages that must change nothing."""
    site = Site(tmp_path_factory.mktemp("adt"), None)
    with site.database, adt_port(site) as port:
        yield site, port
        assert site.count(patient_merges) == site.count(adt_messages) == 0


def patients(site):
    rows = site.rows("SELECT patient_id, patient_issuer, patient_name FROM studies ORDER BY id")
    return [tuple(row.values()) for row in rows]


def test_the_port_is_closed_until_senders_are_named(site):
    with adt_port(site, senders=None) as port, pytest.raises(ConnectionRefusedError):
        send_adt(port, adt("A08", PID))


def test_rule_9_updates_merges_and_id_changes_are_applied_audited_and_not_logged(site, port):
    messages = {
        adt("A08", "PID|1||A^^^H||Müller^Zoë||19800203|M", character_set="8859/1").encode("latin-1"): "A",
        adt("A31", PID): "A",
        merge_message("A", "ID73519", "H", "Zyxwood^Quillon"): "ID73519",
        adt("A47", "PID|1||C^^^H", "MRG|ID73519^^^H"): "C",
    }
    with capture_logs() as logs:
        for number, (message, patient_id) in enumerate(messages.items()):
            assert code_of(send_adt(port, message)) == "AA"
            assert patients(site) == [(patient_id, "H", "Zyxwood^Quillon" if number else "Müller^Zoë")]
    assert site.rows("SELECT age_years, sex FROM studies") == [{"age_years": 44, "sex": "M"}]
    events = site.rows("SELECT actor, action, content FROM audit_events WHERE study_id = 1 ORDER BY id")
    assert [event["action"] for event in events] == ["update_patient"] * 2 + ["merge_patient"] * 2
    assert {event["actor"] for event in events} == {"HL7 RIS:GENERAL"}
    assert [log["studies"] for log in logs if log["event"] == "adt_applied"] == [1] * 4
    assert not any(secret in repr([logs, events]) for secret in ("Zyxwood", "ID73519", "1980"))


def test_a_resent_message_is_acknowledged_and_not_applied_again(site, port):
    rename, merge = adt("A08", PID), merge_message("A", "B", "H", "Doe^Jane")
    assert [code_of(send_adt(port, message)) for message in (rename, merge)] == ["AA"] * 2
    with site.database.writing() as connection:
        unmerge_patient(connection, PatientId("A", "H"), "operator")
    send_adt(port, adt("A08", "PID|1||A^^^H||Roe^Jane"))
    for message in (rename, merge):
        assert code_of(send_adt(port, message.replace("THYRAD||2024", "THYRAD||2025"))) == "AA"
    assert patients(site) == [("A", "H", "Roe^Jane")]


def test_a_message_is_applied_whole_or_not_at_all(site, port):
    send_adt(port, merge_message("W", "Y", "H"))
    answer = send_adt(port, adt("A40", "PID|1||B^^^H", "MRG|A^^^H", "PID|2||Z^^^H", "MRG|W^^^H"))
    assert code_of(answer) == "AE" and "merged into a third patient" in str(answer)
    assert patients(site) == [("A", "H", "Doe^Jane")]


def test_an_issuer_must_match_unless_it_is_the_sites_own(site):
    site.send(
        *(scan(Exam(issuer or "none", Patient("A", issuer, "Doe^Jane"))) for issuer in ("", "H", "OTHER"))
    )
    ids = []
    for new_id, issuer, own in (("B", "THIRD", None), ("C", "H", "H")):
        with adt_port(site, hl7_issuer=own) as port:
            send_adt(port, merge_message("A", new_id, issuer))
        ids.append({issuer: patient_id for patient_id, issuer, _ in patients(site)})
    assert ids == [{"": "A", "H": "A", "OTHER": "A"}, {"": "C", "H": "C", "OTHER": "A"}]


@pytest.mark.parametrize("event", ["A01", "A08"])
def test_other_events_and_unknown_patients_are_acknowledged_and_not_kept(shared, event):
    answer = send_adt(shared[1], adt(event, PID, control_id="7\\F\\8"))
    validate(str(answer).encode())
    assert str(answer.segment("MSA")) == "MSA|AA|7\\F\\8"
    assert [str(answer.segment("MSH")[n]) for n in (3, 5, 6, 9)] == [
        "THYRAD",
        "RIS",
        "GENERAL",
        f"ACK^{event}^ACK",
    ]


MERGE = adt("A40", PID, "MRG|B^^^H", control_id="7")
REFUSED = {
    "not in THYRAD_HL7_SENDERS": ("AR", MERGE.replace("GENERAL", "OTHER")),
    "MSH-9 is not ADT": ("AR", MERGE.replace("ADT^A40", "ORM^O01")),
    "MSH-11 is not P": ("AR", MERGE.replace("|P|", "|T|")),
    "MSH-12 is no version 2": ("AR", MERGE.replace("2.5.1", "3")),
    "MSH-10 is no control id": ("AR", MERGE.replace("|7|", "||")),
    "does not begin with an MSH": ("AR", PID),
    "unsupported character set": ("AE", MERGE.replace("UNICODE UTF-8", "EBCDIC")),
    "not valid UNICODE UTF-8": ("AE", MERGE.replace("Quillon", "Zoë").encode("latin-1")),
    "a PID and then an MRG": ("AE", MERGE.replace("MRG", "ZRG")),
    "segment's name": ("AE", MERGE + "Zyxwood\r"),
    "MRG-1 has no patient id": ("AE", MERGE.replace("MRG|B", "MRG|UNKNOWN")),
    "over 64 characters": ("AE", MERGE.replace("MRG|B", "MRG|" + "B" * 65)),
    "repeats over 50 times": ("AE", MERGE.replace("MRG|", "MRG|" + "~" * 100_000)),
    "PID-7 is not a date": ("AE", MERGE.replace("Quillon", "Quillon||19700231")),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_message_is_refused_by_name(shared, cause):
    code, message = REFUSED[cause]
    with capture_logs() as logs:
        answer = send_adt(shared[1], message)
    assert code_of(answer) == code and cause in str(answer.segment("ERR")) and cause in logs[0]["cause"]
    assert "Zyxwood" not in f"{logs} {answer}"
    if "MSH-1" not in cause and message != PID:  # The answer repeats the header's bad values.
        validate(str(answer).replace("EBCDIC", "ASCII").encode())
        assert answer["MSA.F2"] == "7"


@pytest.mark.parametrize(
    ("cause", "content"),
    [
        ("larger than 256 KiB", b"\x0b" + MERGE.encode() + b"x" * 4 * MAX_MESSAGE_BYTES),
        ("MLLP's start byte", MERGE.encode()),
        ("another message began", b"\x0b" + MERGE.encode() + b"\x0b" + MERGE.encode() + b"\x1c\r"),
        ("did not end within", b"\x0b" + MERGE.encode()),
    ],
    ids=["oversized", "unframed", "cut off", "stalled"],
)
def test_a_bad_frame_is_refused_by_name_and_ends_its_connection(shared, monkeypatch, cause, content):
    monkeypatch.setattr(listener, "MESSAGE_SECONDS", 0.2 if "within" in cause else 90)
    monkeypatch.setattr(listener, "LINGER_SECONDS", 1 if "KiB" in cause else 0.05)
    answer = parse_answer(send_raw(shared[1], content))
    assert (code_of(answer), answer["MSA.F2"]) == ("AR", "7") and cause in str(answer)


def test_a_sender_keeps_its_connection_among_silent_ones_and_may_send_in_any_pieces(shared):
    frame = b"\x0b" + adt("A01", PID).encode() + b"\x1c\r"
    with socket.create_connection((LOOPBACK, shared[1]), 90) as sender:
        sender.sendall(frame + b"\n" + frame[:-1])
        assert code_of(parse_answer(sender.recv(4096))) == "AA"
        with silent_connections(shared[1], 2 * listener.MAX_CONNECTIONS):
            assert code_of(send_adt(shared[1], adt("A01", PID))) == "AA"
            sender.sendall(frame[-1:])
            assert code_of(parse_answer(sender.recv(4096))) == "AA"


def test_during_an_outage_the_sender_is_told_to_send_again(shared, monkeypatch):
    monkeypatch.setattr(shared[0].database, "writing", Mock(side_effect=DatabaseError("down")))
    answer = send_adt(shared[1], MERGE)
    assert code_of(answer) == "AR" and "send the message again" in str(answer)


def test_a_sender_must_call_from_its_own_address(site):
    with adt_port(site, "RIS:GENERAL@127.0.0.2") as port, pytest.raises(ConnectionError):
        send_adt(port, MERGE)
    with adt_port(site, "RIS:GENERAL@127.0.0.2,LAB:GENERAL@127.0.0.1") as port:
        assert code_of(send_adt(port, MERGE)) == "AR"
    assert site.count(patient_merges) == 0


def test_with_tls_a_sender_must_show_its_certificate(site, tmp_path):
    ours, theirs = new_identity(tmp_path, "thyrad"), new_identity(tmp_path, "ris")
    context = ssl.create_default_context(cafile=ours.certificate)
    files = {"tls_certificate": ours.certificate, "tls_key": ours.key, "tls_client_ca": theirs.certificate}
    with adt_port(site, **files) as port:
        for tls in (None, context):
            with pytest.raises(OSError):
                send_adt(port, MERGE, tls=tls)
        assert site.count(patient_merges) == 0
        context.load_cert_chain(*theirs)
        assert code_of(send_adt(port, MERGE, tls=context)) == "AA"
