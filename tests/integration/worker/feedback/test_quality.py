from datetime import date

import pytest
from scipy.stats import binomtest

from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.phantoms.dicom import Exam
from tests.support.detections import box, detection, image, kwak_scores
from tests.support.reviewing import Reader
from tests.support.servers import database_url, postgresql  # noqa: F401
from tests.support.site import scan, site  # noqa: F401
from worker.feedback.quality import Proportion, load_quality
from worker.review.actions import BlindNodule, BlindRead, Correct, Draw, Reject

# ruff: noqa: F811

FOUND, MISSED = box(5, 5, 20, 15), box(35, 35, 20, 15)
KWAK_5 = {
    **{"composition": "solid", "echogenicity": "hypoechoic", "shape": "taller"},
    **{"margin": "irregular", "foci": {"punctate"}},
}


def receive(site, key, month, scanner, grade):
    dataset = scan(Exam(key, day=date(2024, month, 9), synthetic=False))
    dataset.Manufacturer = scanner
    site.send(dataset)
    found = detection(outline=FOUND, view_box=(0, 0, 64, 64), scores=kwak_scores({grade: 1.0}))
    site.drain(lambda *_: [image(found)])
    return Reader(site, exam=key), dataset.SOPInstanceUID


def counts(agreement):
    shares = agreement.same_grade, agreement.within_one, agreement.confirmed, agreement.found
    return agreement.studies, *((share.count, share.of) for share in shares)


def test_agreement_is_counted_by_month_and_scanner_with_blinded_reads_apart(site):
    site.configure(blinded_share=1)
    receive(site, "unread", 1, "A", "5")
    receive(site, "accepted", 1, "A", "3")[0].sign()
    reader, _ = receive(site, "rejected", 1, "B", "3")
    reader.do(Reject(nodule=1))
    reader.sign()
    reader, uid = receive(site, "corrected", 2, "A", "4C")
    nodules = [BlindNodule(sop_uid=uid, outline=outline, **KWAK_5) for outline in (FOUND, MISSED)]
    Reader(site, "Blind^Bo", "corrected").do(BlindRead(nodules=nodules))
    Reader(site, "Blind^Bo", "unread").do(BlindRead(nodules=[]))
    reader.do(Correct(nodule=1, **KWAK_5))
    reader.do(Draw(sop_uid=uid, outline=MISSED))
    reader.do(Correct(nodule=2, **KWAK_5))
    reader.sign()

    with site.database.reading() as connection:
        quality, recent = load_quality(connection), load_quality(connection, since=date(2024, 2, 1))
    assert [(agreement.blinded, *counts(agreement)) for agreement in quality.overall] == [
        (False, 3, (1, 2), (2, 2), (2, 3), (2, 3)),
        (True, 2, (0, 1), (1, 1), (1, 2), (1, 2)),
    ]
    assert (quality.sample, recent.sample) == ((4, 2), (1, 1))
    cells = [
        (agreement.month.month, agreement.scanner, agreement.blinded)
        for agreement in quality.by_month_and_scanner
    ]
    assert cells == [(1, "A", False), (1, "A", True), (1, "B", False), (2, "A", False), (2, "A", True)]
    assert [agreement.studies for agreement in quality.by_scanner] == [2, 2, 1]
    assert [agreement.studies for agreement in quality.by_month] == [2, 1, 1, 1]
    assert recent.by_month == quality.by_month[2:]


def test_seeing_no_nodule_does_not_count_where_the_model_analysed_no_image(site):
    site.send(scan(Exam("a", synthetic=False)))
    site.drain(lambda *_: [ImageFindings(Outcome.SKIPPED, Reason.COLOUR_FLOW)])
    Reader(site).do(BlindRead(nodules=[]))
    with site.database.reading() as connection:
        assert load_quality(connection).overall == ()


@pytest.mark.parametrize(("count", "of"), [(0, 5), (3, 7), (40, 40)])
def test_the_interval_is_wilsons(count, of):
    assert Proportion(count, of).interval == pytest.approx(
        binomtest(count, of).proportion_ci(method="wilson"), abs=1e-6
    )
