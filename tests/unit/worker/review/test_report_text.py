"""The report's words, ACR's limits, and growth."""

import re
from dataclasses import replace
from datetime import date

import pytest

from pipeline.core.descriptors import System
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
    return [int(name) for name in re.findall(r"^Nodule (\d): ", report.text, re.MULTILINE)]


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


def test_a_risen_level_gets_one_recommendation_and_no_second_schedule():
    desk = described(({"margin": "lobulated"}, 14))
    desk.do(SetSide(nodule=1, side="right"))
    desk.do(SetSize(nodule=1, dimensions_mm=(9, 14, 11.5)))
    link(desk, 1, (9, 13, 11))
    assert desk.report.impression == (
        "Nodule 1 (right lobe): 14 mm, ACR TI-RADS TR4 (previously TR3), with no significant growth "
        "(volume +12%) since 1 May 2023. Follow-up ultrasound is recommended in 1 year (May 2025)."
    )
    assert desk.report.text.count("recommended") == 1


def test_a_level_that_has_risen_below_the_size_for_follow_up_is_never_also_discharged():
    desk = described((TR4, 8))
    link(desk, 1, (8,))
    assert "Follow-up ultrasound is recommended in 1 year" in desk.report.impression
    assert "o biopsy or follow-up" not in desk.report.text


def test_rule_5_a_draft_shows_the_models_doubts():
    text = Desk(image(detection(descriptors=certain("mixed", "isoechoic")))).report.text
    assert "Graded by rules from the model's descriptors; not yet reviewed." in text
    assert "The learned grade and the rule grade disagree widely." in text
    assert "o biopsy or follow-up" not in text


def test_acr_biopsies_the_two_with_most_points_and_size_breaks_a_tie():
    nodules = (TR4, 50), (SEVEN_POINTS, 12), (SEVEN_POINTS, 30), (NINE_POINTS, 10), (TR3, 40)
    desk = described(*nodules)
    report = desk.report
    assert named(report) == [1, 2, 3, 4]
    assert [nodule.grade.advice for nodule in report.result.nodules] == ["fna"] * 2 + ["follow_up"] * 3
    assert re.findall(r"Nodule (\d).*Fine-needle", report.impression) == ["3", "4"]
    assert re.findall(r"Nodule (\d).*As ACR limits biopsy to two", report.impression) == ["1", "2"]
    assert "Nodule 5 also meets the criteria for follow-up ultrasound in 1 year." in report.impression
    assert "at most four: nodule 5 (TR3)." in report.text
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
    assert "Nodule 6 (side not stated): 12 mm, ACR TI-RADS TR3, with significant growth" in desk.report.text


def test_a_further_nodule_that_may_need_a_biopsy_can_be_found_again():
    desk = described(*[(SEVEN_POINTS, 4)] * 4, (TR3, 20))
    desk.do(SetSize(nodule=5, dimensions_mm=(20,), at_least=True))
    desk.do(SetSide(nodule=5, side="left"))
    assert "Nodule 5 (left lobe): at least 20 mm, ACR TI-RADS TR3. Management depends" in desk.report.text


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
    assert "20 x 10 x 11 mm, TR3. Significant growth" in desk.report.text
    desk.do(LinkPrior(nodule=1, study_uid="1.9", prior_nodule=2), replace(desk[1].edits.prior, axes_mm=()))
    assert "Growth cannot be judged (volume +44%)" in desk.report.text


def test_k_tirads_does_not_dismiss_a_comet_tail_with_extension():
    desk = Desk(image(detection()), system=System.KTIRADS)
    desk.do(Correct(nodule=1, composition="mixed", margin="extrathyroidal", foci=["comet_tail"]))
    assert (desk[1].nodule.grade.category, desk[1].nodule.grade.advice) == ("2", "undetermined")
    assert (
        "extension, which needs a clinician's attention" in desk.report.impression
        and "o biopsy" not in desk.report.text
    )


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
