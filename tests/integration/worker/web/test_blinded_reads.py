"""The blinded sample and the blinded read, in Chromium."""

import re
from datetime import date

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete

from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.dicom.header import Patient
from tests.support.detections import HEALTHY, detection, image
from tests.support.reviewing import Reader, exam_of, side_by_side
from tests.support.site import cut_short, scan
from tests.support.web import attribute, log_in, open_page, press, private_link, settle, trace
from worker.review.actions import LinkPrior, Reject
from worker.store.tables.logins import sessions
from worker.store.tables.review import blinded_reads
from worker.web.users import Role

ROE = Patient("MRN-2", name="Roe^Rex")


@pytest.fixture
def drawn(site, clinic):
    """Grades a study that the sample draws."""

    def grade(found, exam=None):
        site.configure(blinded_share=1)
        reader = clinic.grade(found, exam)
        site.configure(blinded_share=0)
        return reader

    return grade


@pytest.fixture
def reading(site, ports, page, drawn):
    """A page at the blinded read of a study with one nodule."""
    drawn({1: image(detection())})
    log_in(page, private_link(site, ports))
    open_page(page, f"{ports.url}/blinded/1")
    return page


def start_drawing(page):
    press(page, "d")
    expect(page.locator("#drawing-hint")).to_be_visible()


def add_finding(page, corner, composition="Solid"):
    form = page.locator("form.finding").nth(page.locator("form.finding").count())
    start_drawing(page)
    trace(page, (corner, corner), (corner + 0.2, corner + 0.2), ellipse=True)
    for value in (composition, "Isoechoic", "Wider than tall", "Smooth"):
        form.get_by_label(value, exact=True).check()


def submit(page):
    page.get_by_role("button", name="Submit").click()


def categories(site):
    return [row["category"] for row in site.rows("SELECT category FROM blinded_grades WHERE system = 'acr'")]


def test_remove_takes_one_finding_away_and_keeps_the_other(site, reading):
    add_finding(reading, 0.1, "Solid")
    add_finding(reading, 0.6, "Mixed")
    reading.get_by_role("button", name="Remove").first.click()
    expect(reading.locator("#outlines polygon")).to_have_count(1)
    submit(reading)
    reading.wait_for_url("**/studies/1")
    assert categories(site) == ["TR2"]


def test_an_arrow_after_a_click_steps_through_the_images_and_changes_no_descriptor(clinic, reading):
    clinic.grade({2: HEALTHY})
    open_page(reading, reading.url)
    add_finding(reading, 0.1)
    press(reading, "ArrowRight")
    expect(reading.get_by_label("Smooth")).to_be_checked()
    expect(reading.locator("#position")).to_have_text("Image 2 of 2")


def test_a_late_image_is_shown_and_the_draft_can_still_be_submitted(site, clinic, reading):
    add_finding(reading, 0.1)
    clinic.send({2: HEALTHY})
    submit(reading)
    expect(reading.locator("#obstacle")).to_contain_text("still arriving")
    expect(reading.locator("#position")).to_have_text("Image 2 of 2")
    clinic.grade({3: HEALTHY})
    submit(reading)
    expect(reading.locator("#obstacle")).to_contain_text("Your findings are kept")
    expect(reading.locator("#position")).to_have_text("Image 3 of 3")
    assert site.count(blinded_reads) == 0
    submit(reading)
    reading.wait_for_url("**/studies/1")
    assert categories(site) == ["TR3"]


def test_rule_10_a_draft_outlives_the_end_of_a_login_for_its_reader_alone(site, ports, reading):
    url = reading.url
    add_finding(reading, 0.1)
    reading.get_by_label("Macrocalcification").check()
    reading.get_by_label("Largest diameter").fill("17")
    site.execute(delete(sessions))
    submit(reading)
    expect(reading.get_by_role("heading", name="Log in")).to_be_visible()
    for name, tally in (("Dr Birch", "no nodule"), ("Dr Ash", "1 nodule")):
        reading.goto("about:blank")
        reading.context.clear_cookies()
        log_in(reading, private_link(site, ports), name)
        open_page(reading, url)
        expect(reading.locator("#tally")).to_have_text(tally)
    expect(reading.locator("#outlines polygon")).to_have_count(1)
    submit(reading)
    reading.wait_for_url("**/studies/1")
    graded = site.rows("SELECT category, size_mm FROM blinded_grades WHERE system = 'acr'")
    assert graded == [{"category": "TR4", "size_mm": 17}]


def test_rule_10_logging_out_asks_before_it_drops_a_draft(reading):
    add_finding(reading, 0.1)
    reading.evaluate("() => { window.confirm = (question) => { window.asked = question; return false; }; }")
    reading.locator("#logout").click()
    assert "not submitted" in reading.evaluate("window.asked")
    assert reading.request.get(reading.url, max_redirects=0).status == 200
    expect(reading.locator("#tally")).to_have_text("1 nodule")


def test_an_unfinished_outline_stops_the_submission(site, reading):
    start_drawing(reading)
    press(reading, " ", *["ArrowLeft"] * 6, " ", *["ArrowUp"] * 6, " ")
    submit(reading)
    expect(reading.locator("#toast")).to_contain_text("not finished")
    press(reading, "Enter")
    expect(reading.locator("#tally")).to_have_text("1 nodule")
    assert site.count(blinded_reads) == 0


def test_a_study_with_no_image_to_show_cannot_be_read_as_clear(site, clinic, ports, page, visit, drawn):
    site.configure(blinded_share=1)
    site.send(cut_short(site.save(scan(exam_of()))))
    log_in(page, private_link(site, ports))
    open_page(page, f"{ports.url}/blinded/1")
    submit(page)
    expect(page.locator("#obstacle")).to_contain_text("No image is on the screen")

    reader = visit()
    subject = attribute(reader.page("/blinded/1"), "data-subject")
    site.drain()
    assert "nothing to read" in reader.post("/blinded/1", json=subject | {"nodules": []}).json()["detail"]
    assert site.count(blinded_reads) == 0
    drawn({1: ImageFindings(Outcome.SKIPPED, Reason.NOT_ULTRASOUND)}, exam_of("report"))
    drawn({1: ImageFindings(Outcome.SKIPPED, Reason.NOT_A_NECK)}, exam_of("doubted"))
    assert sorted(re.findall(r'href="(/\w+/\d)"', reader.rows())) == [
        "/blinded/3",
        "/studies/1",
        "/studies/2",
    ]


def test_the_worklist_hides_a_drawn_result_until_it_is_declined(site, clinic, ports, page, drawn):
    drawn({1: side_by_side()})
    clinic.grade({1: image(detection())}, exam_of("b", patient=ROE))
    log_in(page, private_link(site, ports))
    page.goto(f"{ports.url}/nowhere")
    page.get_by_role("link", name="Back to the start").click()
    hidden = page.get_by_role("row", name="Doe, Jane")
    expect(hidden).to_contain_text("Awaits your blinded read")
    expect(hidden).not_to_contain_text(re.compile("nodule|mm"))
    open_page(page, f"{ports.url}/studies/1")
    expect(page).to_have_url(f"{ports.url}/blinded/1")
    page.get_by_role("button", name="Decline").click()
    page.wait_for_url("**/studies/1")
    open_page(page, f"{ports.url}/worklist")
    expect(hidden).to_contain_text("2 nodules")
    assert site.rows("SELECT study_id FROM audit_events WHERE action = 'decline_blinded'") == [
        {"study_id": 1}
    ]


def test_no_filter_or_order_tells_a_hidden_result(database_url, clinic, visit, drawn):
    drawn({1: HEALTHY}, exam_of("a", day=date(2020, 1, 1)))
    drawn({1: side_by_side()}, exam_of("b", day=date(2021, 1, 1))).sign()
    drawn({1: HEALTHY}, exam_of("c", day=date(2022, 1, 1)))
    clinic.grade({1: image(detection())}, exam_of("d"))
    reader = visit()
    for filters in ({}, {"grade": "TR5"}, {"grade": "TR1+"}, {"status": "no_nodule"}, {"order": "arrival"}):
        rows = reader.rows(stage="all", **filters)
        assert re.findall(r'href="/blinded/(\d)', rows) == ["3", "2", "1"], filters
        assert not re.search("/studies/[123]", rows)
    assert len(re.findall(r"/blinded/\d", reader.rows("/blinded"))) == 3
    assert reader.post("/studies/2/actions", json={}).status_code == 409


def test_a_later_study_hides_a_drawn_prior_until_a_colleague_has_linked_it(site, clinic, ports, page, drawn):
    prior = drawn({1: side_by_side()}, exam_of("a", day=date(2020, 1, 1)))
    later = clinic.grade({1: image(detection())}, exam_of("b"))
    log_in(page, private_link(site, ports))
    open_page(page, f"{ports.url}/studies/2")
    expect(page.locator("#others li")).to_have_text(["2020-01-01 Awaits your blinded read"])
    assert page.content().count("2020-01-01") == 2  # There, and as the report's default comparison.
    open_page(page, f"{ports.url}/blinded")
    expect(page.locator(".open")).to_have_count(1)

    later.do(LinkPrior(nodule=1, study_uid=prior.study_uid, prior_nodule=2))
    open_page(page, f"{ports.url}/studies/2")
    expect(page.locator("main")).to_contain_text("Nodule 2 of 2020-01-01")
    open_page(page, f"{ports.url}/blinded")
    expect(page.locator("#rows")).to_contain_text("No study awaits")


def test_on_a_portrait_monitor_the_scan_fills_its_area(reading):
    reading.set_viewport_size({"width": 1536, "height": 2048})
    open_page(reading, reading.url)
    picture, stage = (reading.locator(selector).bounding_box() for selector in ("#picture", "#stage"))
    assert picture["width"] * picture["height"] > 0.95 * stage["width"] * stage["height"] > 1e6


def test_no_total_tells_a_hidden_result(database_url, visit, drawn):
    drawn({1: side_by_side()}).sign()
    drawn({1: HEALTHY}, exam_of("b"))
    reader, colleague = visit(), visit(Role.OPERATOR, name="Op Olsen")

    def totals(visitor):
        return dict(re.findall(r'<td>([\w ]+)</td><td class="number">([1-9])<', visitor.page("/operations")))

    assert totals(reader) == {"Awaiting your blinded read": "2"}
    assert sorted(totals(colleague).values()) == ["1", "1"]
    assert "2 of 2" in colleague.page("/quality")
    assert "2 of 2" not in (quality := reader.page("/quality")) and "left out" in quality
    reader.post("/blinded/1/decline", json={"study_uid": exam_of().study_uid}).raise_for_status()
    assert totals(reader) == {"Graded": "1", "Awaiting your blinded read": "1"}
    assert "2 of 2" in reader.page("/quality")


def test_a_hidden_study_shows_that_it_is_pending_or_held(site, clinic, visit):
    site.configure(blinded_share=1)
    reader = visit()

    def states():
        return [re.findall(">(Pending|Held)<", reader.rows(path)) for path in ("/worklist", "/blinded")]

    clinic.send({1: HEALTHY})
    assert states() == [["Pending"]] * 2
    clinic.drain()
    assert states() == [[]] * 2
    clinic.send({2: HEALTHY}, exam_of(patient=ROE))
    assert states() == [["Held"]] * 2


def test_a_read_whose_answer_was_lost_is_said_to_be_recorded(site, reading):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    add_finding(reading, 0.1)
    reading.route("**/blinded/1", lose_the_answer, times=1)
    submit(reading)
    expect(reading.locator("#obstacle")).to_contain_text("cannot be reached")
    submit(reading)
    expect(reading.locator("#obstacle")).to_contain_text("already recorded")
    assert categories(site) == ["TR3"]


def test_the_audit_page_and_another_letter_case_do_not_get_round_it(site, ports, page, visit, drawn):
    drawn({1: side_by_side()}).do(Reject(nodule=2))
    log_in(page, private_link(site, ports), "Dr Åsh")
    open_page(page, f"{ports.url}/audit")
    expect(page.locator("#rows")).to_contain_text("Login")
    expect(page.locator("#rows")).not_to_contain_text("Reject")
    open_page(page, f"{ports.url}/blinded")
    expect(page.locator(".open")).to_have_count(1)

    assert "Reject" in visit(Role.OPERATOR, name="DR ÅSH").rows("/audit")
    open_page(page, f"{ports.url}/blinded")
    expect(page.locator("#rows")).to_contain_text("No study awaits")
    assert "/studies/1" in visit(Role.VIEWER, name="dr birch").rows()
    assert "/blinded/1" not in visit(name="Dr Birch").rows("/blinded")


def test_quality_starts_with_overall_figures_and_keeps_phantoms_apart(site, clinic, ports, page):
    clinic.grade({1: image(detection())}, exam_of("patient", synthetic=False)).sign()
    clinic.grade({1: image(detection())}, exam_of("phantom")).do(Reject(nodule=1))
    Reader(site, exam="phantom").sign()
    log_in(page, private_link(site, ports))
    open_page(page, f"{ports.url}/quality")
    confirmed = page.locator(".overall div", has_text="the reader confirmed")
    expect(confirmed).to_contain_text("100% 1 of 1")
    assert confirmed.bounding_box()["y"] < page.locator("figure").first.bounding_box()["y"]
    page.get_by_role("link", name="Phantoms").click()
    settle(page)
    expect(confirmed).to_contain_text("0% 0 of 1")
    expect(page.locator(".notice")).to_contain_text("of phantoms")
