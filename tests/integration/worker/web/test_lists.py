"""The worklist, the audit trail and the ends of a login, in Chromium."""

import re
from datetime import UTC, date, datetime

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from pipeline.dicom.header import Patient
from tests.support.detections import HEALTHY, detection, image
from tests.support.reviewing import exam_of, side_by_side
from tests.support.web import log_in, open_page, press, private_link, settle, tab
from worker.results import worklist
from worker.review.actions import Reject
from worker.store.columns import Now
from worker.store.tables import audit_events, studies
from worker.store.tables.logins import sessions
from worker.web.users import Role

ROE = Patient("MRN-2", name="Roe^Rex")


def let_it_refresh(page):
    with page.expect_response(lambda response: "x-background" in response.request.headers):
        page.clock.fast_forward("00:11")


def test_the_worklist_counts_and_refreshes_without_keeping_the_login_alive(site, clinic, ports, page):
    clinic.grade({1: HEALTHY})
    page.clock.install()
    log_in(page, private_link(site, ports))
    expect(page.locator("#count")).to_have_text("1 study")
    press(page, "j")
    site.execute(update(sessions).values(seen_at=Now(-30 * 60)))
    let_it_refresh(page)
    assert site.count(audit_events, audit_events.c.action == "view_worklist") == 1

    clinic.grade({1: side_by_side()}, exam_of("b", patient=ROE))
    let_it_refresh(page)
    expect(page.locator("#count")).to_have_text("2 studies")
    expect(page.get_by_role("link", name="Doe, Jane")).to_be_focused()
    assert site.count(audit_events, audit_events.c.action == "view_worklist") == 2
    assert site.count(sessions, sessions.c.seen_at < Now(-29 * 60)) == 1

    page.route("**/worklist", lambda route: route.abort())
    page.clock.fast_forward("00:11")
    expect(page.get_by_role("alert")).to_contain_text("may be out of date")


def test_a_long_list_is_counted_up_to_a_limit(clinic, visit, monkeypatch):
    monkeypatch.setattr(worklist, "MAX_COUNTED", 2)
    viewer = visit(Role.VIEWER)
    for key, said in zip("abc", ("1 study", "2 studies", "More than 2 studies"), strict=True):
        clinic.grade({1: HEALTHY}, exam_of(key))
        assert f">{said}<" in viewer.rows()


def test_rows_show_the_system_of_the_filter_and_the_time_that_orders_them(site, clinic, ports, page):
    clinic.grade({1: side_by_side()}, exam_of(day=date(2025, 1, 1)))
    clinic.grade({1: image(detection())}, exam_of("b", patient=ROE, day=date(2020, 1, 1)))
    for study_id in (1, 2):
        received_at = datetime(2026, 3, study_id, 12, tzinfo=UTC)
        site.execute(update(studies).where(studies.c.id == study_id).values(received_at=received_at))
    log_in(page, private_link(site, ports))
    lead = page.get_by_role("row", name="Doe, Jane").locator(".lead")
    for grade, shown in (("eu:3+", r"^\s*4\s.*EU-TIRADS"), ("acr:TR3+", r"^\s*TR4\s.*ACR")):
        page.locator("[name=grade]").select_option(grade)
        expect(lead).to_contain_text(re.compile(shown, re.S))
    page.get_by_label("Order").select_option("arrival")
    expect(page.locator("#rows time")).to_contain_text(["2026-03-02", "2026-03-01"])


def test_a_failed_search_takes_the_last_patient_off_the_screen(site, clinic, ports, page):
    clinic.grade({1: HEALTHY})
    clinic.grade({1: HEALTHY}, exam_of("b", patient=ROE))
    log_in(page, private_link(site, ports))
    page.get_by_label("Search").fill("doe")
    expect(page.locator(".open")).to_have_text(["Doe, Jane"])
    page.route("**/worklist", lambda route: route.abort())
    page.get_by_label("Search").fill("roe")
    expect(page.get_by_role("alert")).to_contain_text("could not be loaded")
    expect(page.locator(".open")).to_have_count(0)
    page.unroute("**/worklist")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".open")).to_have_text(["Roe, Rex"])
    page.get_by_label("Search").fill("a b c d e f g h i")
    expect(page.get_by_role("alert")).to_contain_text("at most 8 words")
    expect(page.locator(".open")).to_have_count(0)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_the_audit_trail_is_searched_loosely_filtered_and_put_in_words(
    database_url, site, clinic, ports, browser
):
    clinic.grade({1: side_by_side()}).do(Reject(nodule=2))
    clinic.grade({1: HEALTHY}, exam_of("b", patient=ROE)).sign()
    evening = datetime(2026, 3, 1, 20, tzinfo=UTC)
    site.execute(update(audit_events).where(audit_events.c.action == "sign").values(created_at=evening))
    with tab(browser, timezone_id="Asia/Tokyo") as page:
        log_in(page, private_link(site, ports), "Dr Åsh")
        open_page(page, f"{ports.url}/audit")
        actions = page.locator("#rows td:nth-child(3)")
        for fields, expected in [
            ({"Patient": "mrn-1"}, ["Reject"]),
            ({"Patient": "rex"}, ["Sign"]),
            ({"Person": "ANN"}, ["Sign", "Reject"]),
            ({"From": "2026-03-02", "To": "2026-03-02"}, ["Sign"]),
            ({"To": "2026-03-01"}, []),
        ]:
            page.get_by_role("button", name="Clear").click()
            for label, value in fields.items():
                page.locator("input").and_(page.get_by_label(label)).fill(value)
            settle(page)
            expect(actions).to_have_text(expected)
        page.get_by_role("button", name="Clear").click()
        page.get_by_label("Person").fill("åsh")
        for action, details in {
            "login": "As operator, reader, viewer; with a link from an operator",
            "view_worklist": "1 study",
        }.items():
            page.get_by_label("Action").select_option(action)
            expect(page.locator("#rows td:last-child")).to_have_text([details])


def test_logging_out_clears_every_tab(site, clinic, ports, page):
    clinic.grade({1: HEALTHY})
    log_in(page, private_link(site, ports))
    other = page.context.new_page()
    open_page(other, f"{ports.url}/studies/1")
    expect(other.locator("main")).to_contain_text("Doe, Jane")
    page.get_by_role("button", name="Log out").click()
    expect(other.get_by_role("heading", name="Log in")).to_be_visible()


def test_another_login_in_the_same_browser_clears_the_tabs_of_the_first(site, clinic, ports, page):
    clinic.grade({1: HEALTHY})
    log_in(page, private_link(site, ports))
    other = page.context.new_page()
    open_page(other, f"{ports.url}/worklist")
    expect(page.locator(".open")).to_have_text(["Doe, Jane"])
    log_in(other, private_link(site, ports, Role.OPERATOR), "Op Olsen")
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()


def test_a_used_link_says_so_before_it_asks_for_a_name(site, ports, page):
    link = private_link(site, ports)
    log_in(page, link)
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("has been used")
    expect(page.get_by_label("Your name")).to_be_hidden()


def test_a_viewer_is_offered_only_what_a_viewer_may_do(site, ports, page):
    link = private_link(site, ports, Role.VIEWER)
    page.goto(link)
    expect(page.get_by_role("button")).to_have_text(["Log in"])
    page.goto("about:blank")
    log_in(page, link)
    press(page, "?")
    expect(page.get_by_role("dialog")).to_contain_text("Quality")
    expect(page.locator("body")).not_to_contain_text(re.compile("Blinded|Operations|Audit|Add files"))
