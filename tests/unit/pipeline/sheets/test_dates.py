from datetime import date

import pytest

from pipeline.sheets.dates import DateOrder, parse_cell_date, possible_dates
from pipeline.sheets.sheet import SheetError


@pytest.mark.parametrize(
    "cell",
    ["Fri, 5 Apr 24", "05APR2024", "2024-04-05T10:30:00", "05.04.2024 \u0433.", "2024年4月5日", "45387.5"],
)
def test_a_cell_may_have_a_weekday_a_time_or_a_short_year(cell):
    assert parse_cell_date(cell, DateOrder.DAY_FIRST) == date(2024, 4, 5)


def test_short_years_follow_posix():
    assert [parse_cell_date(f"1/1/{year}", None).year for year in (68, 69)] == [2068, 1969]


@pytest.mark.parametrize("cell", ["2024", "2024-04", "April 2024", "5 \u043c\u0430\u044f 2024", "04/25/2024"])
def test_a_cell_must_name_one_day_in_the_tables_order(cell):
    with pytest.raises(SheetError, match="is not a date"):
        parse_cell_date(cell, DateOrder.DAY_FIRST)


@pytest.mark.parametrize("cell", ["03/04/2026", "3-4-26"])
def test_an_ambiguous_cell_is_refused(cell):
    with pytest.raises(SheetError, match="day or the month first"):
        parse_cell_date(cell, None)


@pytest.mark.parametrize(
    ("order", "months"), [(None, [3, 4]), (DateOrder.DAY_FIRST, [4]), (DateOrder.MONTH_FIRST, [3])]
)
def test_only_an_order_decides_an_ambiguous_date(order, months):
    assert [days.first.month for days in possible_dates("03/04/2026", order)] == months
