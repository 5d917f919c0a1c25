"""Parses a laboratory's table into results that are not yet matched to nodules."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from pipeline.core.anatomy import Side
from pipeline.core.errors import ThyradError
from pipeline.sheets.cells import has_lost_digits, is_missing_value, match_heading, word
from pipeline.sheets.dates import DateOrder, infer_date_order, parse_cell_date
from pipeline.sheets.sheet import SheetError, SheetLayout, is_remark, read_sheet
from worker.feedback.bethesda import bethesda_category
from worker.results.names import INITIALS
from worker.review.actions import BETHESDA_RESULTS
from worker.store.edits import Pathology, PathologyKind, PathologyResult

Meaning = TypeVar("Meaning")


class RowError(ThyradError):
    """One row cannot be imported. The message names no patient."""


class SpecimenColumn(StrEnum):
    PATIENT = "patient"
    ISSUER = "issuer"
    ACCESSION = "accession"
    STUDY_DATE = "study date"
    NODULE = "nodule"
    SIDE = "side"
    DATE = "date"
    KIND = "kind"
    RESULT = "result"
    HISTOLOGY = "histology"
    CYTOLOGY = "cytology"
    BETHESDA = "bethesda"
    DIAGNOSIS = "diagnosis"


_NUMBER = "(id|no|nr|number)?"
_SCAN = "(study|exam|scan|ultrasound|us|imaging)"
_SAMPLE = "(sample|sampling|specimen|collection|biopsy|fna|surgery|procedure|pathology)"
_NODULE_NAME = {SpecimenColumn.NODULE: "nodulename"}
_HEADINGS = {
    SpecimenColumn.PATIENT: f"(patient|pat|pt|hospital){_NUMBER}|pid|mrn|medicalrecord{_NUMBER}",
    SpecimenColumn.ISSUER: "(patient)?issuer(ofpatientid)?|assigningauthority",
    SpecimenColumn.ACCESSION: f"{_SCAN}?accession{_NUMBER}",
    SpecimenColumn.STUDY_DATE: f"{_SCAN}date|dateof{_SCAN}",
    SpecimenColumn.NODULE: f"nodule{_NUMBER}",
    SpecimenColumn.SIDE: "side|lobe|laterality",
    SpecimenColumn.DATE: f"{_SAMPLE}?date|dateof{_SAMPLE}|(sampled|collected)(on)?",
    SpecimenColumn.KIND: f"kind|method|procedure|{_SAMPLE}?type",
    SpecimenColumn.RESULT: "(pathology)?result|pathology|outcome",
    SpecimenColumn.HISTOLOGY: "(histology|histopathology)(result)?",
    SpecimenColumn.CYTOLOGY: "(cytology|fna)(result)?",
    SpecimenColumn.BETHESDA: "bethesda(category|class)?",
    SpecimenColumn.DIAGNOSIS: "(final)?diagnosis",
}
_ANSWERS = {SpecimenColumn.RESULT, SpecimenColumn.HISTOLOGY, SpecimenColumn.CYTOLOGY, SpecimenColumn.BETHESDA}
_RESULTS = {result.value: result for result in PathologyResult}
_KINDS = {
    **dict.fromkeys(("cytology", "fna", "fnac", "fnab"), PathologyKind.CYTOLOGY),
    **dict.fromkeys(
        ("histology", "histopathology", "surgery", "core", "corebiopsy", "lobectomy", "thyroidectomy"),
        PathologyKind.HISTOLOGY,
    ),
}
_SIDES = {
    **dict.fromkeys(("right", "r", "rt", "rightlobe"), Side.RIGHT),
    **dict.fromkeys(("left", "l", "lt", "leftlobe"), Side.LEFT),
    "isthmus": Side.ISTHMUS,
}

Cells = dict[SpecimenColumn, str]


@dataclass(frozen=True)
class Specimen:
    """One pathology result, with what its row says about the patient, study and nodule."""

    row: int
    pathology: Pathology
    patient: str = field(repr=False)
    issuer: str | None
    accession: str | None = field(repr=False)
    study_date: date | None
    nodule: int | None
    side: Side | None


@dataclass
class Specimens:
    """The parsed table."""

    found: list[Specimen] = field(default_factory=list)
    problems: list[tuple[int, str]] = field(default_factory=list)
    """The number of each row that cannot be parsed, and why."""
    waiting: int = 0
    """The number of rows with no result."""
    unused: list[str] = field(default_factory=list)
    """The headings that were not recognised."""


def _columns(headings: list[str]) -> list[SpecimenColumn | None]:
    """Identify each heading's column. The diagnosis is used as the result if no other column gives one."""
    columns = [match_heading(heading, _HEADINGS) for heading in headings]
    names = [match_heading(heading, _NODULE_NAME) for heading in headings]
    if any(names):
        # In thyrad's own CSV files, `nodule` is an id, which may be another nodule's name.
        columns = [
            name if name or column is SpecimenColumn.NODULE else column
            for name, column in zip(names, columns, strict=True)
        ]
    if _ANSWERS.isdisjoint(columns):
        return [SpecimenColumn.RESULT if column is SpecimenColumn.DIAGNOSIS else column for column in columns]
    return columns


_LAYOUT = SheetLayout(
    lambda headings: (
        SpecimenColumn.PATIENT in (columns := _columns(headings)) and not _ANSWERS.isdisjoint(columns)
    ),
    "'patient' and one of 'result', 'histology', 'cytology' and 'Bethesda'. Add them.",
)


def read_specimens(
    path: Path, kind: PathologyKind | None = None, order: DateOrder | None = None
) -> Specimens:
    """Parse a pathology table. `kind` and `order` are the defaults for what the table does not say."""
    sheet = read_sheet(path, _LAYOUT)
    columns = _columns(sheet.headings)
    for column, count in Counter(filter(None, columns)).items():
        if count > 1:
            raise SheetError(f"{count} columns of {path} give the {column}. Rename all but one.")
    named = zip(sheet.headings, columns, strict=True)
    specimens = Specimens(unused=[heading for heading, column in named if heading and not column])
    rows = {number: _filled_cells(columns, row) for number, row in sheet.rows}
    order = order or infer_date_order(
        cells.get(column, "")
        for cells in rows.values()
        for column in (SpecimenColumn.DATE, SpecimenColumn.STUDY_DATE)
    )
    for number, row in sheet.rows:
        try:
            if any(row[len(columns) :]):
                raise RowError("A cell is under no heading. Put quotes round any that holds the separator.")
            if not is_remark(row):
                found = list(_specimens(number, rows[number], kind, order))
                specimens.found += found
                specimens.waiting += not found
        except RowError as error:
            specimens.problems.append((number, str(error)))
    return specimens


def _filled_cells(columns: Sequence[SpecimenColumn | None], row: Sequence[str]) -> Cells:
    return {column: text for column, text in zip(columns, row, strict=False) if column and not _blank(text)}


def _blank(text: str) -> bool:
    return is_missing_value(text) or word(text) in ("pending", "none")


def _specimens(
    row: int, cells: Cells, kind: PathologyKind | None, order: DateOrder | None
) -> Iterator[Specimen]:
    for pathology in _results(cells, kind, order):
        if SpecimenColumn.PATIENT not in cells:
            raise RowError(
                "The patient is empty. Fill it in on every row, even where it is the same as above."
            )
        for column in (SpecimenColumn.PATIENT, SpecimenColumn.ACCESSION):
            if has_lost_digits(cells.get(column, "")):
                raise RowError(f"The {column} has lost digits. Enter it again, formatted as text.")
        number, side = _nodule(cells)
        yield Specimen(
            row,
            pathology,
            patient=cells[SpecimenColumn.PATIENT],
            issuer=cells.get(SpecimenColumn.ISSUER),
            accession=cells.get(SpecimenColumn.ACCESSION),
            study_date=_date(cells, SpecimenColumn.STUDY_DATE, order),
            nodule=number,
            side=side,
        )


def _results(
    cells: Cells, default_kind: PathologyKind | None, order: DateOrder | None
) -> Iterator[Pathology]:
    """Yield a row's results. It may give both cytology and histology, each in its own column."""
    bethesda, cells = _take_bethesda(cells, default_kind)
    choices = "benign, malignant, indeterminate or nondiagnostic"
    cytology = _meaning(cells, SpecimenColumn.CYTOLOGY, _RESULTS, f"a Bethesda category, or {choices}")
    histology = _meaning(cells, SpecimenColumn.HISTOLOGY, _RESULTS, choices)
    general = _meaning(cells, SpecimenColumn.RESULT, _RESULTS, choices)
    by_kind = {
        PathologyKind.CYTOLOGY: {cytology, BETHESDA_RESULTS.get(bethesda or 0)} - {None},
        PathologyKind.HISTOLOGY: {histology} - {None},
    }
    if general:
        kind = _meaning(cells, SpecimenColumn.KIND, _KINDS, "cytology or histology") or default_kind
        if kind is None and by_kind[PathologyKind.CYTOLOGY] != {general}:
            raise RowError(
                "Nothing says whether this is cytology or histology. Add a 'kind', or give --kind."
            )
        by_kind[kind or PathologyKind.CYTOLOGY].add(general)
    for kind, results in by_kind.items():
        if len(results) > 1:
            raise RowError(f"Its cells disagree on the {kind}: {' and '.join(sorted(map(str, results)))}.")
        for result in filter(None, results):
            diagnosis = " ".join(cells.get(SpecimenColumn.DIAGNOSIS, "").split())
            category = bethesda if kind is PathologyKind.CYTOLOGY else None
            yield Pathology(kind, result, category, diagnosis, _date(cells, SpecimenColumn.DATE, order))


def _take_bethesda(cells: Cells, default_kind: PathologyKind | None) -> tuple[int | None, Cells]:
    """Return the row's Bethesda category, whichever column gives it, and the cells that are left."""
    found: dict[SpecimenColumn, int] = {}
    for column in (SpecimenColumn.BETHESDA, SpecimenColumn.CYTOLOGY, SpecimenColumn.RESULT):
        text = cells.get(column, "")
        if column is not SpecimenColumn.BETHESDA and word(text) in _RESULTS:
            continue  # Outside a Bethesda column, a plain "benign" is not a category.
        if category := bethesda_category(text):
            found[column] = category
    if SpecimenColumn.BETHESDA in cells and SpecimenColumn.BETHESDA not in found:
        raise RowError("The bethesda is not understood. Write one of I to VI, or the category's name.")
    if SpecimenColumn.RESULT in found:
        kind = _meaning(cells, SpecimenColumn.KIND, _KINDS, "cytology or histology") or default_kind
        # A bare numeral under "result" may be of any scale, or a code for benign or malignant.
        is_bare = re.fullmatch(r"\d|[iv]+", word(cells[SpecimenColumn.RESULT]))
        if kind is PathologyKind.HISTOLOGY or is_bare:
            del found[SpecimenColumn.RESULT]
    if len(set(found.values())) > 1:
        raise RowError("Its cells disagree on the Bethesda category.")
    return next(iter(found.values()), None), {key: text for key, text in cells.items() if key not in found}


def _meaning(
    cells: Cells, column: SpecimenColumn, words: Mapping[str, Meaning], choices: str
) -> Meaning | None:
    if column not in cells:
        return None
    if "?" in cells[column] or word(cells[column]) not in words:
        raise RowError(f"The {column} is not understood. Write {choices}.")
    return words[word(cells[column])]


def _nodule(cells: Cells) -> tuple[int | None, Side | None]:
    """Return the nodule's number in the report, and its side. A name such as R1 gives both."""
    side = _meaning(cells, SpecimenColumn.SIDE, _SIDES, "right, left or isthmus")
    if SpecimenColumn.NODULE not in cells:
        return None, side
    text = cells[SpecimenColumn.NODULE]
    name = re.fullmatch(r"(?:nodule|n)?([rli]?)(\d{1,3})", word(text))
    # `word` drops punctuation, so it would make nodule 12 of "1+2", and R1 of "R1?".
    if not name or re.search(r"\?|\d[\W_]+0*[1-9]", text):
        raise RowError("The nodule is not understood. Write one name from thyrad's report, such as 2 or R1.")
    named = next((other for other, initial in INITIALS.items() if initial.lower() == name[1]), None)
    if side and named and side is not named:
        raise RowError("The nodule's name and the side disagree.")
    return int(name[2]), side or named


def _date(cells: Cells, column: SpecimenColumn, order: DateOrder | None) -> date | None:
    try:
        day = parse_cell_date(cells[column], order) if column in cells else None
    except SheetError as error:
        raise RowError(f"The {column} {error}.") from None
    if day and day > datetime.now(UTC).date() + timedelta(1):
        raise RowError(f"The {column} is in the future.")
    return day
