"""The report's words, ACR's limits, and growth."""

from dataclasses import replace
from datetime import date

import pytest

from pipeline.core.descriptors import System
from pipeline.tirads.advice import EXTENSION_NOTE
from pipeline.tirads.growth import growth_of
from tests.support.desk import Desk
from tests.support.detections import certain, detection, image
from worker.review.actions import Correct, LinkPrior, Reject, SetSide, SetSize
from worker.store.edits import Prior

TR3, TR4 = {"echogenicity": "isoechoic"}, {}
SEVEN_POINTS, NINE_POINTS = {"shape": "taller"}, {"shape": "taller", "margin": "irregular"}


def described(*nodules, system=System.ACR):
    """Solid, hypoechoic nodules, each with its changes and its size."""
    desk = Desk(*[image(detection())] * len(nodules), system=system)
    for number, (changes, size_mm) in enumerate(nodules, 1):
        desk.do(Correct(nodule=number, **changes))
        desk.do(SetSize(nodule=number, dimensions_mm=(size_mm,)))
    return desk


def named(report):
    return [
        int(line.split()[1].rstrip(",")) for line in report.text.splitlines() if "side not stated" in line
    ]


def link(desk, number, dimensions_mm, category="TR3"):
    prior = Prior(
        "1.9",
        date(2023, 5, 1),
        2,
        tuple(sorted(dimensions_mm, reverse=True)),
        False,
        category,
        True,
        axes_mm=dimensions_mm,
    )
    desk.do(LinkPrior(nodule=number, study_uid="1.9", prior_nodule=2), prior)


def test_a_report_word_for_word():
    desk = described(({"margin": "lobulated"}, 14))
    desk.do(SetSide(nodule=1, side="right"))
    desk.do(SetSize(nodule=1, dimensions_mm=(9, 14, 11.5)))
    link(desk, 1, (9, 13, 11))
    assert desk.report.text.splitlines()[2:] == [
        "Nodule 1, right lobe, 14 x 11.5 x 9 mm",
        "  Composition: solid (2)",
        "  Echogenicity: hypoechoic (2)",
        "  Shape: wider than tall (0)",
        "  Margin: lobulated (2)",
        "  Foci: none seen (0)",
        "  ACR TI-RADS (2017) TR4, moderately suspicious, 6 points (by the reader)",
        "  Prior: nodule 2 of 2023-05-01, 13 x 11 x 9 mm, TR3",
        "  Length x width x depth: 9 x 13 x 11 mm, now 9 x 14 x 11.5 mm.",
        "  No significant growth by ACR's criteria (volume +13%).",
        "  The level has risen: ACR advises a rescan in one year.",
        "  Advice: follow-up. TR4: biopsy from 15 mm, else follow-up from 10 mm. "
        "Rescan at 1, 2, 3 and 5 years.",
        "",
        "Follow-up: nodule 1.",
        "",
        "Lymph nodes were not assessed.",
    ]


def test_advice_is_not_said_twice():
    assert "  Advice: no biopsy or follow-up.\n" in described(({"composition": "cystic"}, 30)).report.text


def test_a_report_by_acr_explains_a_disagreement_on_the_bundles_own_scale():
    text = Desk(image(detection(descriptors=certain("mixed", "isoechoic")))).report.text
    assert "TR2 is a benign level, but the model's own grade is Kwak TI-RADS 4B." in text


def test_acr_biopsies_the_two_with_most_points_and_size_breaks_a_tie():
    nodules = (TR4, 50), (SEVEN_POINTS, 12), (SEVEN_POINTS, 30), (NINE_POINTS, 10), (TR3, 40)
    desk = described(*nodules)
    report = desk.report
    assert named(report) == [4, 3, 2, 1]
    assert [nodule.grade.advice for nodule in report.result.nodules] == ["fna"] * 2 + ["follow_up"] * 3
    assert "Fine-needle aspiration: nodules 4, 3.\nFollow-up: nodules 2, 1." in report.text
    assert "at most 4: 1 TR3." in report.text
    desk.do(Reject(nodule=4))
    assert [desk[number].nodule.grade.advice for number in (3, 2, 1)] == ["fna", "fna", "follow_up"]
    unlimited = described(*nodules, system=System.KWAK).report
    assert (len(named(unlimited)), {nodule.grade.advice for nodule in unlimited.result.nodules}) == (
        5,
        {"fna"},
    )


def test_tiny_nodules_crowd_out_neither_a_biopsy_nor_word_of_growth():
    desk = described(*[(SEVEN_POINTS, 4)] * 4, (TR3, 30), (TR3, 12))
    desk.do(SetSize(nodule=6, dimensions_mm=(12, 12, 12)))
    link(desk, 6, (8, 8, 8))
    assert named(desk.report) == [1, 2, 3, 5]
    assert "Nodule 6: Significant growth" in desk.report.text


def test_a_further_nodule_that_may_need_a_biopsy_can_be_found_again():
    desk = described(*[(SEVEN_POINTS, 4)] * 4, (TR3, 20))
    desk.do(SetSize(nodule=5, dimensions_mm=(20,), at_least=True))
    desk.do(SetSide(nodule=5, side="left"))
    assert "1 TR3.\nNodule 5, left lobe, at least 20 mm: TR3, advice undetermined.\n" in desk.report.text


@pytest.mark.parametrize(
    ("before", "after", "significant"),
    [
        ((10, 10, 10), (12, 12, 10), True),
        ((10, 10, 10), (12, 11.9, 10), False),
        ((20, 20, 20), (23.9, 23.9, 20), False),
        ((5, 5, 5), (6, 6, 5), False),
        ((10, 10, 10), (15, 10, 10), True),
        ((20, 10, 11), (24, 12, 11), True),
        ((5, 5, 5), (5.8, 5.8, 5.8), True),
        ((20, 10, 5), (5, 10, 20), False),
        ((10.1, 8), (12.2, 10), True),
        ((10, 8), (11, 9), None),
        ((10,), (30,), None),
        ((10, 8, 8), (30,), None),
    ],
)
def test_growth_is_20_per_cent_and_2_mm_in_two_dimensions_or_half_the_volume(before, after, significant):
    assert growth_of(before, after).significant is significant


@pytest.mark.parametrize(
    ("before", "after", "significant"),
    [((20, 11, 10), (24, 12, 11), None), ((20, 10, 5), (24, 12, 5), True), ((10, 10, 9), (11, 10, 9), False)],
)
def test_without_axes_growth_that_some_pairing_shows_is_not_ruled_out(before, after, significant):
    assert growth_of(before, after, by_axis=False).significant is significant


def test_the_report_pairs_typed_dimensions_by_axis_and_says_when_it_cannot():
    desk = described((TR4, 24))
    desk.do(SetSize(nodule=1, dimensions_mm=(24, 12, 11)))
    link(desk, 1, (20, 10, 11))
    assert "20 x 10 x 11 mm, now 24 x 12 x 11 mm.\n  Significant growth" in desk.report.text
    desk.do(LinkPrior(nodule=1, study_uid="1.9", prior_nodule=2), replace(desk[1].edits.prior, axes_mm=()))
    assert "Growth cannot be ruled out" in desk.report.text


def test_k_tirads_does_not_dismiss_a_comet_tail_with_extension():
    desk = Desk(image(detection()), system=System.KTIRADS)
    desk.do(Correct(nodule=1, composition="mixed", margin="extrathyroidal", foci=["comet_tail"]))
    assert (desk[1].nodule.grade.category, desk[1].nodule.grade.advice) == ("2", "undetermined")
    assert EXTENSION_NOTE in desk.report.text and "no biopsy" not in desk.report.text


def test_the_limit_on_biopsies_is_a_field_and_owes_nothing_to_its_wording(monkeypatch):
    desk = described(*[(SEVEN_POINTS, 30)] * 3)
    monkeypatch.setattr("worker.review.selection.THIRD_BIOPSY", "Other words.")
    assert [reviewed.nodule.grade.biopsy_limited for reviewed in desk.nodules.values()] == [
        False,
        False,
        True,
    ]
    desk.do(Reject(nodule=1))
    assert desk[3].nodule.grade.advice == "fna"
