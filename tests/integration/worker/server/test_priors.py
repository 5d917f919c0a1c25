"""Earlier studies, fetched from a real Orthanc by C-MOVE and by DICOMweb."""

import json
import threading
from contextlib import closing, contextmanager
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydantic import SecretStr
from sqlalchemy import update
from structlog.testing import capture_logs

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam, save
from tests.integration.worker.server.test_site_metrics import scrape
from tests.support.measurement_reports import nodule_report, report
from tests.support.peers import LOOPBACK, Orthanc, storescu
from tests.support.servers import free_port, wait_until
from tests.support.serving import listening
from tests.support.site import MILD, scan
from tests.support.web import Visitor
from worker.cli import retry, status
from worker.cli.doctor_checks import _Doctor
from worker.intake.patient_merging import Merge, merge_patients
from worker.results.filters import UNSIGNED, Filter
from worker.retention.pruning import prunable
from worker.server.priors import fetcher
from worker.settings.delivery import Channel, DeliveryMode
from worker.store.columns import Now
from worker.store.destination import record_destination
from worker.store.patients import PatientId
from worker.store.prior_requests import MAX_FAILURES
from worker.store.tables import deliveries, images, studies
from worker.store.tables.priors import prior_requests
from worker.store.tables.review import blinded_sample

PATIENT = Patient("P/1 &,7", "HOSP", "Doe^Jane")


def exam(year, patient=PATIENT, description="US THYROID"):
    key = f"{year} {patient} {description}"
    return Exam(key, patient, description, day=date(year, 3, 1))


CURRENT, NEWEST, OLDEST = exam(2026), exam(2025), exam(2018)
NOT_CHOSEN = (
    *(exam(2021), exam(2010), exam(2027), exam(2025, description="US ABDOMEN")),
    *(
        exam(2017, Patient("P/1 &,7", "CLINIC")),
        exam(2017, Patient("P/1 &,7")),
        exam(2017, Patient("P/1 &,70", "HOSP")),
    ),
)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A PACS with the patient's studies, and the port at which it knows thyrad."""
    folder, port = tmp_path_factory.mktemp("archive"), free_port()
    orthanc = Orthanc(folder / "orthanc")
    orthanc.configuration["DicomModalities"]["priors"] = ["THYRAD-PRIORS", LOOPBACK, port]
    objects = [scan(study, shade=MILD) for study in (CURRENT, NEWEST, OLDEST, *NOT_CHOSEN)]
    objects += [scan(NEWEST, 2), nodule_report(NEWEST), report(exam=NEWEST, number=901)]
    try:
        orthanc.start()
        orthanc.upload(*(save(dataset, folder / f"{n}.dcm") for n, dataset in enumerate(objects)))
        yield orthanc, port
    finally:
        orthanc.stop()


@pytest.fixture(autouse=True)
def quick_polling(monkeypatch):
    monkeypatch.setattr(fetcher, "POLL_SECONDS", 0.02)


def receive_current(site, source, study=CURRENT):
    site.configure(priors_source=SecretStr(source), priors_limit=2, priors_retry_seconds=0.01)
    site.send(scan(study, shade=MILD))
    site.drain()


def requests(site):
    return site.rows("SELECT * FROM prior_requests ORDER BY id")


def wait_for_states(site, *states):
    wait_until(lambda: tuple(row["state"] for row in requests(site)) == states, what=f"requests {states}")


def priors(site):
    rows = site.rows("SELECT study_uid FROM study_results WHERE is_prior AND status <> 'pending'")
    return {row["study_uid"] for row in rows}


def doctor(site):
    checks = _Doctor(site.settings, None)
    checks._has_tables = True
    return checks._priors()


@pytest.mark.parametrize(
    ("protocol", "database_url"),
    [("dicom_url", "postgresql"), ("dicomweb_url", "sqlite")],
    indirect=["database_url"],
)
def test_the_newest_and_the_oldest_thyroid_study_become_priors(site, archive, protocol, database_url):
    orthanc, port = archive
    with site.database.writing() as connection:
        record_destination(connection, Channel.PACS, "dicom://PACS@127.0.0.1:104", DeliveryMode.ALL)
    site.configure(blinded_share=1)
    receive_current(site, getattr(orthanc, protocol))
    assert doctor(site).verdict == "ok"
    with capture_logs() as log, listening(site, dicom_port=port, dicom_callers="ORTHANC,ROUTER") as ports:
        wait_for_states(site, "done", "done", "done")
        assert {row["priority"] for row in site.rows("SELECT priority FROM jobs")} == {90}
        wait_until(lambda: site.drain() or len(priors(site)) == 2, what="the priors' results")
        assert priors(site) == {NEWEST.study_uid, OLDEST.study_uid} and site.count(studies) == 3
        assert site.count(images) == 5  # All but the report that has no measurements.
        assert site.count(deliveries) == site.count(blinded_sample) == 1 and len(requests(site)) == 3
        assert [found.study_uid for found in site.reports(Filter(stages=UNSIGNED))] == [CURRENT.study_uid]
        assert site.result(OLDEST.key)["is_prior"] and not site.result(CURRENT.key)["is_prior"]
        assert site.count(studies, prunable(site.settings)) == 2

        (oldest,) = site.reports(Filter([OLDEST.study_uid]))
        with closing(Visitor.logged_in(site, ports)) as reader:
            assert f'/studies/{oldest.study_id}"' not in reader.rows(stage="all", search="Doe")
            assert 'id="is-prior"' in reader.page(f"/studies/{oldest.study_id}")
            refused = reader.act(oldest.study_id, "sign", accept_remaining=True)
            assert refused.status_code == 400 and "A prior is not signed" in refused.text

        # A reader's report leaves it a prior. An image from the router makes it an ordinary study.
        ports.stow(site.save(report(exam=OLDEST))).raise_for_status()
        assert site.result(OLDEST.key)["is_prior"]
        ports.stow(site.save(scan(OLDEST, shade=MILD)), params={"complete": True}).raise_for_status()
        wait_until(lambda: site.drain() or site.count(deliveries) == 2, what="its report")
        assert priors(site) == {NEWEST.study_uid} and site.count(blinded_sample) == 2
        wait_until(lambda: site.count(studies) == 4, what="its own prior, of 2010")
    assert PATIENT.id not in str(log) and OLDEST.study_uid not in str(log)


def test_the_priors_title_takes_only_what_was_requested(site, archive):
    site.configure(priors_source=SecretStr(archive[0].dicom_url))
    with listening(site) as ports:
        sent = storescu(ports.dicom, site.save(scan(CURRENT)), called="THYRAD-PRIORS")
    assert sent.returncode != 0 and site.count(studies) == 0


@pytest.mark.parametrize("scheme", ["dicom://PACS@", "http://"])
def test_a_pacs_that_is_down_loses_no_request(site, archive, scheme):
    receive_current(site, f"{scheme}{LOOPBACK}:{free_port()}")
    site.execute(update(prior_requests).values(attempts=100, failures=MAX_FAILURES - 1, created_at=Now(-900)))
    assert doctor(site).verdict == "failed"
    with listening(site) as ports, closing(Visitor.logged_in(site, ports)) as operator:
        wait_until(lambda: requests(site)[0]["attempts"] > 100, what="an attempt")
        assert requests(site)[0]["last_error"] in operator.page("/operations")
        assert "still being requested" in operator.page("/studies/1")
    assert scrape(site).total("thyrad_prior_requests", state="waiting") == 1
    assert scrape(site).total("thyrad_prior_oldest_age_seconds") >= 900
    with listening(site, priors_source=archive[0].dicomweb_url):
        wait_for_states(site, "done", "done", "done")


def test_a_destination_that_the_pacs_does_not_know_fails_until_it_is_retried(site, archive):
    orthanc, port = archive
    receive_current(site, orthanc.dicom_url, exam(2012))
    with listening(site, priors_ae_title="UNKNOWN", priors_retry_seconds=0):
        wait_for_states(site, "done", "failed")
    assert doctor(site).verdict == "warning" and "UNKNOWN" in doctor(site).detail
    assert scrape(site).total("thyrad_prior_requests", state="failed") == 1
    with listening(site, dicom_port=port) as ports, closing(Visitor.logged_in(site, ports)) as operator:
        assert "could not be fetched" in operator.page("/studies/1")
        assert operator.post("/operations/priors", json={}).json() == {"message": "Queued again: 1."}
        wait_for_states(site, "done", "done")


def test_status_names_the_command_that_retries_a_failed_request(site, archive, monkeypatch, capsys):
    for command in (status, retry):
        monkeypatch.setattr(command, "start", lambda: site.settings)
    receive_current(site, archive[0].dicom_url)
    site.execute(update(prior_requests).values(state="failed", last_error="refused"))
    status.status()
    assert "run `thyrad retry`" in capsys.readouterr().out
    retry.retry(only=retry.Kind.PRIORS)
    assert "1 prior request" in capsys.readouterr().out
    assert [row["state"] for row in requests(site)] == ["waiting"]


@contextmanager
def answering(listed):
    """A DICOMweb server that gives one answer to every request, and the requests that it has had."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(listed.encode())

        def log_message(self, *_):
            pass

    with HTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}", asked
        finally:
            server.shutdown()


def match(uid="1.2.3", patient_id=PATIENT.id, born="", description="UTHY 2", instances=5):
    values = {"0020000D": uid, "00100020": patient_id, "00100021": PATIENT.issuer, "00100030": born}
    values |= {"00080020": "20200101", "00081030": description, "00201208": instances}
    return {tag: {"Value": [value]} for tag, value in values.items()}


@pytest.mark.parametrize(
    ("answer", "retrieved", "cause"),
    [
        ("<html>Log in</html>", [], "not DICOM JSON"),
        (json.dumps([match()] * 1001), [], "more than 1,000"),
        (
            json.dumps(
                [
                    *(match(), match("../x"), match("1.4", "P-18"), match("1.5", born="19500101")),
                    *(match("1.6", instances=5000), match("1.7", description="US")),
                ]
            ),
            ["1.2.3"],
            "not multipart",
        ),
    ],
    ids=["a page", "too many", "loose matches"],
)
def test_the_answers_of_a_pacs_are_checked(site, answer, retrieved, cause):
    with answering(answer) as (url, _):
        receive_current(site, url)
        site.execute(update(studies).values(birth_date=date(1970, 1, 1)))
        with listening(site, priors_descriptions="uthy*", priors_limit=9):
            wait_until(lambda: requests(site)[-1]["last_error"], what="an error")
    assert [row["prior_uid"] for row in requests(site)[1:]] == retrieved
    assert cause in requests(site)[-1]["last_error"]


def test_nothing_is_asked_unless_configured_nor_without_a_patient_or_a_neck(site):
    site.send(scan(CURRENT))
    assert requests(site) == []
    with answering("[]") as (url, asked):
        receive_current(site, url, exam(2026, Patient("UNKNOWN")))
        receive_current(site, url, exam(2026, description="US ABDOMEN"))
        assert len(requests(site)) == 2
        with listening(site):
            wait_for_states(site)
    assert asked == []


def test_a_merged_patient_is_found_under_the_retired_id(site, archive):
    receive_current(site, archive[0].dicomweb_url)
    merge = Merge(PatientId(PATIENT.id, PATIENT.issuer), PatientId("NEW", PATIENT.issuer))
    with site.database.writing() as connection:
        merge_patients(connection, [merge], {}, "an operator")
    with listening(site) as ports, closing(Visitor.logged_in(site, ports)) as reader:
        wait_for_states(site, "done", "done", "done")
        link = {"requestType": "PATIENT", "patientID": f"{PATIENT.id}^^^{PATIENT.issuer}"}
        assert reader.get("/IHEInvokeImageDisplay", params=link).text.count('class="open"') == 3
    assert site.count(studies, studies.c.patient_id == "NEW") == 3
