"""Whose study it is: what holds one, and what each ruling does."""

import pytest

from pipeline.dicom.discover import discover
from pipeline.phantoms.dicom import Exam
from tests.support.notes import QUALITY, rejection_note
from tests.support.outbox import deliver, outbox_sender_of
from tests.support.pacs import NOTE, errors_in, rejected_by, replaced
from tests.support.reviewing import Reader
from tests.support.site import CLEAR, MILD, SUSPICIOUS, outcomes, scan
from worker.common.errors import ReviewError
from worker.intake.from_files import FileIntake
from worker.intake.recorder import IntakeOptions
from worker.intake.resolution import preview_resolution, resolve_study
from worker.results.worklist import patient_history
from worker.review.actions import RecordPathology, Redo, RetractPathology, Undo
from worker.store.states import Keep

ANALYSED = ("analysed", None)
UID = Exam("a").study_uid
ANN = {"PatientID": "1", "PatientName": "Doe^Ann", "PatientBirthDate": "19500304", "AccessionNumber": "A1"}
BOB = {"PatientID": "2", "PatientName": "Roe^Bob", "PatientBirthDate": "19680920", "AccessionNumber": "A2"}


def image(person, number=1, shade=SUSPICIOUS, key="a", **changes):
    dataset = scan(key, number, shade)
    dataset.update(person | changes)
    return dataset


def grade(site, *datasets):
    receipt = site.send(*datasets)
    site.drain()
    return receipt


def resolve(site, keep=Keep.LAST, study_uid=UID):
    with site.database.writing() as connection:
        ruling = resolve_study(connection, study_uid, keep, "operator")
    site.drain()
    return ruling


def studies(site, *columns):
    rows = site.rows(f"SELECT {', '.join(columns)} FROM studies ORDER BY id")
    return [tuple(row.values()) for row in rows]


def audited(site, action):
    rows = site.rows(f"SELECT patient_id FROM audit_events WHERE action = '{action}' ORDER BY id")
    return [row["patient_id"] for row in rows]


@pytest.mark.parametrize("patient_id", ["--", "", "1"])
def test_two_people_with_one_id_are_held(site, patient_id):
    grade(site, image(ANN, PatientID=patient_id), image(BOB, 2, PatientID=patient_id))
    assert outcomes(site.result()) == [ANALYSED, ("held", "other_patient")]
    resolve(site)
    assert studies(site, "patient_name", "status") == [("Doe^Ann", "graded"), ("Roe^Bob", "graded")]


def test_a_first_image_that_names_nobody_does_not_join_two_people(site):
    grade(site, image(dict.fromkeys(ANN, "")), image(ANN, 2), image(BOB, 3))
    assert outcomes(site.result()) == [ANALYSED, ANALYSED, ("held", "other_patient")]


@pytest.mark.parametrize("together", [True, False])
def test_a_resend_that_fills_in_values_is_the_same_patient_with_the_newer_ones(
    site, pacs, database_url, together
):
    outbox_sender = outbox_sender_of(site, pacs, None)
    sparse = site.save(image(ANN, AccessionNumber="", PatientName="DOE^A", StudyDescription="US ABDOMEN"))
    full = image(ANN, IssuerOfPatientID="ARCHIVE")
    if not together:
        grade(site, sparse)
        assert site.result()["status"] == "not_gradable"
    receipt = grade(site, sparse, full)
    result = site.result()
    assert (result["status"], outcomes(result)) == ("graded", [ANALYSED])
    assert [file.reason for file in receipt.rejected] == ["duplicate"]
    assert (result["patient"], result["accession"]) == (
        {"id": "1", "issuer": "ARCHIVE", "name": "Doe^Ann", "sex": ""},
        "A1",
    )
    Reader(site).sign()
    deliver(outbox_sender)
    (report,) = pacs.stored()
    assert (report.IssuerOfPatientID, report.AccessionNumber) == ("ARCHIVE", "A1")


def test_tidying_leaves_a_signature_and_a_nodule_standing_and_is_used_in_the_report(site, pacs):
    outbox_sender = outbox_sender_of(site, pacs, None)
    grade(site, image(ANN, PatientBirthDate=""), image(ANN, 2, CLEAR, PatientBirthDate=""))
    Reader(site).sign()
    grade(site, image(ANN, 2, CLEAR, IssuerOfPatientID="ARCHIVÉ"), image(ANN, StudyDescription="US ABDOMEN"))
    assert studies(site, "status", "review", "revision") == [("graded", "signed", 1)]
    deliver(outbox_sender)
    (report,) = pacs.stored()
    assert (report.IssuerOfPatientID, report.PatientBirthDate) == ("ARCHIVÉ", "19500304")


def test_a_birth_date_that_shows_a_child_takes_the_advice_away(site):
    grade(site, image(ANN, PatientBirthDate=""))
    Reader(site).sign()
    grade(site, image(ANN, PatientBirthDate="19900101"))
    assert (site.result()["review"], site.result()["nodules"][0]["advice"]) == ("preliminary", None)


def test_rule_10_the_same_pixels_under_a_corrected_id_keep_their_review(site, pacs, database_url):
    outbox_sender, reader = outbox_sender_of(site, pacs, None), Reader(site)
    grade(site, image(ANN), image(ANN, 2, CLEAR))
    reader.sign()
    reader.do(RecordPathology(nodule=1, kind="cytology", bethesda=6))
    deliver(outbox_sender)
    misfiled = {offer.dataset.SOPInstanceUID for offer in pacs.offers}
    grade(site, image(ANN, PatientID="7"), image(ANN, 2, CLEAR, PatientID="7"))
    with site.database.reading() as connection:
        assert "the signed study of Doe, Ann (id 1," in preview_resolution(connection, UID, Keep.LAST)
    assert resolve(site).recalled == 1

    assert studies(site, "patient_id", "review_stage", "alert") == [("7", "reopened", "patient_corrected")]
    nodule = reader.study.nodules[1]
    assert (nodule.decision, nodule.recheck_reason, nodule.pathology[0].bethesda) == ("accepted", None, 6)
    deliver(outbox_sender)
    (note,) = pacs.stored(NOTE)
    assert (note.PatientID, rejected_by(note), len(pacs.stored())) == ("1", ("113038", misfiled), 1)

    reader.sign()
    deliver(outbox_sender)
    report, key_image = (offer.dataset for offer in pacs.offers[3:])
    assert (report.PatientID, key_image.PatientID, report.PreliminaryFlag) == ("7", "7", "FINAL")
    assert (replaced(report), audited(site, "sign")) == ([], ["1", "7"])


@pytest.mark.parametrize("cause", ["replaced", "rejected"])
def test_rule_10_pathology_outlives_its_nodules_images_and_passes_to_no_other_nodule(
    site, database_url, cause
):
    for number, bethesda in ((1, 6), (2, 2)):
        grade(site, image(ANN, number))
        (nodule,) = Reader(site).study.active_nodules
        Reader(site).do(RecordPathology(nodule=nodule, kind="cytology", bethesda=bethesda))
        if cause == "replaced":
            grade(site, image(ANN, number, CLEAR))
            resolve(site)
        else:
            grade(site, rejection_note(scan(number=number), title=QUALITY))
    assert "pathology is kept" in " ".join(site.result()["notes"])
    grade(site, image(ANN, 3))
    assert [each.pathology for each in Reader(site).study.active_nodules.values()] == [()]
    kept = site.rows("SELECT patient_id, nodule, category, bethesda FROM pathology_results ORDER BY bethesda")
    assert [tuple(row.values()) for row in kept] == [("1", None, None, 2), ("1", None, None, 6)]


@pytest.mark.parametrize(
    ("removal", "reversal"), [(Undo(), Redo()), (RetractPathology(nodule=1, kind="cytology"), Undo())]
)
def test_rule_10_no_undo_or_redo_gives_pathology_to_a_nodule_in_other_pixels(site, removal, reversal):
    grade(site, image(ANN))
    reader = Reader(site)
    reader.do(RecordPathology(nodule=1, kind="cytology", bethesda=6))
    reader.do(removal)
    grade(site, image(ANN, shade=MILD))
    resolve(site)
    assert list(reader.study.active_nodules) == [1]
    with pytest.raises(ReviewError, match="set aside"):
        reader.do(reversal)
    assert site.rows("SELECT nodule FROM pathology_results") == []


def test_a_report_that_still_waits_never_goes_under_either_patient(site, pacs):
    outbox_sender = outbox_sender_of(site, pacs, None)
    grade(site, image(ANN))
    Reader(site).sign()
    grade(site, image(BOB))
    assert resolve(site).recalled == 0
    deliver(outbox_sender)
    assert pacs.offers == []


def test_rule_10_two_people_become_two_studies_and_history_stays_with_each(site, pacs, database_url):
    outbox_sender = outbox_sender_of(site, pacs, None)
    grade(site, image(ANN))
    Reader(site).sign()
    Reader(site).do(RecordPathology(nodule=1, kind="cytology", bethesda=6))
    grade(site, image(BOB, 1, MILD))
    resolve(site)
    assert studies(site, "patient_id", "review_stage") == [("1", "signed"), ("2", "unread")]
    assert site.rows("SELECT patient_id FROM pathology_results") == [{"patient_id": "1"}]
    assert (site.result()["patient"]["id"], audited(site, "sign")) == ("2", ["1"])
    assert site.rows("SELECT dicom_study_uid FROM study_results") == [{"dicom_study_uid": UID}] * 2
    deliver(outbox_sender)
    assert {(offer.dataset.PatientID, offer.dataset.StudyInstanceUID) for offer in pacs.offers} == {
        ("1", UID)
    }

    grade(site, image(ANN, 2, CLEAR), image(BOB, 3, CLEAR), image(BOB, 4, CLEAR))
    counts = site.rows("SELECT status, images FROM study_results ORDER BY study_id")
    assert counts == [{"status": "graded", "images": 2}, {"status": "graded", "images": 3}]


def test_an_operator_can_rule_that_both_sides_are_one_person(site):
    grade(site, image(ANN, PatientBirthDate="19500403"), image(ANN, 2, CLEAR))
    resolve(site, Keep.BOTH)
    assert outcomes(site.result()) == [ANALYSED] * 2
    assert studies(site, "birth_date", "status") == [("1950-03-04", "graded")]


def test_a_study_that_orthanc_moves_to_another_patient_shows_the_conflict(site, orthanc):
    orthanc.start()
    (stored,) = orthanc.upload(path := site.save(image(ANN)))
    grade(site, path)
    Reader(site).sign()
    change = {"Replace": {"PatientID": "2", "PatientName": "Roe^Bob"}, "Force": True, "KeepSource": False}
    orthanc.request("POST", f"/patients/{stored['ParentPatient']}/modify", json=change)
    (sop_uid,) = set(orthanc.instances()) - {Exam("a").sop_uid(1)}
    grade(site, orthanc.download(sop_uid))
    conflict = "accession_conflict"
    assert studies(site, "patient_id", "status", "alert") == [
        ("1", "graded", conflict),
        ("2", "held", conflict),
    ]
    resolve(site, Keep.LAST, studies(site, "study_uid")[1][0])
    assert studies(site, "status", "alert") == [("graded", conflict)] * 2


def test_a_conflict_shows_in_every_output_until_it_has_been_checked(site, thyrad, database_url):
    grade(site, image(ANN))
    Reader(site).sign()
    grade(site, image(BOB, key="b", AccessionNumber="A1"))
    resolve(site, Keep.LAST, Exam("b").study_uid)
    thyrad.settings["database_url"] = database_url
    assert "another patient's study has this accession number" in site.result()["notes"][0]
    for view in ("study_results", "nodule_results"):
        assert site.rows(f"SELECT alert FROM {view}") == [{"alert": "accession_conflict"}] * 2
    assert thyrad.run("status").stdout.count("accession_conflict") == 2

    assert "alert is cleared" in thyrad.run("resolve", UID, "--keep", "first").stdout
    assert (studies(site, "review", "alert")[0], audited(site, "dismiss")) == (("signed", None), ["1"])


def test_studies_are_one_patients_only_under_a_real_id_and_one_birth_date(site, database_url):
    people = ANN, ANN | {"PatientBirthDate": ""}, BOB | {"PatientID": "1"}, *[ANN | {"PatientID": "--"}] * 2
    for key, person in enumerate(people):
        grade(site, image(person, key=str(key), AccessionNumber=f"B{key}"))
    ids = [study_id for (study_id,) in studies(site, "id")]
    with site.database.reading() as connection:
        others = [[each.accession for each in patient_history(connection, ids[key])] for key in (0, 3)]
    assert others == [["B1"], []]


def test_setting_the_second_study_aside_ends_an_accession_conflict(site, database_url):
    grade(site, image(ANN), image(BOB, key="b", AccessionNumber="A1"))
    grade(site, image(ANN, 2), image(BOB, 2, key="b", AccessionNumber="A1"))
    assert (outcomes(site.result()), outcomes(site.result("b"))) == (
        [ANALYSED] * 2,
        [("held", "other_order")] * 2,
    )
    resolve(site, Keep.FIRST, Exam("b").study_uid)
    assert studies(site, "status", "alert") == [("graded", None), ("not_gradable", None)]


def test_a_reused_or_blank_accession_number_is_no_conflict_and_grade_only_flags_one(site):
    grade(
        site, image(ANN), image(ANN, key="b"), image(BOB, key="c", AccessionNumber="A1", StudyDate="20100101")
    )
    grade(site, image(ANN, key="d", AccessionNumber="0"), image(BOB, key="e", AccessionNumber="0"))
    assert set(studies(site, "status", "alert")) == {("graded", None)}
    files = discover([site.save(image(BOB, key="f", AccessionNumber="A1"))])
    FileIntake(site.settings, site.database, IntakeOptions(deliverable=False)).ingest(files)
    site.drain()
    assert studies(site, "status", "alert")[-1] == ("graded", "accession_conflict")


@pytest.mark.parametrize("protocol", ["dicom_url", "dicomweb_url"])
def test_orthanc_files_the_rejection_note_beside_the_report_that_it_rejects(site, orthanc, protocol):
    orthanc.start()
    outbox_sender = outbox_sender_of(site, type("Destination", (), {"url": getattr(orthanc, protocol)}))
    grade(site, image(ANN))
    deliver(outbox_sender)
    grade(site, image(BOB))
    resolve(site)
    deliver(outbox_sender)
    filed = {
        study["PatientMainDicomTags"]["PatientID"]: len(study["Series"])
        for study in orthanc.request("GET", "/studies?expand").json()
    }
    assert filed == {"1": 3, "2": 2}
    (note,) = site.rows("SELECT sop_uid FROM delivery_objects WHERE number = -1")
    assert errors_in(path := orthanc.download(note["sop_uid"])) == []
    assert [file.reason for file in site.send(path).rejected] == ["own_result"]
