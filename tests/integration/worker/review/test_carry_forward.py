"""A review across a late image, another bundle and an operator's ruling."""

import random
from dataclasses import replace
from unittest.mock import patch

import pytest
from sqlalchemy import text
from structlog.testing import capture_logs

from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.study import aggregate
from tests.support.detections import HEALTHY, box, certain, detection, image, kwak_scores
from tests.support.reviewing import ALL_FIVE, LEFT, LOW, PATIENT, RIGHT, Reader, exam_of, side_by_side, sop
from worker.common.errors import ReviewError, SigningError
from worker.intake.resolution import resolve_study
from worker.review import carry_forward
from worker.review.actions import (
    Accept,
    Correct,
    Draw,
    Merge,
    RecordPathology,
    Reject,
    SetSide,
    SetSize,
    Sign,
)
from worker.review.labels import load_labels
from worker.store.states import Keep
from worker.store.tables.review import pathology

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def _quiet():
    """Outside the service, structlog takes seconds to print a traceback with all its locals."""
    with capture_logs():
        yield


def decisions(study):
    return {
        number: (reviewed.decision, reviewed.recheck_reason) for number, reviewed in study.nodules.items()
    }


@pytest.fixture
def ann(clinic):
    """Has signed one nodule corrected, one rejected and one added."""
    ann = clinic.grade({1: side_by_side(), 2: HEALTHY})
    ann.do(Correct(nodule=1, margin="irregular"))
    ann.do(Reject(nodule=2))
    ann.do(Draw(sop_uid=sop(2), outline=LOW))
    ann.do(Correct(nodule=3, **ALL_FIVE))
    ann.do(Sign())
    return ann


def test_a_late_image_reopens_the_study_and_keeps_the_review(site, clinic, ann):
    signed = ann.study
    clinic.send({3: image(detection())})
    assert (ann.study.stage, ann.study.is_open) == ("reopened", False)
    clinic.drain()
    study = ann.study
    assert (study.stage, study.signature, site.result()["review"]) == (
        "reopened",
        signed.signature,
        "preliminary",
    )
    assert site.rows("SELECT review_stage FROM study_results") == [{"review_stage": "reopened"}]
    assert {number: study.nodules[number] for number in signed.nodules} == signed.nodules
    assert study.names[4] == "3"  # The rejected nodule leaves no gap.
    assert study.signing_obstacles == ["Neither accepted nor rejected: nodule 3."]
    with site.database.reading() as connection:
        assert load_labels(connection, [study.study_id]) == {study.study_id: []}
    assert ann.sign().signature.revision == 2


@on_sqlite
def test_another_bundle_that_sees_the_same_places_needs_no_recheck(clinic, ann):
    signed = ann.study
    swapped = image(detection(track=1, outline=box(24, 22, 140, 80)), detection(outline=RIGHT))
    clinic.reprocess({1: swapped, 2: image(detection(outline=box(104, 170, 120, 60)))})
    study = ann.study
    assert (study.bundle_id, study.stage, study.signing_obstacles) == ("second", "reopened", [])
    assert decisions(study) == {1: ("corrected", None), 2: ("rejected", None), 3: ("corrected", None)}
    assert [nodule.grades for nodule in study.result.nodules] == [
        nodule.grades for nodule in signed.result.nodules
    ]
    assert study.nodules[3].nodule.key_view.detection.outline == LOW


@on_sqlite
def test_what_the_reader_accepted_needs_a_recheck_once_the_model_says_otherwise(clinic):
    ann = clinic.grade({1: side_by_side()})
    ann.sign()
    clinic.reprocess({1: image(detection(outline=LEFT, scores=kwak_scores({"5": 1.0})))})
    study = ann.study
    assert "Its grade was 4B, and is now 5." in study.nodules[1].recheck_reason
    lost = study.nodules[2]
    assert (lost.recheck_reason, lost.model, lost.nodule.grade.source) == (
        "The model no longer finds it.",
        None,
        "reader",
    )
    clinic.grade({2: HEALTHY})
    with pytest.raises(SigningError, match=r"Nodule 1 needs a look.*Nodule 2 needs a look"):
        ann.sign()
    ann.do(Accept(nodule=1))
    ann.do(Reject(nodule=2))
    assert ann.do(Sign()).stage == "signed"


@on_sqlite
def test_pathology_alone_keeps_a_nodule_that_the_next_bundle_misses(clinic):
    ann = clinic.grade({1: side_by_side()})
    ann.do(RecordPathology(nodule=2, kind="histology", result="malignant"))
    clinic.grade({2: HEALTHY})
    assert ann.study.stage == "unread"
    clinic.reprocess({1: HEALTHY})
    (kept,) = ann.study.nodules.values()
    assert (kept.number, kept.pathology[0].result, ann.study.result.status) == (2, "malignant", "graded")
    assert "no longer finds it" in kept.recheck_reason


@on_sqlite
def test_nothing_of_a_review_passes_to_another_patients_images(site, clinic, ann):
    ann.do(RecordPathology(nodule=1, kind="cytology", bethesda=6))
    clinic.send({1: side_by_side(), 2: HEALTHY}, exam_of(patient=replace(PATIENT, id="MRN-2")), shade=91)
    with site.database.writing() as connection:
        resolve_study(connection, ann.study_uid, Keep.LAST, "operator")
    clinic.drain()
    study = ann.study
    assert set(decisions(study).values()) == {("undecided", None)}
    assert site.rows("SELECT patient_id FROM pathology_results") == [{"patient_id": PATIENT.id}]
    assert site.count(pathology) == 1


@on_sqlite
def test_a_review_outlives_an_aggregation_that_fails(clinic, ann, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(aggregate, "aggregate_study", lambda *_, **__: 1 / 0)
        clinic.grade({3: HEALTHY})
    study = ann.study
    assert (study.model.status, study.result.complete, list(study.active_nodules)) == (
        "failed",
        False,
        [1, 3],
    )
    clinic.grade({4: HEALTHY})
    assert (ann.study.result.complete, ann.study.nodules[1].nodule.grade.category) == (True, "4C")


@on_sqlite
def test_a_review_that_cannot_be_carried_stops_no_aggregation_and_says_so(clinic, ann, monkeypatch):
    monkeypatch.setattr(carry_forward, "carry_nodules", lambda *_: 1 / 0)
    clinic.grade({3: HEALTHY})
    assert (ann.study.stage, ann.study.result.notes[-1]) == ("reopened", carry_forward.NOT_CARRIED)


def test_a_stored_review_that_no_longer_validates_fails_its_study_alone_and_is_not_lost(site, clinic, ann):
    signed = ann.study
    (stored,) = site.rows("SELECT CAST(edits AS TEXT) AS edits FROM readings WHERE number = 1")
    rewrite = text("UPDATE readings SET edits = CAST(:edits AS JSON) WHERE number = 1")
    if site.database.file:
        rewrite = text("UPDATE readings SET edits = :edits WHERE number = 1")
    site.execute(rewrite.bindparams(edits='{"side": "above"}'))
    clinic.send({3: HEALTHY})
    other = clinic.grade({1: side_by_side()}, exam_of("b"))
    assert (ann.study.result.status, ann.study.stage, other.study.result.status) == (
        "failed",
        "reopened",
        "graded",
    )
    site.execute(rewrite.bindparams(**stored))
    clinic.grade({4: HEALTHY})
    assert ann.study.nodules == signed.nodules


@on_sqlite
def test_every_reader_of_the_stage_agrees_after_a_signature_an_amendment_and_a_late_image(site, clinic, ann):
    def stages():
        (row,) = site.rows("SELECT review_stage FROM study_results")
        return {row["review_stage"], site.result()["review_stage"], ann.study.stage}

    ann.do(SetSide(nodule=1, side="left"))
    clinic.send({3: HEALTHY})
    assert stages() == {"amending"}
    clinic.drain()
    assert stages() == {"reopened"}


@on_sqlite
def test_after_retention_and_a_new_bundle_a_signed_nodule_is_still_accepted(site, clinic):
    site.configure(system=None)
    with patch.object(aggregate, "group_tracks", lambda tracks: [tracks]):
        ann = clinic.grade({1: image(detection()), 2: image(detection())})
    ann.sign()
    removed = ImageFindings(Outcome.FAILED, Reason.UNREADABLE, "it is no longer kept")
    clinic.reprocess({1: image(detection(outline=box(102, 80, 140, 80))), 2: removed})
    ann.do(Accept(nodule=1))
    study = ann.sign()
    assert (study.nodules[1].decision, len(study.nodules[1].nodule.views)) == ("accepted", 2)
    with site.database.reading() as connection:
        ((labelling,),) = load_labels(connection, [study.study_id]).values()
    assert [(label.kind, label.drawn) for label in labelling.nodules] == [("accepted", ())]


@on_sqlite
def test_a_signature_does_not_hide_what_a_late_view_shows(site, clinic, monkeypatch):
    site.configure(system=None)
    monkeypatch.setattr(aggregate, "group_tracks", lambda tracks: [tracks])
    ann = clinic.grade({1: image(detection())})
    ann.sign()
    clinic.grade({2: image(detection(descriptors=certain(foci=["punctate"])))})
    assert "Its grade was TR4, and is now TR5." in ann.study.nodules[1].recheck_reason


def test_after_any_sequence_sql_shows_the_study_as_reviewed(site, clinic):
    rng = random.Random(7)
    clinic.grade({1: side_by_side(), 2: image(detection())})
    stages = {Reader(site).do(Accept(nodule=1)).stage}
    for step in range(36):
        reader = Reader(site, rng.choice(["Ann", "Bob"]))
        one, other = rng.choices(list(reader.study.nodules), k=2)
        actions = [
            Accept(nodule=one),
            Reject(nodule=one),
            Correct(nodule=one, composition=rng.choice(["cystic", "solid"])),
            SetSide(nodule=one, side="left"),
            SetSize(nodule=one, dimensions_mm=(rng.randint(3, 40),)),
            Draw(sop_uid=sop(2), outline=LOW, nodule=one),
            Merge(nodule=one, into=other),
            *[Sign(accept_remaining=True)] * 2,
        ]
        before = reader.study
        try:
            reader.do(rng.choice(actions))
        except ReviewError:
            assert reader.study == before
        if step % 10 == 9:
            clinic.grade({step: image(detection())})
        study = reader.study
        stages.add(study.stage)
        assert site.rows("SELECT status, review_stage, review, nodules FROM study_results") == [
            {
                "status": study.result.status,
                "review_stage": study.stage,
                "review": "signed" if study.stage == "signed" else "preliminary",
                "nodules": len(study.active_nodules),
            }
        ]
        rows = site.rows("SELECT nodule, category, advice, size_mm FROM nodule_results ORDER BY rank")
        assert [tuple(row.values()) for row in rows] == [
            (
                number,
                reviewed.nodule.grade.category,
                reviewed.nodule.grade.advice,
                reviewed.nodule.size.largest_mm,
            )
            for number, reviewed in study.active_nodules.items()
        ]
    assert stages >= {"started", "signed", "amending", "reopened"}
