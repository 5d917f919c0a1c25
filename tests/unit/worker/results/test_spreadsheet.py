import csv
import io
import re
from dataclasses import MISSING, fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.detections import detection, nodule_of
from worker.results.as_csv import write_csv
from worker.results.reports import Report

BLANK = {field.name: "" for field in fields(Report) if field.default_factory is MISSING}


def written(decimal_comma=False, **values):
    stream = io.StringIO()
    write_csv([Report(**BLANK | values)], stream, decimal_comma=decimal_comma)
    return stream.getvalue()


def row(decimal_comma=False, **values):
    (only,) = csv.DictReader(io.StringIO(written(decimal_comma, **values)), delimiter=",;"[decimal_comma])
    return only


@pytest.mark.parametrize(
    "value",
    ["007", "123456789012", "1234567890123456789", "1-2", "3/4/5", "12E3", "1.20", "MAR1", "(5)", "TRUE"],
)
def test_an_id_that_excel_would_convert_ends_in_a_tab(value):
    assert row(patient_id=value)["patient_id"] == row(accession=value)["accession"] == f"{value}\t"


@pytest.mark.parametrize("value", ["", "12345", "MRN0012", "A1001", "1.2.840.10008.1", "May^Jo"])
def test_any_other_id_is_left_as_it_is(value):
    assert row(patient_id=value)["patient_id"] == value


@given(st.text('=+-@\uff1d ,;"\t\r\n1a', max_size=8), st.booleans())
def test_no_cell_starts_as_a_formula_whichever_separator_excel_expects(name, decimal_comma):
    content = written(decimal_comma, signed_by=name, summary=name)
    cells = [
        cell
        for separator in ",;"
        for line in csv.reader(io.StringIO(content), delimiter=separator)
        for cell in line
    ]
    assert not [cell for cell in cells if re.match(r"\s*[=+\-@\uff1d]", cell)]


def test_decimal_commas_come_with_semicolons():
    nodules = {1: nodule_of(detection())}
    assert (row(nodules=nodules)["size_mm"], row(True, nodules=nodules)["size_mm"]) == ("14.0", "14,0")
