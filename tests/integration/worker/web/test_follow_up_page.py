"""Confirming a prior with one key, and working through the follow-up list, in a real browser."""

from dataclasses import replace

from playwright.sync_api import expect

from tests.support.clinic import days_ago
from tests.support.timelines import WOMAN, Timeline, seen
from tests.support.web import log_in, open_page, press, private_link, settle
from worker.review.actions import RecordPathology

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_proposed_prior_is_shown_beside_the_nodule_and_one_key_confirms_it(site, ports, page):
    timeline = Timeline(site)
    timeline.scan("oldest", 800, seen(15, number=1))
    last = timeline.signed("last", 365, seen(16, number=1), seen(12, side="left", number=2))
    last.do(RecordPathology(nodule=1, kind="cytology", bethesda=2))
    timeline.scan("now", 0, seen(17, number=1))
    log_in(page, private_link(site, ports))
    open_page(page, f"{ports.url}/studies/3")
    comparison, signing = page.locator(".comparison"), page.locator("#signing")
    for words in (
        "Proposed prior, by number, side, size",
        "no significant growth",
        f"go back to {days_ago(800)}",
    ):
        expect(comparison).to_contain_text(words)
    expect(comparison.locator("image[href]")).to_have_count(2)
    expect(signing).to_contain_text("is not confirmed, so the report does not compare them")
    assert "Bethesda" not in signing.locator("pre").text_content()

    press(page, "l")
    expect(page.locator("#nodule-1-recommendation")).to_contain_text("since its pathology was benign")
    expect(signing.locator("pre")).to_contain_text("Bethesda")
    expect(signing).not_to_contain_text("is not confirmed")
    expect(signing).to_contain_text(
        f"Nodule 2 of {days_ago(365)} (left, TR4, 12 mm) is on the follow-up list"
    )
    press(page, "u")
    expect(comparison).to_contain_text("Proposed prior")


def test_a_reader_closes_and_reopens_an_entry_and_names_stay_text(site, ports, page):
    timeline = Timeline(site)
    two = seen(12), seen(11, side="left")
    timeline.signed("late", 500, *two, patient=replace(WOMAN, name=MARKUP), referrer=MARKUP)
    timeline.signed("far off", 5, seen(12), patient=replace(WOMAN, id="2", name="Roe^Zoe"))
    log_in(page, private_link(site, ports))
    open_page(page, f"{ports.url}/follow-up")
    rows = page.locator("#rows tbody tr")
    expect(rows).to_have_count(1)
    assert rows.text_content().count(MARKUP) == 2

    rows.get_by_role("button", name="Close").click()
    page.get_by_label("Nodule 2").uncheck()
    page.get_by_label("Reason").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(rows).not_to_contain_text("Nodule 1")
    assert timeline.states()["late"] == "reader overdue"
    page.get_by_label("State").select_option("closed_by_reader")
    expect(rows).to_contain_text(f"By Dr Ash: {MARKUP}")
    rows.get_by_role("button", name="Reopen").click()
    expect(page.locator("#rows")).to_contain_text("No entry matches")
    assert timeline.states()["late"] == "overdue overdue"

    page.get_by_role("button", name="Clear").click()
    settle(page)
    page.get_by_label("Search").fill("zoe")
    expect(rows).to_contain_text("Scheduled")


def test_the_list_is_audited_and_hides_a_study_that_awaits_a_blinded_read(site, visit):
    site.configure(blinded_share=1)
    Timeline(site).signed("late", 500, seen(12))
    assert "Overdue" not in visit(name="Dr Bell").rows("/follow-up")
    shown = visit("viewer", name="Nurse Cole").rows("/follow-up")
    assert "Overdue" in shown and "Close" not in shown
    assert site.rows("SELECT actor FROM audit_events WHERE action = 'view_follow_up'") == [
        {"actor": "Nurse Cole"}
    ]
