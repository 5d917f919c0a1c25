"""The study page in Chromium, for a study that the sonographer captioned and measured."""

import pytest
from playwright.sync_api import expect

from tests.support.recorded import AROUND, R1, R2, THREE, WEAK, result_box, scanner_report
from tests.support.web import log_in, open_page, press, private_link, settle

COUNT_ACTIONS = """() => {
  window.actions = 0;
  const count = (event) => (window.actions += event.isTrusted && event.key !== "Shift");
  for (const kind of ["keydown", "pointerdown"]) addEventListener(kind, count, true);
}"""


@pytest.fixture
def read(site, ports, page, clinic):
    site.configure(system=None)

    def open_study(findings):
        reader = clinic.grade(findings)
        log_in(page, private_link(site, ports))
        open_page(page, f"{ports.url}/studies/1")
        return reader

    return open_study


def click(within, name):
    within.get_by_role("button", name=name).first.click()
    settle(within.page)


def test_three_nodules_are_each_looked_at_and_signed_in_four_actions(page, read):
    ann = read({**THREE, **AROUND, 7: WEAK})
    page.evaluate(COUNT_ACTIONS)
    card, seen = page.get_by_role("article"), []
    for key in ("n", "n", "Shift+S"):
        seen.append((card.get_attribute("aria-label"), page.locator("#position").inner_text()))
        press(page, key)
    press(page, "Enter")
    expect(page.locator("#signature")).to_be_visible()
    assert page.evaluate("window.actions") == 4
    assert sorted(seen) == [
        (f"Nodule {name}", f"Image {n} of 7") for name, n in (("L1", 3), ("R1", 1), ("R2", 2))
    ]
    study = ann.study
    assert (study.stage, len(study.result.nodules), len(study.result.possible_findings)) == ("signed", 3, 1)
    assert all(size in study.signature.text for size in ("18 x 12 x 9", "11 x 9 x 7", "26 x 20 x 15"))


def test_values_lead_to_their_images_and_are_corrected_one_at_a_time(page, read):
    ann = read({**THREE, **AROUND, 7: scanner_report((R1, 14.0, 12.0, 9.0))})
    card, position = page.get_by_role("article"), page.locator("#position")
    expect(page.locator("#select-1")).to_contain_text("Nodule R1, right upper 14 × 12 × 9 mm Check size")  # noqa: RUF001
    click(page.locator("#structures tr", has_text="Lymph node, left, level 3"), "14")
    expect(position).to_have_text("Image 6 of 7")
    click(card.locator(".notice"), "screen, image 1")
    expect(position).to_have_text("Image 1 of 7")
    press(page, "Shift+S")
    expect(page.locator("#signing")).to_contain_text("Check the length: 14 mm by the scanner's report")
    press(page, "Escape")
    click(card, "Use 18 mm")
    expect(card.locator(".notice")).to_have_count(0)

    press(page, "z", "x", "x", "8", "Enter", "h", "2")
    expect(page.locator("#select-1")).to_contain_text("right mid 18 × 12 × 8 mm")  # noqa: RUF001
    assert ann.study.nodules[1].edits.corrected_mm == {"length": 18, "depth": 8}

    card.get_by_label("another view of").select_option(label="Nodule L1, left mid")
    click(card, "Merge")
    expect(page.locator("#unsaved")).to_contain_text("Nodules R1 and L1 are on different sides.")
    assert len(ann.study.names) == 3
    click(page.locator("#unsaved"), "Nodule L1: left")
    assert [ann.study.nodules[number].side for number in ann.study.names] == ["right", "left"]


def test_a_nodule_with_no_outline_is_described_and_one_key_accepts_a_possible_finding(page, read):
    ann = read({1: WEAK, 2: result_box(R2, 16.0, 10.0, 8.0, unchecked=True)})
    card = page.get_by_role("article")
    expect(page.locator("#position")).to_have_text("Image 2 of 2")
    expect(card).to_contain_text("Length: no calipers confirm it.")
    assert "TR" not in card.inner_text()
    press(page, "c", "4", "n")
    expect(page.locator("#possible-findings [aria-current=true]")).to_contain_text("Finding F2, left")
    press(page, "a")
    expect(page.locator("#possible-findings")).to_have_count(0)
    assert ann.study.names == {1: "2", 2: "3"}
    press(page, "u")
    expect(page.locator("#possible-findings")).to_be_visible()
    assert (ann.study.names, ann.study.nodules[1].undescribed) == ({1: "2"}, False)
