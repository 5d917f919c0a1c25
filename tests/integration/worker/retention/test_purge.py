import sqlite3
from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock

import pytest
from sqlalchemy import insert, inspect

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam
from tests.support.clinic import add_nodule, regrade
from tests.support.outbox import deliver, outbox_sender_of
from tests.support.reviewing import Reader
from tests.support.site import MILD, SUSPICIOUS, scan
from worker.common.errors import SpoolError
from worker.delivery.render_process import render_and_spool
from worker.intake.resolution import resolve_study
from worker.retention.erasure import BusyError, Person, PurgeError
from worker.retention.purge import purge
from worker.retention.scheduler import apply_retention
from worker.review.actions import BlindRead, RecordPathology, Reject, SetImpression
from worker.store.spool.folder import FolderSpool
from worker.store.states import Keep
from worker.store.tables import audit_events, findings, images, revisions, studies

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

PATIENT = Patient("ID73519", "NORTH", "Zyxwood^Quillon", 50)
NAMESAKE = Patient("ID73519", "SOUTH", "Doe^Jo", 60)
STRANGER = Patient("ID2", "NORTH", "Roe^Sam", 60)
PERSON = Person("NORTH", "ID73519")
NOTE = "papillary, says Dr Xanthos"

# The tables that deleting a study does not empty. One that is added here needs a step in `erase`, or no
# patient data.
NOT_OF_A_STUDY = {
    *("audit_events", "patient_merges", "removals", "transfers"),  # `erase` sees to these.
    *(
        "adt_messages",
        "alembic_version",
        "bundles",
        "destination",
        "export_key",
        "login_links",
        "restore_marks",
        "sessions",
        "workers",
    ),
    "site_spool",
}


def exam(key, patient=PATIENT):
    return Exam(key, patient, accession=f"ACC{key}Q" if patient is PATIENT else "")


def contents(site):
    """Every row and file but the audit trail, and the count of signed reports."""
    with site.database.reading() as connection:
        names = set(inspect(connection).get_table_names()) - {"audit_events", "restore_marks"}
    tables = {name: sorted(map(repr, site.rows(f"SELECT * FROM {name}"))) for name in names}
    return tables | {"spool": sorted(file.digest for file in site.spool.listing())}


def traces(site, secrets):
    """In any row, and in any byte of any file under the site's home or of its SQLite database."""
    files = [*site.settings.home.rglob("*"), *site.folder.glob("thyrad.db*")]
    rows = repr([contents(site), site.rows("SELECT * FROM audit_events")]).encode()
    everything = b"".join([rows, *(path.read_bytes() for path in files if path.is_file())]).lower()
    return [secret for secret in secrets if secret.lower().encode() in everything]


def erase(site):
    purge(site.database, site.spool, PERSON, "operator")


def test_every_table_goes_with_its_study_or_is_known_not_to(site):
    with site.database.reading() as connection:
        keys = inspect(connection).get_multi_foreign_keys()
        columns = inspect(connection).get_multi_columns()
    following = {"studies"}
    for _ in keys:
        following |= {
            table
            for (schema, table), references in keys.items()
            for key in references
            if key["referred_table"] in following and key["options"].get("ondelete") == "CASCADE"
            if not any(
                c["nullable"] for c in columns[schema, table] if c["name"] in key["constrained_columns"]
            )
        }
    assert {table for _, table in keys} - following == NOT_OF_A_STUDY


def test_rule_9_a_purge_leaves_the_site_as_if_the_patient_had_never_come(site, pacs, command, s3):
    if not site.database.file:
        site.use_bucket(s3.new_spool())
    outbox_sender = outbox_sender_of(site, pacs)
    site.send(scan(exam("namesake", NAMESAKE), shade=SUSPICIOUS), scan(exam("other", STRANGER)))
    site.drain()
    deliver(outbox_sender)
    before = contents(site)

    site.send(*(scan(exam("a"), number, shade) for number, shade in enumerate((MILD, SUSPICIOUS, 10, 10), 1)))
    site.drain()
    Reader(site, "Blind^Bo").do(BlindRead(nodules=()))
    pathology = RecordPathology(nodule=1, kind="histology", result="malignant", diagnosis=NOTE)
    for action in (regrade(1, "4C"), add_nodule("a"), regrade(3, "3"), pathology, SetImpression(text=NOTE)):
        Reader(site).do(action)
    Reader(site).sign()
    deliver(outbox_sender)
    assert apply_retention(site.settings.model_copy(update={"retention_days": 1e-9}), site.database)
    site.send(scan(exam("b")), scan(exam("b"), shade=MILD), scan(exam("other"), 2))  # Queued, and two held.
    site.execute(insert(audit_events).values(study_id=3, actor="a", action="note", content={"note": NOTE}))
    with site.spool.receive([site.save(scan(exam("orphan"))).read_bytes()]):
        pass
    site.spool.open().write(site.save(scan(exam("leftover"))).read_bytes())
    digests = set(contents(site)["spool"]) - set(before["spool"])
    secrets = ["Zyxwood", "Quillon", "ACCaQ", "Xanthos", Exam("a").study_uid, Exam("a").sop_uid(2), *digests]
    assert traces(site, secrets) == secrets

    said = command("purge", "ID73519", "--issuer", "NORTH", "--yes")
    assert traces(site, secrets) == []
    assert contents(site) == before
    assert site.spool.in_transit() == []
    assert all(
        words in said for words in ("2 studies and 7 images", "'SOUTH'", f"sent to {pacs.url}", "backups")
    )
    assert site.rows("SELECT action FROM audit_events ORDER BY id")[-1] == {"action": "purge"}


def test_a_study_that_shared_its_uid_with_another_patients_goes_alone(site, pacs):
    outbox_sender = outbox_sender_of(site, pacs)
    site.send(scan(exam("a"), shade=SUSPICIOUS))
    site.drain()
    Reader(site).do(Reject(nodule=1, reason=NOTE))
    Reader(site).sign()
    deliver(outbox_sender)
    site.send(scan(exam("a", STRANGER), 2, MILD))
    with site.database.writing() as connection:
        resolve_study(connection, Exam("a").study_uid, Keep.LAST, "operator")
    site.drain()
    erase(site)
    assert traces(site, ["Zyxwood", "ID73519", "Xanthos", Exam("a").sop_uid(1)]) == []
    assert (site.count(revisions), site.result()["status"], len(contents(site)["spool"])) == (1, "graded", 1)


def test_a_corrected_study_loses_the_wrong_patient_and_keeps_its_review(site, pacs):
    outbox_sender = outbox_sender_of(site, pacs)
    site.send(scan(exam("a"), shade=SUSPICIOUS))
    site.drain()
    Reader(site).sign()
    deliver(outbox_sender)
    site.send(scan(exam("a", STRANGER), shade=SUSPICIOUS))
    with site.database.writing() as connection:
        resolve_study(connection, Exam("a").study_uid, Keep.LAST, "operator")
    site.drain()
    deliver(outbox_sender)
    erase(site)
    assert traces(site, ["Zyxwood", "ID73519"]) == []
    assert Reader(site).study.nodules[1].decision == "accepted"


@on_sqlite
def test_an_id_whose_issuer_was_filled_in_is_no_other_patient(site, command):
    site.send(scan(exam("a", replace(PATIENT, issuer=""))), scan(exam("a"), 2))
    assert "'NORTH'" in command("purge", "ID73519", "--yes", expect=4)
    assert site.count(images) == 2
    erase(site)
    assert traces(site, ["Zyxwood"]) == []


@on_sqlite
def test_another_patients_held_images_are_not_lost_with_the_study(site):
    site.send(scan(exam("a")), scan(exam("a", STRANGER), 2))
    with pytest.raises(PurgeError, match="thyrad resolve"):
        erase(site)
    assert site.count(images) == 2


@on_sqlite
def test_rule_9_a_purge_that_is_given_another_spool_erases_nothing(site, tmp_path):
    site.send(shared := site.save(scan(exam("a"))), scan(exam("a"), 2), scan(exam("a"), 3))
    (other := FolderSpool(tmp_path / "trial")).prepare()
    with other.receive([shared.read_bytes()]):
        pass
    with pytest.raises(SpoolError, match="THYRAD_HOME"):
        purge(site.database, other, PERSON, "operator")
    assert site.count(images) == 3


def test_a_worker_with_the_images_in_hand_stores_nothing(site):
    site.send(scan(exam("a")))
    lease = site.claim()
    erase(site)
    site.send(scan(exam("b", STRANGER)))  # SQLite gives it the same ids.
    assert (site.finish(lease), site.count(findings)) == (0, 0)


def test_a_purge_waits_for_a_report_that_is_being_made(site, pacs, monkeypatch):
    monkeypatch.setattr("worker.retention.purge.BUSY_TIMEOUT_SECONDS", 0)
    refusals = []

    def make(order):
        try:
            erase(site)
        except BusyError as error:
            refusals.append(error)
        return render_and_spool(order)

    outbox_sender = outbox_sender_of(site, pacs, make=make)
    site.send(scan(exam("a")))
    site.drain()
    deliver(outbox_sender)
    assert (len(refusals), site.count(studies)) == (1, 1)


@on_sqlite
def test_an_interrupted_purge_is_finished_by_the_next(site, command, monkeypatch):
    site.send(scan(exam("a")))
    with monkeypatch.context() as patch, pytest.raises(SpoolError):
        patch.setattr(FolderSpool, "remove", Mock(side_effect=SpoolError))
        erase(site)
    assert (site.count(studies), traces(site, ["Zyxwood"])) == (0, ["Zyxwood"])
    command("purge", "ID73519", "--issuer", "NORTH", "--yes", "--no-search", expect=4)
    assert traces(site, ["Zyxwood"]) == []


@on_sqlite
def test_a_reader_that_keeps_old_pages_alive_is_reported(site, monkeypatch):
    monkeypatch.setattr("worker.retention.purge.BUSY_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr("worker.store.database.SQLITE_BUSY_SECONDS", 0)
    site.send(scan(exam("a")))
    site.database.engine.dispose()
    with closing(sqlite3.connect(site.database.file, isolation_level=None)) as other:
        other.executescript("BEGIN; SELECT * FROM studies;")
        with pytest.raises(BusyError, match="another program"):
            erase(site)


@on_sqlite
def test_nothing_is_erased_without_a_confirmation(site, command, monkeypatch):
    site.send(scan(exam("a", replace(PATIENT, issuer=""))))
    assert "--yes" in command("purge", "ID73519", typed="ID73519\n", expect=1)
    command("purge", " ", "--yes", expect=2)
    monkeypatch.setattr("typer.testing._NamedTextIOWrapper.isatty", lambda _: True, raising=False)
    command("purge", "ID73519", typed="y\n", expect=1)
    assert site.count(studies) == 1
    command("purge", "ID73519", typed="ID73519\n")
    assert site.count(studies) == 0
