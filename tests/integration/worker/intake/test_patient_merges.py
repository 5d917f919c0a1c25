"""Merged patients stay together, and a wrong merge can be undone."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import pytest
from sqlalchemy import select

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam
from tests.integration.worker.retention.test_purge import traces
from tests.support.outbox import deliver, ris_sender_of
from tests.support.reviewing import Reader
from tests.support.servers import wait_until
from tests.support.site import SUSPICIOUS, scan
from worker.common.errors import MergeError
from worker.feedback.matching import match_study
from worker.feedback.pseudonyms import Pseudonyms
from worker.feedback.specimens import Specimen
from worker.intake.patient_merging import merge_patients, merges_of
from worker.intake.patient_unmerging import unmerge_patient
from worker.intake.patient_updates import update_patient
from worker.intake.resolution import resolve_study
from worker.results.filters import Filter
from worker.retention.erasure import Person
from worker.retention.purge import purge
from worker.review.actions import LinkPrior, RecordPathology
from worker.review.priors import prior_studies
from worker.store.edits import Pathology
from worker.store.patients import PatientId
from worker.store.states import Keep
from worker.store.tables import studies

A = Patient("IDALPHA", "H", "Trauma^Zyxwood", 63, date(1960, 1, 1), "M")
B = Patient("IDBRAVO", "H", "Doe^Quillon", 54, date(1970, 2, 3), "F")
C = Patient("IDCHARLIE", "H", "Roe^Xanthe", 54, date(1970, 2, 3), "F")
OLD, NEW = Exam("old", A, day=date(2023, 5, 1)), Exam("new", B, day=date(2024, 5, 1))


def id_of(patient):
    return PatientId(patient.id, patient.issuer)


def grade(site, *exams, number=1):
    site.send(*(scan(exam, number, SUSPICIOUS) for exam in exams))
    site.drain()


def merge(site, old, new, site_issuer=None, **options):
    with site.database.writing() as connection:
        return merge_patients(
            connection, merges_of(id_of(old), id_of(new), site_issuer), {}, "operator", **options
        )


def unmerge(site, old):
    with site.database.writing() as connection:
        undone = unmerge_patient(connection, id_of(old), "operator")
    site.drain()
    return undone


def update(site, patient, **demographics):
    with site.database.writing() as connection:
        update_patient(connection, [id_of(patient)], demographics, "operator")
    site.drain()


def column(site, name):
    return [row[name] for row in site.rows(f"SELECT {name} FROM studies ORDER BY study_date, id")]


def link(site):
    Reader(site, exam="new").do(LinkPrior(nodule=1, study_uid=OLD.study_uid, prior_nodule=1))


def test_a_merged_patients_studies_priors_pathology_and_search_stay_together_and_signed(site, database_url):
    grade(site, OLD, NEW, Exam("namesake", replace(A, issuer="OTHER"), day=date(2025, 1, 1)))
    old = Reader(site, exam="old")
    old.do(RecordPathology(nodule=1, kind="cytology", result="benign", bethesda=2))
    signature = old.sign().signature
    assert (merge(site, A, B), merge(site, A, B)) == (1, 0)
    site.drain()
    assert column(site, "patient_name") == [B.name, B.name, A.name]
    assert (old.study.stage, old.study.signature) == ("signed", signature)
    link(site)
    assert site.rows("SELECT patient_id FROM pathology_results") == [{"patient_id": B.id}]
    with site.database.reading() as connection:
        assert [prior.study_uid for prior in prior_studies(connection, Reader(site, exam="new").study)] == [
            OLD.study_uid
        ]
        specimen = Specimen(2, Pathology("cytology", "benign"), A.id, "H", None, NEW.day, None, None)
        assert match_study(connection, specimen) == Reader(site, exam="new").study.study_id
    found = {
        search: len(site.reports(Filter(search=search, issuer="H"))) for search in ("quillon", B.id, A.id)
    }
    assert found == {"quillon": 2, B.id: 2, A.id: 1}


def test_follow_up_is_listed_under_the_surviving_id_and_a_later_scan_counts_only_while_merged(site):
    def listed():
        query = "SELECT patient_id, later_study_id FROM follow_up_entries JOIN studies s ON s.id = study_id"
        return [(row["patient_id"], bool(row["later_study_id"])) for row in site.rows(query)]

    grade(site, OLD, NEW)
    Reader(site, exam="old").sign()
    before = listed()
    merge(site, A, B)
    assert (before, listed()) == ([(A.id, False)], [(B.id, True)])
    assert site.rows("SELECT patient_id FROM follow_ups") == [{"patient_id": B.id}]
    unmerge(site, A)
    assert listed() == before


def test_a_merged_patient_has_one_pseudonym_in_an_export(site):
    grade(site, OLD, NEW)
    merge(site, A, B)
    with site.database.writing() as connection:
        pseudonyms = Pseudonyms.of_site(connection)
        assert len({pseudonyms.patient(study) for study in connection.execute(select(studies))}) == 1


def test_late_and_resent_images_follow_a_chain_of_merges_and_are_not_held(site, database_url):
    grade(site, OLD, NEW)
    Reader(site, exam="new").sign()
    merge(site, A, B), merge(site, B, C)
    update(site, C, patient_name=C.name)
    grade(site, replace(NEW, patient=C), OLD)
    assert Reader(site, exam="new").study.stage == "signed"
    for number, patient in enumerate((A, B, C), 2):
        grade(site, replace(OLD, patient=patient), number=number)
    grade(site, Exam("late", A, day=date(2025, 1, 1)))
    assert [column(site, name) for name in ("patient_id", "patient_name", "status", "alert")] == [
        [value] * 3 for value in (C.id, C.name, "graded", None)
    ]
    assert len(site.result("old")["images"]) == 4
    grade(site, replace(OLD, patient=replace(A, name="Else^Body")), number=5)
    assert column(site, "status")[0] == "held"


def test_a_new_study_under_a_merged_id_with_another_birth_date_raises_an_alert(site):
    grade(site, NEW)
    merge(site, A, B)
    grade(site, OLD)
    assert [column(site, name)[0] for name in ("patient_id", "patient_name", "alert")] == [
        B.id,
        A.name,
        "merge_conflict",
    ]


def test_a_study_that_was_held_before_the_merge_came_is_resolved_as_one_patients(site):
    grade(site, OLD)
    grade(site, replace(OLD, patient=B), number=2)
    merge(site, B, A)
    with site.database.writing() as connection:
        resolve_study(connection, OLD.study_uid, Keep.LAST, "operator")
    site.drain()
    assert (column(site, "patient_id"), len(site.result("old")["images"])) == ([A.id], 2)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_study_that_arrives_during_a_merge_follows_it(site, database_url):
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'patient_merges'::regclass"
    with ThreadPoolExecutor(1) as pool, site.database.writing() as connection:
        merge_patients(connection, merges_of(id_of(A), id_of(B), None), {}, "operator")
        sending = pool.submit(site.send, scan(OLD))
        wait_until(lambda: sending.done() or site.rows(waiting))
    assert column(site, "patient_id") == [B.id]


def test_a_merge_may_be_reversed_but_not_redirected_and_an_id_change_must_not_take_anothers_id(site):
    grade(site, OLD, NEW)
    with pytest.raises(MergeError, match="another birth date"):
        merge(site, A, B, id_change=True)
    with pytest.raises(MergeError, match="placeholder"):
        merge(site, Patient("UNKNOWN"), B)
    merge(site, A, B)
    with pytest.raises(MergeError, match="third patient"):
        merge(site, A, C)
    merge(site, B, A)
    assert column(site, "patient_id") == [A.id, A.id]
    unmerge(site, B)
    assert column(site, "patient_id") == [A.id, B.id]


def test_rule_7_only_a_birth_date_that_makes_the_patient_a_child_reopens_a_signed_study(site):
    grade(site, NEW)
    reader = Reader(site, exam="new")
    reader.sign()
    update(site, B, birth_date=date(1980, 1, 1))
    assert (reader.study.stage, reader.study.age_years) == ("signed", 44)
    update(site, B, birth_date=date(2010, 1, 1))
    assert (reader.study.stage, reader.study.age_years) == ("reopened", 14)


def test_undoing_a_merge_restores_both_patients_and_recalls_what_was_sent_meanwhile(site, ris, database_url):
    sender = ris_sender_of(site, ris, mode=None)
    grade(site, OLD, NEW)
    Reader(site, exam="old").sign()
    deliver(sender)
    merge(site, A, B), merge(site, B, C)
    grade(site, Exam("late", A, accession="LATE", day=date(2025, 1, 1)))
    link(site)
    Reader(site, exam="new").sign(), Reader(site, exam="late").sign()
    deliver(sender)
    assert unmerge(site, A) == (2, 2, 1)
    deliver(sender)
    assert column(site, "patient_id") == [A.id, C.id, A.id]
    assert column(site, "patient_name") == [A.name, B.name, A.name]
    assert column(site, "review_stage") == ["signed", "reopened", "reopened"]
    assert column(site, "alert") == [None, "merge_undone", "merge_undone"]
    recall = ris.offers[-1]
    assert (recall.message["PID.F3.R1.C1"], recall.field("OBR", 18), recall.status) == (C.id, "LATE", "C")
    assert "WITHDRAWN" in recall.text
    grade(site, OLD, number=2)
    assert column(site, "status") == ["graded"] * 3
    with pytest.raises(MergeError, match="No merge has retired"):
        unmerge(site, A)


def test_a_purge_erases_a_merged_patient_under_every_id(site, database_url):
    grade(site, OLD, NEW)
    merge(site, A, B, site_issuer="H"), merge(site, B, C, site_issuer="H")
    link(site)
    secrets = [A.id, B.id, C.id, "Zyxwood", "Quillon", OLD.study_uid, NEW.study_uid]
    assert traces(site, secrets) == secrets
    purge(site.database, site.spool, Person(A.issuer, A.id), "operator")
    assert (site.count(studies), traces(site, secrets)) == (0, [])


@pytest.mark.parametrize("signed", [False, True])
def test_a_purge_leaves_no_uid_in_the_prior_links_of_a_patient_who_was_wrongly_merged(
    site, database_url, signed
):
    grade(site, OLD, NEW)
    merge(site, A, B)
    link(site)
    if signed:
        Reader(site, exam="new").sign()
    unmerge(site, A)
    purge(site.database, site.spool, Person(A.issuer, A.id), "operator")
    assert (column(site, "patient_id"), traces(site, [A.id, "Zyxwood", OLD.study_uid])) == ([B.id], [])
    assert Reader(site, exam="new").study.nodules[1].edits.prior is None


def test_a_purge_leaves_no_uid_in_the_prior_links_of_a_study_that_was_corrected(site):
    grade(site, OLD, replace(NEW, patient=A))
    link(site)
    site.send(scan(NEW, 1, SUSPICIOUS))
    with site.database.writing() as connection:
        resolve_study(connection, NEW.study_uid, Keep.LAST, "operator")
    site.drain()
    purge(site.database, site.spool, Person(A.issuer, A.id), "operator")
    assert (column(site, "patient_id"), traces(site, [A.id, "Zyxwood", OLD.study_uid])) == ([B.id], [])
