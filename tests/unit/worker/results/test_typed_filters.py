from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.descriptors import System
from pipeline.tirads.table import load_table
from worker.common.errors import FilterError
from worker.results.dates import parse_days, parse_period
from worker.store.grade_bits import BITS, SCALES, filter_bits, level_of
from worker.store.search import terms_of

TODAY = date(2026, 3, 20)


@pytest.mark.parametrize(
    "typed",
    [
        *("2026-03-14", "20260314", "2026/3/14", "14.3.2026", "14. 03. 2026", "14/03/2026", "3/14/2026"),
        *("14 Mar 2026", "14-MAR-2026", "March 14th, 2026", "14Mar2026", " 2026年3月14日 "),
    ],
)
def test_a_day_is_read_however_it_is_spelled(typed):
    assert parse_days(typed, TODAY) == (date(2026, 3, 14),) * 2


@pytest.mark.parametrize(
    ("typed", "first", "last"),
    [
        ("2024-02", "2024-02-01", "2024-02-29"),
        ("Sept 2025", "2025-09-01", "2025-09-30"),
        ("3/2026", "2026-03-01", "2026-03-31"),
        ("2025", "2025-01-01", "2025-12-31"),
        ("03.04.2026", "2026-04-03", "2026-04-03"),
        ("4/4/2026", "2026-04-04", "2026-04-04"),
        ("Yesterday", "2026-03-19", "2026-03-19"),
        ("7d", "2026-03-14", "2026-03-20"),
        ("2 weeks", "2026-03-07", "2026-03-20"),
    ],
)
def test_a_date_may_be_a_span(typed, first, last):
    assert [str(day) for day in parse_days(typed, TODAY)] == [first, last]


def test_an_ambiguous_date_is_refused_with_both_readings():
    with pytest.raises(FilterError, match=r"4 March or 3 April\. Write 2026-03-04 or 2026-04-03"):
        parse_days("03/04/2026", TODAY)


@pytest.mark.parametrize(
    "typed",
    ["", "14/03/26", "2026-02-30", "2026-14-03", "14 Ju 2026", "soon", "-2026", "Q1 2026", "14 март 2026"],
)
def test_what_is_not_a_date_is_refused(typed):
    with pytest.raises(FilterError, match="There is no date"):
        parse_days(typed, TODAY)


@given(st.text("0123456789/.- marchdw", max_size=14))
def test_any_text_gives_days_or_a_message(typed):
    try:
        days = parse_days(typed, TODAY)
    except FilterError:
        return
    assert days.first <= days.last


def test_a_period_includes_its_last_month_and_may_not_run_backwards():
    assert parse_period(None, "2026-01", "2026-02", TODAY) == (date(2026, 1, 1), date(2026, 2, 28))
    with pytest.raises(FilterError, match="No day"):
        parse_period(None, "2026-03", "2026-02", TODAY)


@pytest.mark.parametrize("system", System)
def test_every_category_of_the_rule_tables_has_a_bit_and_its_place(system):
    names = tuple(category.name for category in load_table(system).categories)
    assert SCALES[system] == names == tuple(sorted(names)) == tuple(sorted(names, key=level_of))


@pytest.mark.parametrize(
    ("typed", "system", "categories"),
    [
        ("tr5", "acr", "TR5"),
        ("ACR 4+", "acr", "TR4 TR5"),
        ("acr:TR3", "acr", "TR3"),
        ("kwak:4", "kwak", "4A 4B 4C"),
        ("EU-TIRADS 5", "eu", "5"),
        ("K-TIRADS 4", "ktirads", "4"),
        ("4c+", None, "4C 5"),
    ],
)
def test_a_grade_is_read_however_it_is_spelled(typed, system, categories):
    assert filter_bits(typed) == sum(BITS[system, category] for category in categories.split())


@pytest.mark.parametrize("typed", ["", "TR6", "eu:4A", "birads:4", "high"])
def test_what_is_not_a_grade_is_refused(typed):
    with pytest.raises(FilterError, match="There is no grad"):
        filter_bits(typed)


def test_a_term_that_starts_another_is_not_kept():
    study = {"patient_name": "Müller^Ann", "patient_id": "MRN-0012", "accession": ""}
    assert terms_of(study) == ["0012", "12", "ann", "mrn0012", "mullerann"]
