"""Blinded reads, and the labels that tell them from the rest."""

import threading

import pytest
from sqlalchemy import insert, select

from tests.support.detections import HEALTHY, box, detection, image
from tests.support.reviewing import ALL_FIVE, LOW, RIGHT, Reader, exam_of, side_by_side, sop
from tests.support.site import scan
from worker.common.errors import ReviewError, StaleReviewError
from worker.review.actions import Accept, BlindNodule, BlindRead, Correct, Draw, Reject, Sign
from worker.review.blinding import hidden_from, record_shown
from worker.review.labels import load_labels
from worker.store.tables import reviews, studies
from worker.store.tables.upkeep import removals

NONE_SEEN = BlindRead(nodules=())


@pytest.fixture(autouse=True)
def _all_are_drawn(site):
    site.configure(blinded_share=1)


def blind_queue(site, reader):
    with site.database.reading() as connection:
        return list(connection.scalars(select(studies.c.study_uid).where(hidden_from(reader))))


def test_each_label_tells_how_it_came_about(site, clinic):
    ann = clinic.grade({1: side_by_side(), 2: image(detection(outline=RIGHT))})
    shown = ann.study.shown
    marks = [
        BlindNodule(sop_uid=sop(1), outline=outline, **ALL_FIVE) for outline in (LOW, box(210, 25, 140, 80))
    ]
    study = ann.do(BlindRead(nodules=marks))
    assert (study.stage, study.shown) == ("unread", shown)
    (right,) = (n for n, reviewed in study.nodules.items() if reviewed.nodule.grade.category == "4A")
    first, second = sorted(study.nodules.keys() - {right})
    for action in (
        Accept(nodule=first),
        Correct(nodule=second, shape="taller"),
        Reject(nodule=right),
        Draw(sop_uid=sop(2), outline=LOW),
        Correct(nodule=4, **ALL_FIVE),
        Sign(),
    ):
        ann.do(action)
    Reader(site, "Bob").do(NONE_SEEN)
    with site.database.reading() as connection:
        signed, blinded, empty = load_labels(connection, [study.study_id])[study.study_id]
    assert [(labelling.reader, labelling.blinded) for labelling in (signed, blinded, empty)] == [
        (ann.name, False),
        (ann.name, True),
        ("Bob", True),
    ]
    assert {label.number: label.kind for label in signed.nodules} == {
        first: "accepted",
        second: "corrected",
        right: "rejected",
        4: "added",
    }
    assert [(label.number, label.kind, label.nodule.grade.category) for label in blinded.nodules] == [
        (None, "blinded", "4A"),
        (right, "blinded", "4A"),
    ]
    assert (empty.nodules, ann.study.stage) == ((), "signed")
    proof = "SELECT b.reader FROM blinded_reads b JOIN showings s ON s.study_id = b.study_id"
    assert len(site.rows(f"{proof} WHERE s.reader = lower(b.reader) AND b.created_at <= s.shown_at")) == 2


def test_the_sites_share_is_drawn_once_on_arrival(site):
    site.configure(blinded_share=0.5)
    site.send(*(scan(str(key)) for key in range(60)))
    drawn = blind_queue(site, "Ann")
    assert 5 < len(drawn) < 55  # Fails by chance once in 10^11 runs.
    site.configure(blinded_share=1)
    site.send(*(scan(str(key), 2) for key in range(60)))
    assert sorted(blind_queue(site, "Ann")) == sorted(drawn)


def test_a_reader_who_has_seen_the_answer_cannot_read_blind(site, clinic):
    ann, bob, cleo = clinic.grade({1: side_by_side()}), Reader(site, "Bob"), Reader(site, "Cleo")
    assert blind_queue(site, ann.name) == [ann.study_uid]
    first = ann.study.shown
    with site.database.writing() as connection:
        record_shown(connection, [ann.study.study_id], ann.name)
    bob.do(Accept(nodule=1))
    cleo.do(NONE_SEEN, first)
    clinic.grade({2: HEALTHY})
    for reader in (ann, bob, cleo):
        assert ann.study_uid not in blind_queue(site, reader.name)
        with pytest.raises(ReviewError, match="have been shown"):
            reader.do(NONE_SEEN)
    with pytest.raises(StaleReviewError):
        Reader(site, "Dan").do(NONE_SEEN, first)


def test_a_study_that_retention_has_pruned_cannot_be_read_blind(site, clinic):
    ann = clinic.grade({1: side_by_side(), 2: HEALTHY})
    clinic.grade({1: HEALTHY}, exam_of("whole"))
    digest = site.rows("SELECT digest FROM images ORDER BY id")[1]["digest"]
    site.execute(insert(removals).values(digest=digest, cause="retention"))
    assert blind_queue(site, ann.name) == [exam_of("whole").study_uid]
    with pytest.raises(ReviewError, match="still kept"):
        ann.do(NONE_SEEN)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_read_loses_to_a_showing_that_has_yet_to_commit(site, clinic):
    ann, outcome = clinic.grade({1: side_by_side()}), []

    def read():
        try:
            ann.do(NONE_SEEN)
        except ReviewError as error:
            outcome.append(str(error))

    reading = threading.Thread(target=read)
    with site.database.writing() as connection:
        record_shown(connection, [ann.study.study_id], ann.name)
        reading.start()
        while reading.is_alive() and not site.rows("SELECT 1 FROM pg_locks WHERE NOT granted"):
            reading.join(0.02)
    reading.join()
    assert "have been shown" in outcome[0] and site.count(reviews) == 0
