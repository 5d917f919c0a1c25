"""The operations page, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.dicom.header import Patient
from tests.support.detections import HEALTHY, detection, image
from tests.support.outbox import deliver, outbox_sender_of
from tests.support.pacs import pacs  # noqa: F401
from tests.support.reviewing import exam_of, sop
from tests.support.web import attribute, log_in, private_link
from worker.web.users import Role

# ruff: noqa: F811

ROE = Patient("MRN-2", name="Roe^Rex")
TRUNCATED = ImageFindings(Outcome.FAILED, Reason.TRUNCATED, "it ends early")
CRASHED = ImageFindings(Outcome.FAILED, Reason.CRASHED)
CANNOT_UNDERSTAND = 0xC000


@pytest.fixture
def operate(site, ports, page):
    """Opens the page, and gives a function that lets it refresh by itself."""

    def start():
        page.clock.install()
        log_in(page, private_link(site, ports, Role.OPERATOR), "Op Olsen")
        return lambda: page.clock.fast_forward("00:06")

    return start


def test_a_failed_image_names_its_patient_and_remedy_and_is_followed_through_a_retry(
    database_url, clinic, page, operate
):
    clinic.grade({1: TRUNCATED, 2: TRUNCATED}, exam_of(accession="ACC-1"))
    clinic.grade({1: CRASHED}, exam_of("b", patient=ROE))
    refresh = operate()
    doe, roe = (page.get_by_role("row", name=name) for name in ("Doe, Jane", "Roe, Rex"))
    expect(doe).to_contain_text(
        re.compile("MRN-1.*ACC-1.*2 images truncated: it ends early.*whole file again", re.S)
    )
    expect(doe.get_by_role("link")).to_have_count(0)

    page.get_by_role("button", name="Retry all 2").click()
    expect(doe).to_contain_text("2 images being analysed again")
    clinic.findings[sop(1, "b")] = HEALTHY
    clinic.drain()
    refresh()
    expect(doe).to_contain_text("failed again")
    expect(roe).to_have_count(0)


def test_a_dismissed_failure_stays_off_the_page_until_there_is_a_new_one(
    database_url, site, clinic, page, operate, visit
):
    clinic.grade({1: TRUNCATED})
    refresh = operate()
    section = page.locator("#failed-images")
    section.get_by_role("button", name="Dismiss").click()
    expect(section).to_contain_text(re.compile(r"None\.\s+Dismissed 1 study"))
    assert site.rows("SELECT actor FROM audit_events WHERE action = 'dismiss'") == [{"actor": "Op Olsen"}]
    assert "no failure" in visit().post("/operations/retry", json={"kind": "images"}).text
    assert site.result()["complete"] is False

    clinic.grade({2: CRASHED})
    refresh()
    expect(section.get_by_role("row", name="Doe, Jane")).to_contain_text("1 image crashed")
    expect(section).not_to_contain_text("Dismissed")


def test_a_failed_delivery_names_its_patient_and_can_be_retried_or_dismissed(
    site, clinic, pacs, page, operate
):
    site.configure(delivery_attempts=1)
    outbox_sender = outbox_sender_of(site, pacs)
    pacs.answer = lambda _: CANNOT_UNDERSTAND
    clinic.grade({1: image(detection())})
    deliver(outbox_sender)
    refresh = operate()
    section = page.locator("#failed-deliveries")
    row = section.get_by_role("row", name="Doe, Jane")
    expect(row).to_contain_text(re.compile("1 preliminary report not delivered.*C000.*then retry", re.S))
    row.get_by_role("button", name="Retry").click()
    expect(row).to_contain_text("waiting to be sent again")
    deliver(outbox_sender)
    refresh()
    expect(row).to_contain_text("failed again")

    row.get_by_role("button", name="Dismiss").click()
    section.get_by_text("Dismissed").click()
    pacs.answer = lambda _: 0
    row.get_by_role("button", name="Retry").click()
    expect(row).to_contain_text("waiting to be sent again")
    deliver(outbox_sender)
    refresh()
    expect(row).to_have_count(0)
    assert len(pacs.stored()) == 1


def test_a_ruling_names_both_patients_and_the_signature_before_and_after(site, clinic, page, operate, visit):
    clinic.grade({1: image(detection())}).sign()
    clinic.send({2: HEALTHY}, exam_of(patient=ROE))
    operate()
    with page.expect_event("dialog") as asked:
        page.get_by_role("button", name="Believe the newest arrival").click()
    both = re.compile(r"new study of Roe.*MRN-2.*signed study of Doe.*MRN-1")
    assert both.search(asked.value.message)
    expect(page.locator("#outcome")).to_contain_text(both)
    expect(page.locator("#alerted tbody tr")).to_contain_text(["Roe, Rex", "Doe, Jane"])
    user = visit()
    assert user.rows(stage="all").count(">UID shared<") == 2
    assert "split into two studies" in user.rows("/audit", kind="resolve")


def test_an_event_stays_with_the_patient_that_it_was_about(database_url, site, clinic, visit):
    clinic.grade({1: HEALTHY}).sign()
    clinic.send({1: HEALTHY}, exam_of(patient=ROE))
    operator = visit(Role.OPERATOR)
    ruling = attribute(operator.page("/operations"), "data-body") | {"keep": "last"}
    operator.post("/operations/held/1", json=ruling | {"preview": True}).raise_for_status()
    assert site.result()["status"] == "held"
    operator.post("/operations/held/1", json=ruling).raise_for_status()
    before, after = (operator.rows("/audit", patient=typed) for typed in ("mrn-1", "rex"))
    assert ">Sign<" in before and "Roe, Rex" not in before
    assert ">Sign<" not in after and ">Correct patient<" in after
