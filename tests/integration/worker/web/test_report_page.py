"""The report on the study page and on paper, in Chromium."""

from playwright.sync_api import expect
from sqlalchemy import delete

from tests.integration.worker.web.test_pages import text_of
from tests.support.examinations import bed, examine, isthmus, lobe, node, nodule
from tests.support.web import log_in, open_page, press, private_link, settle
from worker.review.actions import SetGland, SetStructure
from worker.review.follow_up import close_follow_ups
from worker.store.tables.logins import sessions

MARKUP = "<img src=x onerror=alert(1)> {{ 7 * 7 }}\n</pre></textarea>甲状腺"


def test_a_reader_edits_signs_and_prints_the_report(site, clinic, ports, page):
    gland = lobe("right", 46, 15, 14), lobe("left", 44, 14, 13), isthmus(3)
    ann = examine(
        clinic, *gland, nodule(1, "right", "mid", (16, 12, 10)), node("right", "3", 18, 12, 11), images=0
    )

    def open_study():
        log_in(page, private_link(site, ports))
        open_page(page, f"{ports.url}/studies/1")

    def click(name, within=page):
        within.get_by_role("button", name=name, exact=True).click()
        settle(page)

    open_study()
    report = page.locator("#report-text")
    click("Heterogeneous")
    click("Suspicious")
    page.get_by_text("Enter or correct the gland's size").click()
    page.locator("#lobe-left-length").fill("48")
    press(page, "Enter")
    page.get_by_label("Thickness, mm").fill("4")
    press(page, "Enter")
    page.get_by_text("Correct or describe").click()
    page.locator(".structure").get_by_label("Cystic").check()
    page.locator(".structure").get_by_label("Neck level").fill("")
    click("Save", page.locator(".structure"))
    for words in (
        "Echotexture: heterogeneous.",
        "Isthmus: 4 mm thick.",
        "Left lobe: 48 x 14 x 13 mm (4.6 mL).",
        "Right cervical lymph node: 18 x 12 x 11 mm (short axis 11 mm), cystic change. Suspicious.",
    ):
        expect(report).to_contain_text(words)

    # Typed text survives Esc, another action and the end of a login, and blocks signing until it is saved.
    page.get_by_label("Other findings").fill(MARKUP)
    press(page, "Escape", "a", "S")
    expect(page.locator("#toast")).to_contain_text("This entry is not recorded yet")
    site.execute(delete(sessions))
    page.get_by_role("button", name="Increased").click()
    page.wait_for_url(lambda url: "/login" in url)
    open_study()
    expect(page.locator("#unsaved")).to_contain_text("onerror")
    click("Apply again")
    assert (ann.study.entries.other_findings, ann.study.entries.vascularity) == (MARKUP, "increased")
    expect(page.get_by_label("Other findings")).to_have_value(MARKUP)

    page.get_by_label("Replace thyrad's impression").check()
    expect(page.locator("#report-impression-text")).to_have_value(ann.report.proposed_impression)
    page.locator("#report-impression-text").fill("Biopsy both.")
    press(page, "Control+Enter")
    click("Indeterminate")
    expect(page.locator("#recheck-report")).to_contain_text("changed since the impression was edited")
    click("It is still right")
    press(page, "S", "Enter")
    expect(page.locator("#signature")).to_be_visible()
    text = ann.study.signature.text
    assert report.text_content() == text and MARKUP in text and "IMPRESSION\nBiopsy both.\n" in text

    page.add_init_script(
        "window.print = () => (window.printed = document.querySelector('figure img').naturalWidth)"
    )
    page.keyboard.press("P")
    page.wait_for_url("**/report")
    expect(page.locator("figcaption")).to_have_text(["Nodule 1, right lobe, TR4", "Lymph node, right"])
    expect(page.locator("figure img")).to_have_js_property("naturalWidth", 400)
    assert page.locator("#report-text").text_content() == text
    page.emulate_media(media="print")
    expect(page.locator(".bar")).to_be_hidden()
    expect(page.locator("thead")).to_contain_text("Doe, Jane")
    assert page.evaluate("window.printed") == 400


def test_a_node_after_a_thyroidectomy_stays_on_the_follow_up_list_until_it_is_closed(site, clinic, visit):
    def listed():
        return [tuple(row.values()) for row in site.rows("SELECT nodule_name, side, state FROM follow_ups")]

    ann = examine(clinic, bed("right"), bed("left"), node("right", "4", 18, 12, 11), images=0)
    ann.sign()
    assert listed() == [("Lymph node, level 4", "right", "undetermined")]
    ann.do(SetStructure(key=ann.report.structures[3].key, assessment="suspicious"))
    ann.sign()
    assert listed() == [("Lymph node, level 4", "right", "awaiting_biopsy")]
    assert "Lymph node, level 4, right 18" in text_of(visit().rows("/follow-up"))
    with site.database.writing() as connection:
        close_follow_ups(connection, ann.study_uid, [-1], ann.name, "Biopsied elsewhere")
    ann.do(SetGland(nodes_surveyed=True))
    ann.sign()
    assert listed() == [("Lymph node, level 4", "right", "closed")]


def test_the_impression_of_a_long_report_is_in_sight_at_signing(site, clinic, ports, page):
    nodules = [nodule(number, "right", "mid", (10 * number, 9, 8)) for number in range(1, 5)]
    examine(clinic, *nodules, node("right", "3", 18, 12, 11), images=0)
    log_in(page, private_link(site, ports))
    open_page(page, f"{ports.url}/studies/1")
    press(page, "Shift+S")
    expect(page.locator("#sign")).to_be_in_viewport(ratio=1)
    above, below = page.locator("#signing pre").evaluate(
        "(text) => [text.scrollTop, text.scrollHeight - text.scrollTop - text.clientHeight]"
    )
    assert above > 0 and below <= 1
