"""The link from a PACS."""

import re
from datetime import date

import pytest
from playwright.sync_api import expect

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam
from tests.support.site import scan
from tests.support.web import Visitor, log_in, private_link
from worker.web.users import Role

LINK = "/IHEInvokeImageDisplay"
PAGE = {"Accept": "text/html"}
DOE = Patient("P-1", "HOSP", "Doe^Jane")
EXAMS = (
    Exam("1", DOE, accession="A/1 & <b>", day=date(2020, 1, 1)),
    Exam("2", DOE, accession="A2", day=date(2024, 1, 1)),
    Exam("3", Patient("P-1", "CLINIC", "Roe^Ann"), accession="A2", day=date(2022, 1, 1)),
    Exam("4", Patient("P-10", "HOSP", "Poe^May"), accession="A4"),
)


@pytest.fixture(autouse=True)
def studies(site):
    for exam in EXAMS:
        site.send(scan(exam))
    site.drain()


def listed(response):
    return list(map(int, re.findall(r'class="open" href="/studies/(\d+)"', response.text)))


def test_a_link_opens_one_study_lists_several_and_explains_none(site, visit):
    viewer = visit(Role.VIEWER)

    def follow(kind="STUDY", **parameters):
        return viewer.get(LINK, params={"requestType": kind, **parameters}, headers=PAGE)

    assert follow(studyUID=EXAMS[1].study_uid, viewerType="IHE_BIR").headers["Location"] == "/studies/2"
    assert follow(accessionNumber=EXAMS[0].accession).headers["Location"] == "/studies/1"
    shared = follow(accessionNumber="A2")
    assert listed(shared) == [2, 3] and "different patients" in shared.text
    partly = follow(studyUID=f"{EXAMS[3].study_uid},1.2.3")
    assert listed(partly) == [4] and "names 2 studies" in partly.text
    missing = follow(accessionNumber="<script>A")
    assert (
        missing.status_code == 404 and "&lt;script&gt;A" in missing.text and "from the PACS" in missing.text
    )

    assert listed(follow("PATIENT", patientID="P-1^^^HOSP&1.2.3&ISO")) == [2, 1]
    assert listed(follow("PATIENT", patientID="P-1")) == [2, 3, 1]
    assert listed(follow("PATIENT", patientID="P-1", mostRecentResults=1)) == [2]
    assert listed(follow("PATIENT", patientID="P-1", upperDateTime="2021-01-01T00:00:00")) == [1]
    refused = follow(), follow("PATIENT"), follow("PATIENT", patientID="P-1", lowerDateTime="soon")
    assert [response.status_code for response in refused] == [400] * 3
    assert follow("SERIES").status_code == follow(studyUID="1\0").status_code == 422

    events = site.rows(
        "SELECT study_id, content FROM audit_events WHERE action = 'invoke_display' ORDER BY id"
    )
    assert [event["study_id"] for event in events] == [2, 1, *[None] * 7] and "script" not in str(events)


def test_a_private_link_goes_on_to_the_study(site, ports, page, log):
    page.goto(f"{ports.url}{LINK}?requestType=STUDY&accessionNumber=A%2F1+%26+%3Cb%3E&patientName=Doe")
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()
    assert "Doe" not in page.url
    log_in(page, private_link(site, ports))
    assert page.url == f"{ports.url}/studies/1"
    assert [cookie["name"] for cookie in page.context.cookies()] == ["thyrad-session"]
    assert "accessionNumber" not in log()


@pytest.mark.parametrize("target", ["//localhost", f"{LINK}?a=//localhost", f"{LINK}/..//localhost?", "\\"])
def test_a_login_leads_to_no_other_site(ports, target):
    with Visitor(ports) as visitor:
        assert '<button class="primary" value="/">' in visitor.get("/login", params={"next": target}).text
        assert '<button class="primary" value="/">' in visitor.get("/login").text
