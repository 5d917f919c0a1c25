"""A nodule's recommendation, from its grade, its earlier scans and its pathology."""

from dataclasses import replace
from datetime import date
from itertools import pairwise

import pytest

from pipeline.core.descriptors import System
from pipeline.tirads.schedule import add_months
from tests.support.detections import aggregated
from tests.support.timelines import KWAK_OF, seen
from worker.review.actions import BETHESDA_RESULTS
from worker.review.history import EarlierScan, axes_mm, dimensions_mm
from worker.review.recommendations import recommend, recommend_for_study
from worker.review.state import ReviewedNodule
from worker.review.writing import rank_nodules
from worker.store.edits import Edits, Pathology, PathologyKind, PathologyResult, Prior

TODAY = date(2026, 6, 15)


def graded(size, category, **options):
    (nodule,) = aggregated(seen(size, category), **{"system": System.ACR, **options}).nodules
    return nodule


def cytology(bethesda):
    return Pathology(PathologyKind.CYTOLOGY, BETHESDA_RESULTS[bethesda], bethesda)


def histology(result):
    return Pathology(PathologyKind.HISTOLOGY, PathologyResult(result))


def scan(months_ago, size, *pathology, category="TR4", system=System.ACR, **changes):
    nodule = graded(size, category, system=system)
    day, sizes = add_months(TODAY, -months_ago), dimensions_mm(nodule, Edits())
    prior = Prior(str(day), day, 1, sizes, False, category, True, axes_mm=axes_mm(nodule, Edits()))
    return EarlierScan(replace(prior, **changes), nodule.grade.category, pathology)


def followed(size, *scans, category="TR4", number=1, **options):
    nodule = graded(size, category, **options)
    edits = Edits(prior=scans[0].prior if scans else None)
    return ReviewedNodule(number, nodule, nodule, edits=edits, earlier=scans)


def advised(reviewed, day=TODAY):
    found = recommend({1: reviewed}, day)[1]
    return " ".join(str(part) for part in (found.kind, found.reason, found.months) if part)


@pytest.mark.parametrize(
    ("category", "size", "months_ago", "expected"),
    [
        ("TR3", 18, (), "rescan table 12"),
        ("TR3", 18, (12,), "rescan table 24"),
        ("TR3", 18, (10,), "rescan table 26"),
        ("TR3", 18, (24, 36), "rescan table 24"),
        ("TR3", 18, (30,), "rescan table 12"),
        ("TR4", 12, (4,), "rescan table 12"),
        ("TR4", 12, (12, 24), "rescan table 12"),
        ("TR4", 12, (12, 24, 36), "rescan table 24"),
        ("TR4", 12, (24, 60), "none stable"),
        ("TR4", 12, (58,), "none stable"),
        ("TR5", 7, (12, 48), "rescan table 12"),
        ("TR4", 16, (60,), "biopsy table"),
        ("TR4", 8, (12,), "none table"),
    ],
)
def test_the_schedule_counts_from_the_first_scan(category, size, months_ago, expected):
    scans = (scan(months, size, category=category) for months in months_ago)
    assert advised(followed(size, *scans, category=category)) == expected


def test_growth_or_a_higher_level_brings_the_next_scan_forward_and_prevents_discharge():
    assert advised(followed(14, scan(12, 10), scan(36, 10))) == "rescan growth 12"
    assert advised(followed(9, scan(12, 6))) == "rescan growth 12"
    assert advised(followed(12, scan(36, 12, category="TR3"))) == "rescan level_risen 12"
    assert advised(followed(12, scan(36, 12, category="TR3", signed=False))) == "rescan table 24"
    assert advised(followed(30, scan(12, 15, category="TR1"), category="TR2")) == "none table"
    slow = followed(14, scan(24, 13), scan(60, 10))
    assert (slow.history.growth.significant, slow.history.growth_since_first.significant) == (False, True)
    assert advised(slow) == "rescan growth 12"
    assert advised(followed(14, scan(12, 14), scan(60, 14), scan(72, 9))) == "none stable"
    assert advised(followed(14, scan(60, 14, at_least=True))) == "rescan growth_unknown 12"


@pytest.mark.parametrize(
    ("size", "results", "expected"),
    [
        (20, [cytology(1)], "biopsy nondiagnostic"),
        (12, [cytology(1)], "rescan table 12"),
        (20, [cytology(1), cytology(1)], "referral nondiagnostic"),
        (20, [cytology(2)], "rescan benign 12"),
        (20, [cytology(1), cytology(2)], "rescan benign 12"),
        (20, [cytology(2), cytology(2)], "none benign"),
        (20, [cytology(3)], "biopsy indeterminate"),
        (20, [cytology(2), cytology(3)], "rescan benign 12"),
        (20, [cytology(3), cytology(3)], "referral indeterminate"),
        (20, [cytology(4)], "referral indeterminate"),
        (20, [cytology(2), cytology(5)], "referral indeterminate"),
        (8, [cytology(6)], "referral malignant"),
        (20, [histology("benign"), cytology(4)], "none benign"),
        (20, [cytology(2), histology("malignant")], "referral malignant"),
    ],
)
def test_rule_5_pathology_changes_the_recommendation_and_not_the_tables_advice(size, results, expected):
    reviewed = followed(size, *(scan(12 * age, size, result) for age, result in enumerate(results, 1)))
    assert advised(reviewed) == expected
    assert reviewed.nodule.grade == graded(size, "TR4").grade


def test_a_benign_nodule_is_biopsied_again_if_it_has_changed_since_that_biopsy():
    assert advised(followed(22, scan(12, 21), scan(24, 16, cytology(2)))) == "biopsy changed_since_benign"
    assert advised(followed(22, scan(12, 21, cytology(2)), scan(24, 16))) == "rescan benign 12"
    assert advised(followed(22, scan(12, 22, cytology(2)), category="TR5")) == "biopsy changed_since_benign"


def test_a_benign_nodule_leaves_its_biopsy_to_the_third():
    def kinds(*pathology):
        first = followed(30, scan(12, 30, *pathology))
        nodules = rank_nodules([first, followed(25, number=2), followed(20, number=3)])
        found = recommend(nodules, TODAY)
        return [(one.kind, one.reason) for one in found.values()], recommend_for_study(found)

    assert kinds()[0][2] == ("rescan", "biopsy_limit")
    by_nodule, study = kinds(cytology(2))
    assert by_nodule == [("rescan", "benign"), ("biopsy", "table"), ("biopsy", "table")]
    assert (study.kind, study.nodules, study.due_on) == ("biopsy", (2, 3), date(2027, 6, 15))


def test_rule_7_a_child_gets_no_recommendation_whatever_the_history():
    assert advised(followed(30, scan(12, 10, cytology(6)), age_years=15)) == "not_given under_18"


def test_an_undated_study_gets_an_interval_and_no_date():
    found = recommend({1: followed(12)}, None)[1]
    assert (found.months, found.later_months, found.due_on) == (12, (24, 36, 60), None)


@pytest.mark.parametrize("system", System)
@pytest.mark.parametrize("category", KWAK_OF)
def test_every_system_follows_a_stable_nodule_for_five_years_and_then_stops(system, category):
    for size in (7, 12, 18):
        first, months = followed(size, category=category, system=system), [0]
        while True:
            scans = (scan(months[-1] - at, size, category=category, system=system) for at in months[-2::-1])
            found = recommend({1: followed(size, *scans, category=category, system=system)}, TODAY)[1]
            if found.kind != "rescan":
                break
            months.append(months[-1] + found.months)
            assert months[-1] <= 60
        grade = first.nodule.grade
        assert months[-1] == (60 if grade.advice == "follow_up" else 0)
        assert (found.kind == "biopsy") == (grade.advice == "fna")
        shortest = 6 if (system, grade.category) == (System.KTIRADS, "5") else 12
        assert all(later - earlier >= shortest for earlier, later in pairwise(months))


def test_months_are_added_by_the_calendar():
    assert add_months(date(2024, 2, 29), 12) == date(2025, 2, 28)
    assert add_months(date(9999, 6, 1), 12) == date.max
