"""Rule 10 in Chromium: the study page never loses or misplaces a reader's work."""

from datetime import date
from types import SimpleNamespace

import numpy as np
import pydicom
import pytest
from playwright.sync_api import expect
from sqlalchemy import delete, update

from pipeline.core.anatomy import Plane
from pipeline.phantoms.dicom import to_dicom
from tests.support.detections import HEALTHY, box, certain, detection, image, size_of
from tests.support.outbox import deliver, outbox_sender_of
from tests.support.pacs import REPORT, replaced, values
from tests.support.peers import orthanc  # noqa: F401
from tests.support.reviewing import LOW, REGION, Reader, exam_of, side_by_side, sop
from tests.support.web import log_in, open_page, press, private_link, settle, slow_network, trace
from worker.review.actions import Correct, Draw, LinkPrior, Merge, SetSide, SetSize
from worker.settings.delivery import DeliveryMode
from worker.store.states import Alert
from worker.store.tables import studies
from worker.store.tables.logins import sessions

ONE = image(detection())
on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


@pytest.fixture(autouse=True)
def _default_system(site):
    site.configure(system=None)


@pytest.fixture
def read(site, ports, page):
    def open_study(study_id=1):
        log_in(page, private_link(site, ports))
        open_page(page, f"{ports.url}/studies/{study_id}")

    return open_study


def click(page, name, within=None):
    (within or page).get_by_role("button", name=name).first.click()
    settle(page)


def merge(page, into):
    page.get_by_role("article").get_by_label("another view of").select_option(str(into))
    click(page, "Merge", page.get_by_role("article"))


def verdict(page):
    return page.get_by_role("article").locator(".verdict")


def redraw(page, key="r"):
    press(page, key)
    expect(page.locator("#drawing-hint")).to_be_visible()
    trace(page, (0.1, 0.7), (0.3, 0.9), ellipse=True)
    settle(page)


def test_a_merge_fills_each_gap_and_asks_where_the_two_conflict(clinic, page, read):
    ann = clinic.grade({1: ONE, 2: image(detection(descriptors=certain("mixed", "isoechoic")))})
    read()
    press(page, *"s2m4nc4m1p")
    merge(page, 2)
    unsaved = page.locator("#unsaved")
    expect(unsaved).to_contain_text("Nodules 1 and 2 differ in their margin. Which is right?")
    click(page, "Nodule 1: irregular", unsaved)
    expect(verdict(page)).to_contain_text("TR5 ACR TI-RADS by reader Nodule 1")
    expect(unsaved).to_be_hidden()
    expect(page.locator("article:visible .odds")).to_have_count(0)
    given = ann.study.nodules[2].edits.descriptors.given
    assert given == {"composition": "solid", "shape": "taller", "margin": "irregular"}


def test_splitting_a_mistaken_merge_leaves_both_as_they_were_and_a_double_click_splits_once(
    clinic, page, read
):
    ann = clinic.grade({1: ONE, 2: ONE, 3: ONE})
    for action in (
        Merge(nodule=2, into=1),
        Correct(nodule=1, shape="taller"),
        SetSide(nodule=1, side="left"),
    ):
        ann.do(action)
    before = ann.do(SetSize(nodule=1, dimensions_mm=(21,))).active_nodules
    read()
    merge(page, 3)
    page.locator("#nodule-3-view-1-0-split").dblclick(delay=150)
    settle(page)
    assert [len(ann.study.nodules[number].nodule.views) for number in (1, 3)] == [1, 2]
    page.locator("#select-3").click()
    page.locator("#nodule-3-view-2-0-split").click()
    settle(page)
    after = ann.study.active_nodules
    assert {number: reviewed.nodule for number, reviewed in after.items()} == {
        n: reviewed.nodule for n, reviewed in before.items()
    }
    assert (after[1].edits.side, after[3].edits.side) == ("left", None)


def test_a_redrawn_outline_is_undone_and_so_is_rejecting_all(clinic, page, read):
    ann = clinic.grade({1: side_by_side()})
    before = ann.study
    read()
    redraw(page)
    redrawn = ann.study.nodules
    press(page, "X")
    expect(page.locator("#summary")).to_contain_text("none detected")
    press(page, "u", "u")
    assert (ann.study.nodules, ann.study.stage) == (before.nodules, "unread")
    expect(page.locator("#outlines polygon")).to_have_count(2)
    press(page, "U")
    assert ann.study.nodules == redrawn != before.nodules


def test_after_a_descriptor_space_and_the_arrows_are_the_loops_again(site, clinic, page, read):
    clinic.findings[sop(1)] = ONE
    site.send(
        to_dicom(
            [np.full((300, 400), shade, np.uint8) for shade in (10, 20, 30)], exam_of(), 1, regions=[REGION]
        )
    )
    clinic.drain()
    read()
    expect(page.locator(".slide")).to_contain_text("Loop")
    press(page, "s", "2")
    press(page, "ArrowRight")
    expect(page.locator("#position")).to_contain_text("frame 2 of 3")
    press(page, "f", "5", " ")
    expect(page.locator("#play")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press(" ")
    settle(page)
    assert Reader(site).study.nodules[1].edits.descriptors.given == {"shape": "taller", "foci": {"punctate"}}


def test_a_size_that_is_not_recorded_stops_a_signature_and_the_next_study(clinic, page, read):
    ann = clinic.grade({1: ONE})
    read()
    press(page, "z", "1", "6")
    page.locator("#next-study").click()
    expect(page.locator("#toast")).to_contain_text("not recorded yet")

    page.context.set_offline(True)
    press(page, "Enter")
    expect(page.locator("#unsaved")).to_contain_text("Not recorded. The server cannot be reached.")
    press(page, "S")
    expect(page.locator("#toast")).to_contain_text("Wait until the server can be reached")
    page.context.set_offline(False)
    expect(page.locator("#unsaved")).to_be_hidden()
    press(page, "S")
    press(page, "Enter")
    assert "Nodule 1: side not stated, 16 mm" in ann.study.signature.text


def test_dimensions_typed_with_an_x_between_them_go_into_their_own_fields(clinic, page, read):
    ann = clinic.grade({1: ONE})
    read()
    for typed, axes in (("9x8x12", (9, 8, 12)), ("7 x 6 x 5", (7, 6, 5))):
        page.keyboard.type(f"z{typed}\n")
        settle(page)
        assert ann.study.nodules[1].edits.axes_mm == axes


def test_work_that_is_not_recorded_outlives_the_end_of_a_login(site, clinic, page, read):
    ann = clinic.grade({1: ONE})
    read()
    with slow_network(page):
        page.keyboard.type("m4z16")
        site.execute(delete(sessions))
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()
    read()
    unsaved = page.locator("#unsaved")
    expect(unsaved.locator("li")).to_have_text(["Nodule 1: margin irregular", "Nodule 1: size 16 mm"])
    click(page, "Apply again", unsaved)
    edits = ann.study.nodules[1].edits
    assert (edits.descriptors.margin, edits.dimensions_mm) == ("irregular", (16,))


def test_a_signature_clears_an_alert_only_once_the_signer_has_seen_it(site, clinic, page, read):
    ann = clinic.grade({1: ONE})
    read()
    site.execute(update(studies).values(alert=Alert.ACCESSION_CONFLICT))
    press(page, "S")
    press(page, "Enter")
    expect(page.locator("#toast")).to_contain_text("The study has a new alert")
    press(page, "S")
    expect(page.get_by_role("dialog")).to_contain_text("another patient's study has this accession number")
    press(page, "Enter")
    assert (ann.study.stage, ann.study.alert) == ("signed", None)


def test_a_drawing_whose_answer_is_lost_is_recorded_once_and_has_no_level_until_described(clinic, page, read):
    ann = clinic.grade({1: HEALTHY})
    read()
    page.route("**/actions", lambda route: (route.fetch(), route.abort()), times=1)
    redraw(page, "d")
    expect(verdict(page)).to_contain_text("Not described yet")
    assert list(ann.study.nodules) == [1]
    assert "TR" not in page.locator(".panel").inner_text().replace("THYROID ULTRASOUND", "")
    press(page, "c", "1")
    expect(verdict(page)).to_contain_text("TR1")


@on_postgresql
def test_a_refusal_says_who_changed_what_and_keeps_the_selection_and_the_work(
    database_url, site, clinic, page, read
):
    clinic.grade({1: side_by_side(), 2: HEALTHY})
    bob, unsaved = Reader(site, "Bob"), page.locator("#unsaved")
    read()
    bob.do(Draw(sop_uid=sop(2), outline=LOW))
    press(page, "x")
    expect(unsaved).to_contain_text("Bob drew nodule 3")
    press(page, "x")
    expect(unsaved).to_be_hidden()
    assert sorted(bob.study.active_nodules) == [2, 3]

    page.locator("#select-2").click()
    bob.do(SetSide(nodule=3, side="left"))
    with slow_network(page):
        page.keyboard.type("z17\nm4r")
        expect(page.locator("#drawing-hint")).to_be_visible()
        trace(page, (0.6, 0.1), (0.9, 0.3), ellipse=True)
    assert bob.study.names == {2: "1", 3: "2"}
    expect(unsaved).to_contain_text("Bob set the side of nodule 2")
    expect(unsaved.locator("li")).to_have_text(
        ["Nodule 1: size 17 mm", "Nodule 1: margin irregular", "Nodule 1: outline"]
    )
    expect(page.get_by_role("article").get_by_label("Length")).to_have_value("17")
    expect(page.locator("#outlines .unsaved")).to_have_count(1)
    press(page, "S")
    expect(page.locator("#toast")).to_contain_text("not recorded yet")
    click(page, "Apply again", unsaved)
    edits = bob.study.nodules[2].edits
    assert (edits.dimensions_mm, edits.descriptors.margin, len(edits.drawn)) == ((17,), "irregular", 1)

    press(page, "e", "1")
    expect(unsaved).to_contain_text("cannot be anechoic")
    click(page, "Discard", unsaved)
    expect(unsaved).to_be_hidden()


@on_postgresql
def test_copy_gives_the_report_as_it_is_now(database_url, site, clinic, page, read):
    clinic.grade({1: ONE}).sign()
    bob = Reader(site, "Bob")
    read()
    bob.do(SetSide(nodule=1, side="left"))
    signed = bob.sign().signature.text
    press(page, "y")
    expect(page.locator("#toast")).to_contain_text("signed again")
    assert page.evaluate("navigator.clipboard.readText()") == signed

    bob.do(SetSide(nodule=1, side="right"))
    bob.sign()
    press(page, "Control+c")
    expect(page.locator("#toast")).to_contain_text("What you copied is out of date")

    clinic.send({2: HEALTHY})
    press(page, "y")
    expect(page.locator("#toast")).to_contain_text("Nothing was copied")
    clinic.drain()
    expect(page.locator("#closure")).to_have_count(0)
    expect(page.locator(".slide .marks")).to_have_text(["", "Late"])


@on_postgresql
def test_a_focus_set_in_each_of_two_tabs_gives_both(database_url, clinic, page, read):
    ann = clinic.grade({1: ONE})
    read()
    other = page.context.new_page()
    open_page(other, page.url)
    click(page, "Punctate")
    click(other, "Macrocalcification")
    assert ann.study.nodules[1].edits.descriptors.foci == {"punctate", "macro"}


def test_naming_the_planes_of_merged_views_settles_the_size(clinic, page, read):
    clinic.grade({n: image(detection(plane=Plane.UNKNOWN, size=size_of(mm))) for n, mm in ((1, 12), (2, 9))})
    read()
    merge(page, 2)
    nodule = page.get_by_role("article")
    expect(nodule).to_contain_text("Name each view's plane")
    click(page, "Longitudinal", nodule.get_by_label("Plane of image 1"))
    click(page, "Transverse", nodule.get_by_label("Plane of image 2"))
    expect(nodule).to_contain_text("Advice: follow-up.")
    expect(nodule).not_to_contain_text("at least 12")


def test_two_nodules_with_one_prior_get_a_caution(clinic, page, read):
    earlier = clinic.grade({1: ONE}, exam_of("earlier", day=date(2020, 1, 1)))
    clinic.grade({1: side_by_side()}).do(LinkPrior(nodule=2, study_uid=earlier.study_uid, prior_nodule=1))
    read(2)
    nodule = page.get_by_role("article")
    nodule.get_by_label("in an earlier study").select_option(index=1)
    click(page, "Link", nodule)
    expect(nodule).to_contain_text("The same prior is linked to nodule 2")
    press(page, "S")
    expect(page.get_by_role("dialog")).to_contain_text("Nodule 1: The same prior is linked to nodule 2")


def test_a_pending_study_appears_by_itself_and_a_selected_nodule_comes_into_view(clinic, page, read):
    many = (detection(track=n, outline=box(10 + 95 * (n % 4), 10 + 70 * (n // 4), 30, 20)) for n in range(16))
    clinic.send({1: image(*many)})
    read()
    expect(page.locator("#closure")).to_contain_text("no result yet")
    clinic.drain()
    expect(verdict(page)).to_be_in_viewport()
    press(page, *"++++++")
    page.locator("#history").scroll_into_view_if_needed()
    press(page, "p")
    expect(page.get_by_role("article").get_by_role("button", name="Solid")).to_be_in_viewport()
    expect(page.locator("#outlines .selected")).to_be_in_viewport()


def test_a_correction_does_not_reorder_the_nodules_that_the_keys_step_through(clinic, page, read):
    clinic.grade({1: ONE, 2: ONE, 3: ONE})
    read()
    press(page, *"ns2")
    expect(verdict(page)).to_contain_text("TR5 ACR TI-RADS by reader Nodule 2")
    press(page, "n")
    expect(verdict(page)).to_contain_text("Nodule 3")


def test_on_a_portrait_monitor_the_scan_fills_its_area(clinic, page, read):
    clinic.grade({1: ONE})
    page.set_viewport_size({"width": 1536, "height": 2048})
    read()
    picture, stage = (page.locator(selector).bounding_box() for selector in ("#picture", "#stage"))
    assert picture["width"] * picture["height"] > 0.95 * stage["width"] * stage["height"]
    assert picture["width"] > 1350
    expect(page.get_by_role("article").get_by_label("Length")).to_be_in_viewport()


def test_a_signed_and_then_amended_report_arrives_in_orthanc(site, clinic, page, read, orthanc):  # noqa: F811
    orthanc.start()
    outbox_sender = outbox_sender_of(site, SimpleNamespace(url=orthanc.dicom_url), DeliveryMode.SIGNED_ONLY)
    clinic.grade({1: ONE})
    read()
    for keys in ("w1", "s2"):
        press(page, *keys)
        press(page, "S")
        press(page, "Enter")
        expect(page.locator("#signature")).to_be_visible()
        deliver(outbox_sender)
    stored = (pydicom.dcmread(orthanc.download(sop_uid)) for sop_uid in orthanc.instances())
    first, amended = sorted((dataset for dataset in stored if dataset.SOPClassUID == REPORT), key=replaced)
    assert [values(dataset, "Assessment Category") for dataset in (first, amended)] == [
        ["acr_TR4"],
        ["acr_TR5"],
    ]
    assert (amended.VerificationFlag, replaced(amended)) == ("VERIFIED", [first.SOPInstanceUID])
