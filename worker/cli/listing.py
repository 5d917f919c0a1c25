"""Many studies as one table for people, with a row for each nodule."""

from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from pipeline.study.result import Status
from pipeline.study.wording import (
    dimensions_in_words,
    doubts_about,
    place_in_words,
    risk_in_words,
    structure_in_words,
)
from worker.cli.terminal import console, table
from worker.cli.wording import (
    STYLES,
    advice_of,
    grade_of,
    name_of,
    patient_of,
    review_of,
    size_of,
    unassessed_in,
    verdict_of,
)
from worker.common.chunks import chunks
from worker.common.plurals import counted
from worker.results.reports import STUDIES_PER_PAGE, Report

MIN_WIDTH = 11

Cells = list[str | Text]


def print_listing(reports: Iterable[Report]) -> None:
    """Print the studies a page at a time, each page with the notes that apply to its studies."""
    for page in chunks(reports, STUDIES_PER_PAGE):
        listing = table("Study", "Patient", "", "Result", "Review")
        # Only the result gives way on a narrow screen.
        listing.expand, listing.columns[3].ratio = True, 1
        for place in (0, 1, 4):
            listing.columns[place].max_width = max(console().width // 5, MIN_WIDTH)
        notes = _Notes(page)
        for report in page:
            for row in _rows(report, notes):
                listing.add_row(*row)
        console().print(listing, "", Text("\n".join(notes.lines()), "dim"), "", sep="\n")


class _Notes:
    """A page's notes. Those that apply to every study are printed once; the others are footnotes."""

    def __init__(self, page: Sequence[Report]) -> None:
        self._common = [note for note in page[0].sentences if all(note in other.sentences for other in page)]
        self._numbers: dict[str, int] = {}

    def marks(self, sentences: Iterable[str]) -> str:
        """Return the footnote marks for these sentences, numbering those that are new."""
        marks = ""
        for note in sentences:
            if note and note not in self._common:
                number = self._numbers.setdefault(note, len(self._numbers) + 1)
                marks += f" [{number}]"
        return marks

    def lines(self) -> list[str]:
        footnotes = [f"[{number}] {note}" for note, number in self._numbers.items()]
        return footnotes + self._common


def _rows(report: Report, notes: _Notes) -> Iterator[Cells]:
    study = _lines(str(report.study_date or ""), report.accession) or report.study_uid
    patient = _lines(name_of(report), patient_of(report))
    bundle = report.bundle_status and f"{report.bundle_status} bundle"
    review = Text(_lines(review_of(report), bundle) + notes.marks(report.sentences), "yellow")
    first, *others = _findings(report, notes)
    yield [study, patient, *first, review]
    yield from (["", "", *cells, ""] for cells in others)


def _findings(report: Report, notes: _Notes) -> Iterator[Cells]:
    if report.status != Status.GRADED:
        yield ["", Text(report.summary, STYLES.get(Status(report.status), ""))]
    for number, nodule in report.nodules.items():
        low, high = nodule.grade.range
        span = f"range {low} to {high}" if low != high and not nodule.undescribed else ""
        facts = [span, place_in_words(nodule.location), size_of(nodule)]
        marks = notes.marks([unassessed_in(nodule), *doubts_about(nodule.dimensions)])
        line = grade_of(nodule).append(
            f"{marks}, {', '.join(filter(None, facts))}; advice: {advice_of(nodule)}."
        )
        if nodule.risk:
            line.append(f" {risk_in_words(nodule.risk)}")
        yield [report.name_of(number), line.append(f" {verdict_of(report, number)}", "dim")]
    for number in report.dismissed:
        yield [report.name_of(number), Text(verdict_of(report, number), "dim")]
    if count := len(report.possible_findings):
        yield ["", Text(f"{counted(count, 'possible finding')}, not counted.", "dim")]
    for structure in report.structures:
        if not structure.kind.in_thyroid:
            yield ["", f"{structure_in_words(structure)}: {dimensions_in_words(structure.dimensions)}."]


def _lines(*parts: str | None) -> str:
    return "\n".join(filter(None, parts))
