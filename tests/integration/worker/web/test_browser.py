"""The page as a clinician uses it, in Chromium."""

import re
from datetime import date

import numpy as np
import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import to_dicom
from tests.support.detections import HEALTHY, detection, image, kwak_scores
from tests.support.reviewing import Reader, exam_of, side_by_side, sop
from tests.support.servers import free_port
from tests.support.serving import listening
from tests.support.site import scan
from tests.support.web import (
    log_in,
    private_link,
    settle,
    slow_network,
    trace,
    wait_for_thumbnails,
)
from worker.results.worklist import STUDIES_PER_PAGE
from worker.review.actions import RecordPathology, Reject
from worker.store.tables import reviews, studies

HOSTILE = "<img src=x id=owned>\"'; DROP TABLE studies;--{{7*7}}"
FORMULA = "=1+1'\"><b id=owned>"


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    settle(page)


def open_by(page, key, address):
    page.keyboard.press(key)
    page.wait_for_url(address)
    settle(page)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_reader_logs_in_finds_corrects_draws_and_signs_and_sql_shows_it(
    database_url, site, clinic, provider, page
):
    clinic.grade({1: image(detection())}, exam_of("other", patient=Patient("MRN-2", name="Roe^Rex")))
    clinic.grade({1: side_by_side(), 2: HEALTHY})
    port = free_port()
    with listening(site, http_port=port, **provider.settings(f"http://127.0.0.1:{port}")) as ports:
        page.goto(ports.url)
        page.get_by_role("link", name="Log in").click()
        expect(page.locator(".open")).to_have_count(2)
        press(page, "/", *"roe")
        expect(page.locator(".open")).to_have_text(["Roe, Rex"])
        page.keyboard.press("Control+a")
        press(page, *"doe", "Enter")
        expect(page.get_by_role("link", name="Doe, Jane")).to_be_focused()
        open_by(page, "Enter", "**/studies/2")

        first = page.get_by_role("article", name="Nodule 1")
        expect(first.locator(".verdict")).to_contain_text("4B Kwak TI-RADS by model")
        expect(page.locator("#outlines polygon")).to_have_count(2)
        wait_for_thumbnails(page)
        press(page, "o")
        expect(page.locator("#outlines")).to_be_hidden()
        press(page, "o", "m", "4", "f", "3", "5", "w", "1")
        expect(first.locator(".verdict")).to_contain_text("4C Kwak TI-RADS by reader")
        expect(first.locator(".total")).to_contain_text("10 in all")
        press(page, "z", "8", "Enter")
        expect(first.locator(".reasons")).to_contain_text("Advice: follow-up.")
        press(page, "n", "x", "j", "d")
        expect(page.locator("#drawing-hint")).to_be_visible()
        trace(page, (0.25, 0.5), (0.55, 0.5), (0.55, 0.7), (0.25, 0.7))
        added = page.get_by_role("article", name="Nodule 2")
        for value in ("Cystic", "Anechoic", "Smooth", "None seen"):
            added.get_by_role("button", name=value).click()
        settle(page)

        press(page, "S", "Enter")
        expect(page.locator(".patient")).to_contain_text("Signed Research model")
        press(page, "y")
        expect(page.locator("#toast")).to_contain_text("clipboard")
        assert page.evaluate("navigator.clipboard.readText()") == Reader(site).study.signature.text

        page.get_by_role("button", name="Log out").click()
        page.wait_for_url("**/login")
        page.goto(f"{ports.url}/studies/2")
        expect(page.get_by_role("heading", name="Log in")).to_be_visible()

    columns = "nodule, review, source, margin, foci, side, size_mm"
    rows = site.rows(f"SELECT {columns} FROM nodule_results WHERE patient_id = 'MRN-1' ORDER BY nodule")
    assert [tuple(row.values()) for row in rows] == [
        (1, "signed", "reader", "irregular", "macro, punctate", "right", 8),
        (3, "signed", "reader", "smooth", "none_seen", None, pytest.approx(13.4, abs=0.4)),
    ]
    (view,) = Reader(site).study.nodules[3].nodule.views
    corners = [*np.min(view.detection.outline, 0), *np.max(view.detection.outline, 0)]
    assert (view.sop_uid, corners) == (sop(2), pytest.approx([100, 150, 220, 210], abs=2))
    assert site.rows("SELECT DISTINCT reviewer FROM reviews") == [{"reviewer": "Ruth Ash (rash)"}]


def test_a_blinded_read_by_keys_alone_and_then_every_other_action(site, clinic, ports, page):
    clinic.grade({1: image(detection())}, exam_of("earlier", day=date(2020, 1, 1)))
    site.configure(blinded_share=1)
    clinic.findings[sop(3)] = HEALTHY
    clinic.send({1: image(detection()), 2: side_by_side()})
    site.send(to_dicom([np.full((300, 400), shade, np.uint8) for shade in (10, 20, 30)], exam_of(), 3))
    clinic.drain()
    log_in(page, private_link(site, ports))
    open_by(page, "B", "**/blinded")
    press(page, "j")
    open_by(page, "Enter", "**/blinded/2")

    press(page, "j", "j")
    press(page, "ArrowRight")
    expect(page.locator("#position")).to_have_text("Image 3 of 3 · frame 2 of 3")
    assert (
        page.evaluate("document.querySelector('canvas').getContext('2d').getImageData(9, 9, 1, 1).data[0]")
        == 20
    )
    press(page, " ")
    expect(page.locator("#position")).to_contain_text("frame 1 of 3")
    press(page, "k", "k", "d")
    expect(page.locator("#drawing-hint")).to_be_visible()
    press(page, " ", *["ArrowLeft"] * 9, " ", *["ArrowUp"] * 6, " ", *["ArrowRight"] * 9, " ", "Enter")
    expect(page.get_by_label("Cystic")).to_be_focused()
    press(page, "ArrowLeft", "Tab", "ArrowLeft", "Tab", " ", "Tab", " ", "Tab", " ")
    open_by(page, "S", "**/studies/2")
    expect(page.locator("#blinded")).to_contain_text("the model gave 4B")
    assert site.rows("SELECT category FROM blinded_grades WHERE system = 'acr'") == [{"category": "TR4"}]

    nodule = page.get_by_role("article")
    into = next(
        number
        for number in Reader(site).study.nodules
        if f"Nodule {number}" != nodule.get_attribute("aria-label")
    )
    for label, option, button in [
        ("The nodule that this is another view of", f"Nodule {into}", "Merge"),
        ("The same nodule in an earlier study", "2020-01-01, nodule 1: 4B, at least 14.0 mm", "Link"),
    ]:
        nodule.get_by_label(label).select_option(label=option)
        nodule.get_by_role("button", name=button).click()
        settle(page)
    nodule.get_by_text("Pathology", exact=True).click()
    nodule.get_by_label("Result").select_option(label="Bethesda VI, malignant")
    for button in ("Record", "Retract", "Unlink", "Split off", "Confirm descriptors", "Accept", "Redraw"):
        nodule.get_by_role("button", name=button).first.click()
        settle(page)
    trace(page, (0.3, 0.3), (0.5, 0.5), ellipse=True)
    expect(page.locator("#history li").first).to_contain_text("Draw")
    assert [row["action"] for row in site.rows("SELECT action FROM reviews ORDER BY id")] == [
        *("blind_read", "merge", "link_prior", "record_pathology", "retract_pathology", "unlink_prior"),
        *("split", "confirm", "accept", "draw"),
    ]

    Reader(site).do(Reject(nodule=into))
    press(page, "a", "a")
    expect(page.locator("#unsaved")).to_contain_text("changed since it was shown")
    expect(page.locator(f"#select-{into}")).to_contain_text("Rejected")
    assert site.count(reviews) == 11


def test_keys_that_run_ahead_of_the_server_are_neither_lost_nor_misapplied(site, clinic, ports, page):
    ann = clinic.grade({1: image(detection())})
    log_in(page, private_link(site, ports))
    page.goto(f"{ports.url}/studies/1")
    settle(page)

    def size():
        return ann.study.nodules[1].edits.dimensions_mm

    with slow_network(page):
        page.keyboard.type("m4z1")
    press(page, "4", "Enter")
    assert size() == (14,)
    press(page, "z", "9", "Enter")
    assert size() == (9,)
    with slow_network(page):
        page.keyboard.type("w1z")
    press(page, "8", "Enter")
    assert size() == (8,)

    press(page, "d")
    expect(page.locator("#drawing-hint")).to_be_visible()
    with slow_network(page):
        trace(page, (0.1, 0.7), (0.3, 0.9), ellipse=True)
        page.keyboard.type("c1")
    assert ann.study.nodules[1].edits.descriptors.composition is None
    press(page, "x", "p", "z", "2", "0")

    page.locator("#open-signing").click()
    expect(page.locator("#toast")).to_contain_text("not recorded yet")
    press(page, "Escape")
    with slow_network(page):
        page.keyboard.type("f5S\n")
    expect(page.get_by_role("dialog")).to_contain_text(
        re.compile(r"right lobe, 8 mm.*punctate echogenic foci", re.S)
    )
    assert ann.study.stage == "started"


def test_the_image_says_when_it_shows_another_nodule_than_the_panel(site, clinic, ports, page):
    clinic.grade({1: image(detection()), 2: image(detection(scores=kwak_scores({"3": 1.0})))})
    log_in(page, private_link(site, ports))
    page.goto(f"{ports.url}/studies/1")
    settle(page)
    expect(page.locator("#elsewhere")).to_be_hidden()
    press(page, "j")
    expect(page.locator("#elsewhere")).to_contain_text("for nodule 1, not outlined here")
    press(page, "n")
    expect(page.locator("#elsewhere")).to_be_hidden()


def test_markup_sql_and_formulas_stay_text_on_every_page(site, clinic, ports, page):
    exam = exam_of(patient=Patient(FORMULA, FORMULA, HOSTILE), accession="<i id=owned>", description=HOSTILE)
    site.configure(blinded_share=1)
    clinic.grade({1: image(detection())}, exam)
    site.execute(update(studies).values(scanner=HOSTILE))

    def stays_text(path, *texts):
        page.goto(ports.url + path)
        for text in texts:
            expect(page.locator("main")).to_contain_text(text)
        assert page.locator("#owned").count() == 0, path

    log_in(page, private_link(site, ports), HOSTILE)
    for path in ("/worklist", "/blinded", "/blinded/1"):
        stays_text(path, HOSTILE, FORMULA, exam.accession)
    page.get_by_role("button", name="Decline").click()
    page.wait_for_url("**/studies/1")
    for path in ("/worklist", "/studies/1"):
        stays_text(path, HOSTILE, FORMULA, exam.accession)
    reader = Reader(site, HOSTILE)
    reader.do(RecordPathology(nodule=1, kind="histology", result="benign", diagnosis=f"of {FORMULA}"))
    press(page, "a")
    press(page, "S", "Enter")
    expect(page.locator("#signature")).to_contain_text(HOSTILE)
    clinic.send({2: HEALTHY}, exam_of(patient=Patient("other", name=FORMULA)))
    stays_text("/studies/1", f"of {FORMULA}")
    stays_text("/audit", HOSTILE, FORMULA)
    stays_text("/operations", HOSTILE, FORMULA)
    page.get_by_role("button", name="Set the held images aside").click()
    expect(page.locator("#outcome")).to_contain_text("Images kept: 1")
    clinic.drain()
    stays_text("/quality", HOSTILE)
    stays_text("/worklist", "No study is waiting")
    page.get_by_label("Search").fill(HOSTILE)
    expect(page.locator(".open")).to_have_text([HOSTILE])


def test_paging_the_list_of_keys_and_the_lock_of_an_idle_page(site, ports, page):
    site.send(*(scan(str(key)) for key in range(STUDIES_PER_PAGE + 2)))
    page.clock.install()
    log_in(page, private_link(site, ports))
    for key, rows in (("]", 2), ("[", STUDIES_PER_PAGE)):
        press(page, key)
        expect(page.locator(".open")).to_have_count(rows)
    press(page, "?")
    page.get_by_role("dialog").get_by_label("Turn letter keys off").check()
    press(page, "Escape", "]")
    expect(page.locator(".open")).to_have_count(STUDIES_PER_PAGE)
    page.clock.fast_forward("01:01:00")
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()
