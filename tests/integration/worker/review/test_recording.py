"""Actions, signatures and pathology in the database."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from threading import Barrier

import pytest
from sqlalchemy import delete, text
from sqlalchemy.exc import IntegrityError

from pipeline.core.descriptors import System
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.phantoms.study import random_study
from tests.support.detections import HEALTHY, box, detection, image
from tests.support.reviewing import ALL_FIVE, LOW, PATIENT, Reader, exam_of, side_by_side, sop
from worker.common.errors import ReviewError, SigningError, StaleReviewError, UnknownStudyError
from worker.common.processes import IsolatedProcess
from worker.review.actions import (
    Accept,
    BlindRead,
    Correct,
    Draw,
    LinkPrior,
    RecordPathology,
    Reject,
    RetractPathology,
    SetSide,
    SetSize,
    Sign,
    UnlinkPrior,
)
from worker.review.loading import load_history
from worker.review.priors import prior_studies
from worker.review.recording import record
from worker.review.retained_images import reviewed_sop_uids
from worker.store.tables import audit_events, reviews, studies
from worker.store.tables.review import blinded_reads, pathology, readings, showings

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def at_once(*tasks):
    """What each returned, or the error that it was refused with."""
    barrier = Barrier(len(tasks))

    def run(task):
        barrier.wait()
        try:
            return task()
        except ReviewError as error:
            return error

    with ThreadPoolExecutor(len(tasks)) as pool:
        return list(pool.map(run, tasks))


def test_a_review_shows_in_sql_and_the_models_result_is_kept(site, clinic):
    ann = clinic.grade({1: side_by_side()})
    model, stored = ann.study.model, site.rows("SELECT * FROM grades ORDER BY id")
    ann.do(Reject(nodule=1, reason="A vessel"))
    ann.do(Correct(nodule=2, margin="irregular", foci={"punctate"}))
    ann.do(SetSide(nodule=2, side="left"))
    study = ann.do(SetSize(nodule=2, dimensions_mm=(9, 16.04, 11)))
    assert (study.stage, study.model, list(study.active_nodules)) == ("started", model, [2])
    assert site.rows("SELECT * FROM grades ORDER BY id") == stored
    ann.do(Sign())
    columns = "nodule, source, category, advice, size_mm, margin, review"
    assert [tuple(row.values()) for row in site.rows(f"SELECT {columns} FROM nodule_results")] == [
        (2, "reader", "4C", "fna", 16.0, "irregular", "signed")
    ]
    by_system = {row["system"]: row["category"] for row in site.rows("SELECT * FROM reading_grades")}
    assert by_system == {"acr": "TR5", "ctirads": "4C", "eu": "5", "kwak": "4C", "ktirads": "4"}
    with site.database.reading() as connection:
        entries = load_history(connection, study.study_id)
    assert [entry.action for entry in entries] == ["reject", "correct", "set_side", "set_size", "sign"]
    assert {(entry.reviewer, entry.revision) for entry in entries} == {(ann.name, 1)}
    assert (entries[0].content, site.count(audit_events)) == ({"reason": "A vessel"}, 5)


def test_the_database_refuses_to_rewrite_a_review_and_still_deletes_a_study(site, clinic):
    ann = clinic.grade({1: side_by_side()})
    ann.do(BlindRead(nodules=()))
    ann.do(RecordPathology(nodule=1, kind="cytology", bethesda=2))
    ann.sign()
    for table, column in (("reviews", "reviewer"), ("showings", "reader"), ("blinded_reads", "reader")):
        for statement in (f"UPDATE {table} SET {column} = 'someone else'", f"DELETE FROM {table}"):
            with pytest.raises(IntegrityError, match="append-only"):
                site.execute(text(statement))
    site.execute(delete(studies))
    assert [site.count(table) for table in (reviews, readings, showings, blinded_reads, pathology)] == [0] * 5


@on_sqlite
def test_a_signature_needs_a_decision_on_every_nodule_and_an_amendment_needs_another(site, clinic):
    ann = clinic.grade({1: side_by_side()})
    ann.do(Accept(nodule=1))
    with pytest.raises(SigningError, match="Neither accepted nor rejected: nodule 2"):
        ann.do(Sign())
    assert "PRELIMINARY" in ann.report.text and "not yet reviewed" in ann.report.text
    signed = ann.sign()
    assert "Signed by Ann Roe" in ann.report.text and "not yet" not in ann.report.text
    assert ann.do(Accept(nodule=1)) == signed

    amended = ann.do(Reject(nodule=2))
    assert (amended.stage, amended.signature, site.result()["review"]) == (
        "amending",
        signed.signature,
        "preliminary",
    )
    assert "PRELIMINARY" in ann.report.text
    assert (ann.do(Sign()).stage, site.result()["review"]) == ("signed", "signed")


def test_a_state_that_another_reader_has_changed_is_neither_signed_nor_edited(site, clinic):
    ann, bob = clinic.grade({1: side_by_side()}), Reader(site, "Bob")
    first = ann.study.shown
    ann.do(Accept(nodule=1), first)
    second = ann.do(SetSide(nodule=1, side="left"), first).shown
    with pytest.raises(StaleReviewError):
        ann.sign(first)
    bob.do(RecordPathology(nodule=1, kind="cytology", bethesda=2))
    third = ann.do(Accept(nodule=2), second).shown
    bob.do(Correct(nodule=1, shape="taller"))
    for action in (Sign(), Reject(nodule=2)):
        with pytest.raises(StaleReviewError, match="changed since it was shown"):
            ann.do(action, third)
    unsigned = ann.study.shown
    ann.do(Sign())
    with pytest.raises(StaleReviewError, match="signed already"):
        ann.do(Reject(nodule=2), unsigned)


def test_of_two_readers_who_act_at_once_on_one_state_only_one_succeeds(site, clinic):
    ann, bob = clinic.grade({1: side_by_side()}), Reader(site, "Bob")
    for turn in range(4):
        shown = ann.do(SetSize(nodule=1, dimensions_mm=(10 + turn,))).shown
        rival = Sign(accept_remaining=True) if turn % 2 else SetSize(nodule=1, dimensions_mm=(30,))
        ours, theirs = at_once(lambda: ann.sign(shown), lambda: bob.do(rival, shown))  # noqa: B023
        assert isinstance(ours, StaleReviewError) != isinstance(theirs, StaleReviewError)
        assert ann.study.stage != "signed" or f"{10 + turn} mm" in ann.study.signature.text


def test_rule_8_a_signature_that_races_a_late_image_never_covers_it(site, clinic):
    ann = clinic.grade({1: HEALTHY})
    for number in range(2, 6):
        shown = ann.study.shown
        signed, _ = at_once(lambda: ann.sign(shown), lambda: clinic.grade({number: HEALTHY}))  # noqa: B023
        study = ann.study
        assert (study.shown.revision, site.result()["review"]) == (number, "preliminary")
        if not isinstance(signed, StaleReviewError):
            assert (study.stage, study.signature.revision) == ("reopened", shown.revision)


def test_pathology_leaves_a_signature_valid(site, clinic):
    ann = clinic.grade({1: side_by_side()})
    signed = ann.sign()
    lab = Reader(site, "Laboratory")
    lab.do(RecordPathology(nodule=1, kind="cytology", bethesda=2))
    lab.do(RecordPathology(nodule=1, kind="cytology", bethesda=5, sampled_on=date(2024, 6, 1)))
    study = lab.do(RecordPathology(nodule=1, kind="histology", result="malignant", diagnosis="Papillary"))
    assert (study.stage, study.shown, ann.report.text) == ("signed", signed.shown, signed.signature.text)
    assert [(sample.result, sample.bethesda) for sample in study.nodules[1].pathology] == [
        ("indeterminate", 5),
        ("malignant", None),
    ]
    for action, cause in (
        (Reject(nodule=1), "has a pathology result"),
        (RetractPathology(nodule=2, kind="cytology"), "has no cytology result"),
        (RecordPathology(nodule=2, kind="cytology", bethesda=2, sampled_on=date(2999, 1, 1)), "future"),
    ):
        with pytest.raises(ReviewError, match=cause):
            ann.do(action)
    assert len(lab.do(RetractPathology(nodule=1, kind="histology")).nodules[1].pathology) == 1


@on_sqlite
def test_rule_4_a_nodule_added_to_a_clear_study_has_a_size_only_with_a_scale(site, clinic):
    site.configure(system=System.ACR)
    clinic.grade({1: HEALTHY})
    ann = clinic.grade({2: HEALTHY}, regions=())
    draw = Draw(sop_uid=sop(1), outline=box(100, 100, 159, 119))
    shown = ann.study.shown
    study = record(
        site.database, site.spool, ann.study_uid, draw, reader="Ann", shown=shown, system=System.ACR
    )
    assert (study.model.status, study.result.status, site.result()["status"]) == (
        "no_nodule",
        "graded",
        "graded",
    )
    assert (study.nodules[1].nodule.size.largest_mm, study.nodules[1].nodule.size.lower_bound) == (19.9, True)
    with pytest.raises(SigningError, match="no descriptors"):
        ann.sign()
    ann.do(Draw(sop_uid=sop(2), outline=LOW))
    unscaled = ann.do(Correct(nodule=2, **ALL_FIVE)).nodules[2]
    assert (unscaled.decision, unscaled.nodule.size) == ("added", None)
    assert (unscaled.nodule.grade.category, unscaled.nodule.grade.advice) == ("TR3", "undetermined")
    with site.database.reading() as connection:
        assert reviewed_sop_uids(connection, [study.study_id]) == {study.study_id: {sop(1), sop(2)}}
    ann.do(Reject(nodule=1))
    assert ann.do(Reject(nodule=2)).result == study.model


@on_sqlite
def test_an_outline_on_a_phantom_is_measured_by_its_ruler_in_an_isolated_process(site, clinic):
    phantom = replace(random_study(3, nodules=0, healthy=1), exam=exam_of(), calibrated=False)
    clinic.findings[sop(1)] = HEALTHY
    site.send(*phantom.datasets())
    clinic.drain()
    (pane,) = phantom.images[0][0].panes
    ann, action = Reader(site), Draw(sop_uid=sop(1), outline=box(pane.left + 50, pane.top + 50, 49, 99))
    with IsolatedProcess() as process:
        study = record(
            site.database,
            site.spool,
            ann.study_uid,
            action,
            reader="Ann",
            shown=ann.study.shown,
            process=process,
        )
    seen = study.nodules[1].nodule.key_view.detection
    assert (seen.size.source, seen.clipped, seen.descriptors.shape["taller"]) == ("ruler", False, 1)
    assert seen.size.height_mm == pytest.approx(100 * pane.mm_per_pixel[1], rel=0.03)


@on_sqlite
def test_rule_2_rejecting_every_nodule_does_not_clear_a_study_with_a_failed_image(clinic):
    failed = ImageFindings(Outcome.FAILED, Reason.CORRUPT, "it is corrupt")
    study = clinic.grade({1: image(detection()), 2: failed}).do(Reject(nodule=1))
    assert (study.result.status, study.result.complete) == ("failed", False)
    study = clinic.grade({1: image(detection()), 2: HEALTHY}, exam_of("b")).do(Reject(nodule=1))
    assert (study.result.status, study.result.summary) == (
        "no_nodule",
        "Nodules: none detected in 2 of 2 images.",
    )
    assert "Lymph nodes were not assessed." in Reader(clinic.site, exam="b").report.text


def test_a_refused_action_names_its_cause_and_leaves_nothing(site, clinic):
    ann = clinic.grade({1: side_by_side()})
    clinic.grade({1: HEALTHY}, exam_of("b"))
    for action, cause in (
        (Accept(nodule=10**30), "no nodule"),
        (Draw(sop_uid=sop(1, "b"), outline=LOW), "no part of this revision"),
        (Draw(sop_uid=sop(1), frame=2, outline=LOW), "no frame 2"),
        (Draw(sop_uid=sop(1), outline=box(300, 200, 100, 50)), "leaves the image, which is 400 by 300"),
        (Draw(sop_uid=sop(1), outline=[(1, 1), (50, 50), (99, 99)]), "next to nothing"),
    ):
        with pytest.raises(ReviewError, match=cause):
            ann.do(action)
    for name in (" ", "Nul\0"):
        with pytest.raises(ReviewError, match="reviewer's name"):
            Reader(site, name).sign()
    with pytest.raises(UnknownStudyError):
        record(site.database, site.spool, "1.2\0", Sign(), reader="Ann", shown=ann.study.shown)
    for row in site.rows("SELECT digest FROM images"):
        site.spool.path(row["digest"]).unlink()
    with pytest.raises(ReviewError, match="no longer kept"):
        ann.do(Draw(sop_uid=sop(1), outline=LOW))
    assert [site.count(table) for table in (reviews, readings, audit_events, showings)] == [0] * 4


def test_rule_9_a_prior_is_an_earlier_study_of_the_same_issuer_and_id(site, clinic):
    site.configure(system=System.ACR)
    found, last_year = {1: image(detection())}, date(2023, 5, 1)
    earlier = clinic.grade(found, exam_of("earlier", day=last_year))
    later = clinic.grade(found, exam_of("later", day=date(2025, 1, 1)))
    elsewhere = clinic.grade(
        found, exam_of("elsewhere", day=last_year, patient=replace(PATIENT, issuer="OTHER"))
    )
    ann = clinic.grade(found)
    with site.database.reading() as connection:
        assert [prior.study_uid for prior in prior_studies(connection, ann.study)] == [earlier.study_uid]
    for other, number, cause in (
        (elsewhere, 1, "not another study of this patient"),
        (ann, 1, "not another study of this patient"),
        (later, 1, "earlier date"),
        (earlier, 2, "prior study: The study has no nodule 2"),
    ):
        with pytest.raises(ReviewError, match=cause):
            ann.do(LinkPrior(nodule=1, study_uid=other.study_uid, prior_nodule=number))

    link = LinkPrior(nodule=1, study_uid=earlier.study_uid, prior_nodule=1)
    ann.do(SetSize(nodule=1, dimensions_mm=(14, 12, 10)))
    ann.do(link)
    assert "Growth cannot be judged" in ann.report.text
    earlier.do(SetSize(nodule=1, dimensions_mm=(10, 10, 8)))
    with pytest.raises(SigningError, match="prior of nodule 1 has changed"):
        ann.sign()
    earlier.sign()
    ann.do(link)
    signed = ann.sign().signature.text
    assert "Previously, on 1 May 2023: 10 x 10 x 8 mm, TR4. Significant growth" in signed
    earlier.do(Reject(nodule=1))
    assert ann.report.text == signed
    ann.do(UnlinkPrior(nodule=1))
    assert "Previously" not in ann.report.text


@on_sqlite
def test_growth_is_not_signed_against_a_prior_in_the_other_lobe(clinic):
    earlier = clinic.grade({1: image(detection())}, exam_of("earlier", day=date(2023, 5, 1)))
    earlier.do(SetSide(nodule=1, side="right"))
    ann = clinic.grade({1: image(detection())})
    ann.do(LinkPrior(nodule=1, study_uid=earlier.study_uid, prior_nodule=1))
    ann.do(SetSide(nodule=1, side="left"))
    with pytest.raises(SigningError, match="different lobes"):
        ann.sign()
    ann.do(SetSide(nodule=1, side="right"))
    assert ann.sign().stage == "signed"


@on_sqlite
@pytest.mark.parametrize("patient_id", ["", "UNKNOWN"])
def test_rule_9_studies_without_a_patient_id_are_nobodys_priors(clinic, patient_id):
    nobody, found = replace(PATIENT, id=patient_id), {1: image(detection())}
    earlier = clinic.grade(found, exam_of("earlier", patient=nobody, day=date(2020, 1, 1)))
    with pytest.raises(ReviewError, match="not another study of this patient"):
        clinic.grade(found, exam_of(patient=nobody)).do(
            LinkPrior(nodule=1, study_uid=earlier.study_uid, prior_nodule=1)
        )
