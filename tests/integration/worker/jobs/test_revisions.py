import csv
import io
from dataclasses import replace

import pytest

from pipeline.core.descriptors import System
from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam
from pipeline.study import aggregate
from pipeline.study.result import Status
from tests.support.reviewing import Reader
from tests.support.site import MILD, SUSPICIOUS, cut_short, outcomes, scan
from worker.jobs.grade_request import GradeRequest
from worker.results.as_csv import write_csv
from worker.results.filters import Filter
from worker.results.overview import read_overview
from worker.store import worker_registry
from worker.store.tables import findings, revisions


def csv_rows(site):
    stream = io.StringIO()
    write_csv(site.reports(), stream)
    return list(csv.DictReader(io.StringIO(stream.getvalue())))


def test_a_late_image_makes_a_revision_and_nodules_keep_their_ids(site):
    site.send(scan("a", 1, MILD))
    site.drain()
    site.send(scan("a", 2, SUSPICIOUS))
    site.drain()
    result = site.result()
    assert result["revision"] == site.count(revisions) == site.count(findings) == 2
    assert [(nodule["id"], nodule["grade"]["category"]) for nodule in result["nodules"]] == [
        (2, "5"),
        (1, "3"),
    ]
    assert site.rows("SELECT nodule, category, revision FROM nodule_results ORDER BY rank") == [
        {"nodule": 2, "category": "5", "revision": 2},
        {"nodule": 1, "category": "3", "revision": 2},
    ]


def test_rule_2_none_detected_counts_its_images_and_lapses_when_one_more_arrives(site):
    report = scan("a", 2)
    report.SOPClassUID, report.Modality = "1.2.840.10008.5.1.4.1.1.2", "CT"
    site.send(scan("a", 1), report)
    site.drain()
    assert (site.result()["status"], site.result()["complete"]) == ("no_nodule", True)
    assert "none detected in 1 of 2 images" in site.result()["summary"]
    site.send(cut_short(site.save(scan("a", 3))))
    assert site.rows("SELECT status, complete FROM study_results") == [
        {"status": "pending", "complete": False}
    ]
    site.drain()
    assert site.rows("SELECT status, complete FROM study_results") == [
        {"status": "failed", "complete": False}
    ]
    assert outcomes(site.result())[1:] == [("skipped", "not_ultrasound"), ("failed", "truncated")]


def test_rule_7_a_child_gets_no_advice_even_if_only_a_later_image_gives_the_age(site):
    site.send(scan(Exam("a", Patient("1")), 1, SUSPICIOUS))
    site.drain()
    site.send(scan(Exam("a", Patient("1", age_years=9)), 2))
    site.drain()
    assert site.result()["nodules"][0]["advice"] is None
    assert site.rows("SELECT DISTINCT advice FROM nodule_results") == [{"advice": None}]


def test_rule_8_every_form_carries_the_review_state_and_the_bundle_status(site):
    def states():
        result = site.result()
        rows = [*site.rows("SELECT * FROM study_results"), *site.rows("SELECT * FROM nodule_results")]
        shown = {(row["review"], row["bundle_status"]) for row in [*rows, *csv_rows(site)]}
        assert all("Lymph nodes were not assessed" in row["notes"] for row in [*rows, *csv_rows(site)])
        return shown | {(result["review"], result["bundle"]["status"])}

    site.send(scan("a", 1, SUSPICIOUS))
    site.drain()
    assert states() == {("preliminary", "research")}
    Reader(site).sign()
    assert states() == {("signed", "research")}
    site.send(scan("a", 2))
    assert states() == {("preliminary", "research")}
    site.drain()
    assert states() == {("preliminary", "research")}


def test_every_system_is_stored_and_the_site_picks_the_primary_one(site):
    site.configure(system=System.ACR)
    receipt = site.send(scan(shade=SUSPICIOUS))
    site.drain()
    assert {row["system"] for row in site.rows("SELECT system FROM grades")} == set(System)
    assert site.rows("SELECT system, source FROM nodule_results") == [{"system": "acr", "source": "rules"}]
    for system, revision in ((System.ACR, 1), (System.KWAK, 2)):
        GradeRequest(site.database, receipt.study_ids).submit(site.worker, system)
        site.drain()
        assert (site.result()["revision"], site.result()["nodules"][0]["grade"]["system"]) == (
            revision,
            system,
        )
    assert site.count(findings) == 1


@pytest.mark.parametrize("spacing", [1000, 3], ids=["in a range", "listed"])
def test_a_confined_worker_leaves_other_studies_unclaimed_unfolded_and_unmoved(site, spacing):
    site.send(scan("analysed"))
    site.finish(site.claim())
    site.configure(batch_size=1)
    site.send(scan("orphaned", 1), scan("orphaned", 2))
    site.finish(site.claim())
    site.send(scan("waiting"))
    with site.database.writing() as connection:
        worker_registry.deregister(connection, site.worker)
    pairs = (first + second for first in range(1000, 1200, spacing) for second in (0, 1))
    scope = frozenset([*site.send(scan("named")).study_ids, *pairs])
    guest = replace(site.new_worker("second"), scope=scope)
    assert site.sweep(guest) == 1
    site.drain(worker=guest)
    assert site.sweep(guest) == 0
    assert site.rows("SELECT bundle_id, revision FROM studies ORDER BY id") == [
        {"bundle_id": bundle_id, "revision": revision}
        for bundle_id, revision in (("first", 0), ("first", 0), (None, 0), ("second", 1))
    ]


def test_rule_1_a_study_that_cannot_be_folded_fails_alone(site, monkeypatch):
    real = aggregate.aggregate_study

    def fussy(images, *arguments, **options):
        return real(images, *arguments, **options) if len(images) == 1 else 1 / 0

    monkeypatch.setattr(aggregate, "aggregate_study", fussy)
    site.send(scan("a", 1), scan("a", 2), scan("b"))
    site.drain()
    assert (site.result("a")["status"], site.result("b")["status"]) == ("failed", "no_nodule")


def test_filters_take_text_as_text(site):
    odd = "x' OR '1'='1 %"
    site.send(scan(Exam("a", Patient(odd), accession="A1"), 1, MILD), scan(Exam("b", Patient("2", "north"))))
    site.drain()

    def patients(wanted):
        return [report.patient_id for report in site.reports(wanted)]

    assert patients(Filter(patient_id=odd)) == patients(Filter(accession="A1")) == [odd]
    assert patients(Filter(statuses=[Status.NO_NODULE])) == patients(Filter(issuer="north")) == ["2"]
    assert patients(Filter(patient_id="%")) == patients(Filter(patient_id="2", issuer="south")) == []


def test_text_never_becomes_a_formula(site):
    site.send(scan(Exam("a", Patient("=1+1", "-2", "@SUM(A1);=cmd"), accession="+3"), 1, MILD))
    site.drain()
    (row,) = csv_rows(site)
    cells = [row[name] for name in ("patient_id", "patient_issuer", "patient_name", "accession", "size_mm")]
    assert cells == ["'=1+1", "'-2", "'@SUM(A1);'=cmd", "'+3", "14.0"]


def test_the_overview_shows_what_needs_an_operator(site):
    site.send(
        cut_short(site.save(scan("cut"))), scan(Exam("a", Patient("1"))), scan(Exam("a", Patient("2")), 2)
    )
    site.drain()
    site.configure(batch_size=1)
    site.send(scan("b", 1), scan("b", 2), scan("b", 3))
    site.claim()
    with site.database.reading() as connection:
        overview = read_overview(connection, 20)
    assert (overview.queue.waiting, overview.queue.in_progress, len(overview.workers)) == (2, 1, 1)
    assert {name for name, count in overview.studies.items() if count} == {"failed", "held", "pending"}
    assert overview.failed_images == {"truncated": 1}
    assert overview.held == {Exam("a").study_uid: ["other_patient"]}
