"""One patient's way through a hospital, between a real PACS, a browser and an independent RIS."""

from dataclasses import replace

import pydicom
from playwright.sync_api import expect

from pipeline.dicom.header import Patient
from pipeline.phantoms.protocol import measured_study
from tests.support.clinic import days_ago
from tests.support.commands import thyrad  # noqa: F401
from tests.support.pacs import REPORT, errors_in, replaced, values
from tests.support.peers import LOOPBACK, orthanc  # noqa: F401
from tests.support.ris import ADT_SENDER, code_of, merge_message, ris, send_adt  # noqa: F401
from tests.support.serving import start_serving
from tests.support.web import chromium, log_in, open_page, press, tab

# ruff: noqa: F811

PATIENT = Patient("OLD-1", "GENERAL", "Doe^Jane", age_years=50)
ADDENDUM = "Thyroglossal cyst | 8 mm ^ midline & stable."


def examinations():
    """The same neck, measured a year ago and today."""
    study = measured_study(1, nodules=1, healthy=0)
    for accession, days in (("EARLIER", 365), ("CURRENT", 0)):
        day = days_ago(days)
        yield replace(
            study, exam=replace(study.exam, key=accession, patient=PATIENT, accession=accession, day=day)
        )


def signed_reports(orthanc, images):
    objects = {uid: orthanc.download(uid) for uid in orthanc.instances().keys() - images}
    reports = [path for path in objects.values() if pydicom.dcmread(path).SOPClassUID == REPORT]
    assert [errors_in(path) for path in reports] == [[]] * len(reports)
    return sorted(map(pydicom.dcmread, reports), key=lambda report: len(replaced(report)))


def test_a_study_is_compared_signed_delivered_amended_and_followed_up_after_a_merge(
    thyrad, orthanc, ris, tmp_path
):
    earlier, current = examinations()
    orthanc.start()
    orthanc.upload(*earlier.write(tmp_path / "earlier"))
    orthanc.stop()
    serve, ports = start_serving(
        thyrad,
        processes=1,
        quiet_seconds=3,
        dicom_callers=f"ORTHANC@{LOOPBACK}",
        destination=orthanc.dicom_url,
        priors_source=orthanc.dicom_url,
        hl7_destination=ris.url,
        hl7_senders=ADT_SENDER,
        hl7_port=0,
    )
    orthanc.forwards_everything_to_thyrad(ports.dicom)
    orthanc.configuration["DicomModalities"]["priors"] = ["THYRAD-PRIORS", LOOPBACK, ports.dicom]
    orthanc.start()
    orthanc.upload(*current.write(tmp_path / "current"))
    images = set(orthanc.instances())

    def analysed():
        results = [result for result in thyrad.json("results") if result["status"] == "graded"]
        return {result["study_uid"]: (result["is_prior"], len(result["images"])) for result in results}

    count = len(current.images)
    both = {earlier.exam.study_uid: (True, count), current.exam.study_uid: (False, count)}
    serve.wait_until(lambda: analysed() == both, "the study and its prior")
    assert (ris.reports, set(orthanc.instances())) == ([], images)

    with chromium() as browser, tab(browser) as page:
        log_in(page, thyrad.run("link", http_port=ports.http).stdout.strip())
        expect(page.locator("#rows tbody tr")).to_have_count(1)
        open_page(page, f"{ports.url}/IHEInvokeImageDisplay?requestType=STUDY&accessionNumber=CURRENT")
        expect(page.locator(".comparison")).to_contain_text("Proposed prior")
        press(page, "l")
        press(page, "Shift+S", "Enter")
        expect(page.locator("#signature")).to_be_visible()
        text = page.locator("#report-text").text_content()
        assert f"Previously, on {earlier.exam.day:%-d %B %Y}" in text and "No significant growth" in text
        serve.wait_until(lambda: len(serve.events("report_delivered")) == 2, "the SR and the ORU")

        (first,), (final,) = signed_reports(orthanc, images), ris.reports
        assert (final.status, final.study_uid) == ("F", current.exam.study_uid)
        assert final.text.strip() == text.strip()
        assert (first.VerificationFlag, first.StudyInstanceUID) == ("VERIFIED", current.exam.study_uid)
        (printed,) = [record.dimensions_mm for record in current.records if record.nodule is not None]
        size = [round(printed[axis], 1) for axis in ("length", "width", "depth")]
        assert [values(first, axis)[0] for axis in ("Length", "Width", "Depth")] == size
        assert final.observations["nodule_1_size"] == "{:g} x {:g} x {:g} mm".format(*size)

        page.get_by_label("Other findings").fill(ADDENDUM)
        press(page, "Control+Enter")
        press(page, "Escape", "Shift+S", "Enter")
        expect(page.locator("#signature")).to_be_visible()
        serve.wait_until(lambda: len(serve.events("report_delivered")) == 4, "the amendment")

        (_, correction), amended = ris.reports, signed_reports(orthanc, images)[-1]
        assert (correction.status, correction.field("OBR", 18)) == ("C", "CURRENT")
        assert ADDENDUM in correction.text and "AMENDED" in correction.text
        assert replaced(amended) == [first.SOPInstanceUID]

        hl7_port = serve.events("serve_started")[0]["hl7_port"]
        assert code_of(send_adt(hl7_port, merge_message("OLD-1", "NEW-2", "GENERAL"))) == "AA"
        open_page(page, f"{ports.url}/follow-up")
        rows = page.locator("#rows tbody tr")
        expect(rows).to_have_count(1)
        expect(rows).to_contain_text("NEW-2")
        expect(rows).to_contain_text("Awaiting biopsy")
    assert [entry["patient_id"] for entry in thyrad.json("follow-up")] == ["NEW-2"]
    assert serve.stop() == 0
