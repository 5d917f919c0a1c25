"""How often readers agree with the model, by month and scanner."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from math import sqrt
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Date, Subquery, exists, extract, func, select

from pipeline.core.descriptors import System
from pipeline.tirads.table import load_table
from worker.store.conditions import newest_revision
from worker.store.edits import Decision
from worker.store.tables import grades, nodules, revisions, studies
from worker.store.tables.review import blinded_grades, blinded_reads, blinded_sample, reading_grades, readings

MEASURES = {
    "same_grade": "Nodules given the same grade",
    "within_one": "Nodules graded within one category",
    "confirmed": "The model's nodules that the reader confirmed",
    "found": "The reader's nodules that the model found",
}
NO_SCANNER = "Not recorded"
Z_95 = 1.959964
_DAY = func.coalesce(studies.c.study_date, func.date(studies.c.received_at), type_=Date)


@dataclass(frozen=True)
class Proportion:
    count: int
    of: int

    @property
    def value(self) -> float | None:
        return self.count / self.of if self.of else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% Wilson score interval."""
        if not self.of:
            return None
        centre, total = self.count + Z_95**2 / 2, self.of + Z_95**2
        half_width = Z_95 * sqrt(self.count * (self.of - self.count) / self.of + Z_95**2 / 4)
        low, high = (centre - half_width) / total, (centre + half_width) / total
        return low if self.count else 0.0, high if self.count < self.of else 1.0


@dataclass(frozen=True)
class Agreement:
    """The agreement between readers and the model in one group of reads."""

    month: date | None
    """The first day of the studies' month. None, here or in `scanner`, means all."""
    scanner: str | None
    blinded: bool
    studies: int
    """A study with two blinded reads counts twice."""
    same_grade: Proportion
    within_one: Proportion
    confirmed: Proportion
    found: Proportion


class BlindedSample(NamedTuple):
    """How many studies were drawn for blinded reads, and read. Many unread ones may bias the figures."""

    drawn: int
    read: int


@dataclass(frozen=True)
class Quality:
    sample: BlindedSample
    overall: tuple[Agreement, ...]
    by_month: tuple[Agreement, ...]
    by_scanner: tuple[Agreement, ...]
    by_month_and_scanner: tuple[Agreement, ...]


class _Cell(NamedTuple):
    month: date | None
    scanner: str | None
    blinded: bool


class _Reads(NamedTuple):
    """The queries for one kind of read, signed or blinded, with the same columns for both."""

    reads: Subquery
    """`id` and `revision_id`."""
    graded: Subquery
    """The reader's nodules: `read_id`, the model's `number` if any, `system` and `category`."""
    kept: Subquery
    """`read_id` and `number`."""


def load_quality(
    connection: Connection,
    *,
    since: date | None = None,
    synthetic: bool = False,
    without: ColumnElement[bool] | None = None,
) -> Quality:
    """Compare signed reviews and blinded reads with the revisions that they were given for.

    The figures are of patients or, if `synthetic`, of phantoms, and never of both. The studies that match
    `without` count only towards the size of the sample.
    """
    wanted = ((since or date.min) <= _DAY) & (studies.c.synthetic == synthetic)
    compared = wanted if without is None else wanted & ~without
    counts: dict[_Cell, Counter[str]] = defaultdict(Counter)
    for blinded, kind in ((False, _signed()), (True, _blinded())):
        for (year, month, scanner), name, count in _tallies(connection, kind, compared):
            counts[_Cell(date(int(year), int(month), 1), scanner or NO_SCANNER, blinded)][name] += int(count)
    read = exists().where(blinded_reads.c.study_id == studies.c.id)
    sample = select(func.count(), func.count().filter(read)).join_from(blinded_sample, studies).where(wanted)
    return Quality(
        sample=BlindedSample(*connection.execute(sample).one()),
        overall=_pooled(counts),
        by_month=_pooled(counts, months=True),
        by_scanner=_pooled(counts, scanners=True),
        by_month_and_scanner=_pooled(counts, months=True, scanners=True),
    )


def _signed() -> _Reads:
    own = readings.c.revision_id.label("read_id"), readings.c.number
    return _Reads(
        select(revisions.c.id, revisions.c.id.label("revision_id"))
        .join(studies, newest_revision())
        .where(studies.c.review == "signed")
        .subquery(),
        select(*own, reading_grades.c.system, reading_grades.c.category).join(reading_grades).subquery(),
        select(*own).where(readings.c.decision != Decision.REJECTED).subquery(),
    )


def _blinded() -> _Reads:
    own = blinded_grades.c.read_id, blinded_grades.c.nodule_number.label("number")
    # Seeing no nodule says nothing of a model that analysed no image.
    comparable = (revisions.c.images_analysed > 0) | exists().where(
        blinded_grades.c.read_id == blinded_reads.c.id
    )
    return _Reads(
        select(blinded_reads.c.id, blinded_reads.c.revision_id).join(revisions).where(comparable).subquery(),
        select(*own, blinded_grades.c.system, blinded_grades.c.category).subquery(),
        select(*own).subquery(),
    )


def _tallies(
    connection: Connection, kind: _Reads, wanted: ColumnElement[bool]
) -> Iterator[tuple[Any, str, int]]:
    reads, graded, kept = kind
    cell: list[ColumnElement[Any]] = [extract("year", _DAY), extract("month", _DAY), studies.c.scanner]
    base = (
        select(*cell)
        .select_from(reads)
        .join(revisions, revisions.c.id == reads.c.revision_id)
        .join(studies, studies.c.id == revisions.c.study_id)
        .where(wanted)
        .group_by(*cell)
    )
    for *group, count, reported in connection.execute(
        base.add_columns(func.count(), func.sum(revisions.c.nodules))
    ):
        yield group, "studies", count
        yield group, "model's", reported

    of_the_read = nodules.c.revision_id == revisions.c.id
    is_kept = exists().where(kept.c.read_id == reads.c.id, kept.c.number == nodules.c.number)
    for *group, count in connection.execute(
        base.add_columns(func.count()).join(nodules, of_the_read).where(is_kept)
    ):
        yield group, "confirmed", count

    pair = graded.c.system, graded.c.category, grades.c.category
    pairs = (
        base.add_columns(*pair, func.count())
        .join(graded, graded.c.read_id == reads.c.id)
        .outerjoin(nodules, of_the_read & (nodules.c.number == graded.c.number))
        .outerjoin(grades, (grades.c.nodule_id == nodules.c.id) & grades.c.is_primary)
        # A reader's nodule has a grade in every system. Count it once, in the one that the model showed.
        .where(graded.c.system == func.coalesce(grades.c.system, System.ACR.value))
        .group_by(*pair)
    )
    for *group, system, readers, models, count in connection.execute(pairs):
        yield group, "reader's", count
        if models is not None:
            scale = [category.name for category in load_table(System(system)).categories]
            steps = abs(scale.index(readers) - scale.index(models))
            yield group, "found", count
            yield group, "same_grade", count * (steps == 0)
            yield group, "within_one", count * (steps <= 1)


def _pooled(
    counts: Mapping[_Cell, Counter[str]], *, months: bool = False, scanners: bool = False
) -> tuple[Agreement, ...]:
    pools: dict[_Cell, Counter[str]] = defaultdict(Counter)
    for cell, tally in counts.items():
        pools[_Cell(cell.month if months else None, cell.scanner if scanners else None, cell.blinded)].update(
            tally
        )
    return tuple(
        Agreement(
            *cell,
            studies=tally["studies"],
            same_grade=Proportion(tally["same_grade"], tally["found"]),
            within_one=Proportion(tally["within_one"], tally["found"]),
            confirmed=Proportion(tally["confirmed"], tally["model's"]),
            found=Proportion(tally["found"], tally["reader's"]),
        )
        for cell, tally in sorted(pools.items())
    )
