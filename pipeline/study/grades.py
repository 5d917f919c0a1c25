"""A nodule's grades. The advice is the table's for the level and size shown, with its doubt beside it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache

from pipeline.core.descriptors import DescriptorProbabilities, Margin, System
from pipeline.core.errors import BundleError
from pipeline.study.result import Alternative, Grade, NoduleSize, Risk, Source
from pipeline.study.risk import is_high
from pipeline.tirads.advice import Advice, Recommendation, advice_at, advise
from pipeline.tirads.description import GROUPS, Description
from pipeline.tirads.ordinal import credible_range, median_index
from pipeline.tirads.table import Category, Table, load_table
from pipeline.tirads.uncertainty import category_probabilities, likeliest_description, not_assessed

WIDE_DISAGREEMENT = 2
"""Steps between the learned category and the rules' category."""
MIN_ALTERNATIVE_PROBABILITY = 0.1
MINOR_REASON = "The systems give no advice for a patient under 18."


@dataclass(frozen=True)
class Estimate:
    """A grade before its advice."""

    table: Table
    source: Source
    probabilities: Sequence[float]
    index: int

    @property
    def category(self) -> Category:
        return self.table.categories[self.index]


@dataclass(frozen=True)
class Grading:
    grades: tuple[Grade, ...]
    not_assessed: tuple[str, ...]
    disagreement: bool
    extension: bool


def learned_estimate(system: System, scores: Mapping[str, float]) -> Estimate:
    """A bundle's scale may leave out categories that its training data lacked."""
    table = load_table(system)
    names = [category.name for category in table.categories]
    if not scores or not scores.keys() <= set(names):
        raise BundleError(
            f"The bundle's classes ({', '.join(scores)}) are not those of {table.name} ({', '.join(names)})."
        )
    probabilities = [scores.get(name, 0.0) for name in names]
    return Estimate(table, Source.MODEL, probabilities, median_index(probabilities))


def grade_nodule(
    learned: Estimate | None,
    risk: Risk | None,
    beliefs: DescriptorProbabilities,
    size: NoduleSize | None,
    *,
    minor: bool,
    described_by: Source = Source.RULES,
) -> Grading:
    """Grade in every system. What the model learned casts doubt on its own descriptors, never a reader's."""
    shown = likeliest_description(beliefs)
    by_rules = {
        system: Estimate(load_table(system), described_by, probabilities, _level(system, shown))
        for system, probabilities in category_probabilities(beliefs).items()
    }
    steps = learned.index - by_rules[learned.table.system].index if learned else 0
    objection = None
    if learned and steps >= WIDE_DISAGREEMENT:
        objection = f"the model's own grade is {learned.table.name} {learned.category.name}"
    elif risk and is_high(risk) and described_by is Source.RULES:
        objection = "the learned risk is high"
    adviser = _Adviser(beliefs, shown, size, objection)
    estimates = [*([learned] if learned else []), *by_rules.values()]
    grades = tuple(_grade(each) if minor else adviser.advised(each) for each in estimates)
    extension = shown.margin is Margin.EXTRATHYROIDAL
    return Grading(grades, not_assessed(beliefs), abs(steps) >= WIDE_DISAGREEMENT, extension)


@dataclass(frozen=True)
class _Adviser:
    beliefs: DescriptorProbabilities
    shown: Description
    size: NoduleSize | None
    objection: str | None
    """What speaks against a benign level."""

    def advised(self, estimate: Estimate) -> Grade:
        category = estimate.category
        advice, reason = self._by_table(estimate.table, category, self.shown)
        by_descriptors = estimate.source is not Source.MODEL
        alternatives = self._alternatives(estimate.table, advice) if by_descriptors else ()
        if self.objection and category.benign and advice is not Advice.FNA:
            advice, reason = Advice.UNDETERMINED, f"{category.name} is a benign level, but {self.objection}."
        elif advice is Advice.FOLLOW_UP and category.rescan:
            reason += f" Rescan {category.rescan}."
        return replace(
            _grade(estimate),
            advice=advice,
            advice_reason=reason,
            biopsy_probability=self._biopsy_probability(estimate),
            alternatives=tuple(sorted(alternatives, key=lambda other: -(other.probability or 0))),
        )

    def _by_table(self, table: Table, category: Category, description: Description) -> Recommendation:
        size_mm, lower_bound = (self.size.largest_mm, self.size.lower_bound) if self.size else (None, False)
        extension = description.margin is Margin.EXTRATHYROIDAL
        return advise(table, category, size_mm, lower_bound=lower_bound, extension=extension)

    def _biopsy_probability(self, estimate: Estimate) -> float | None:
        if estimate.table.fna_for_extension and self.shown.margin is Margin.EXTRATHYROIDAL:
            return 1.0
        if self.size is None:
            return None
        shares = zip(estimate.table.categories, estimate.probabilities, strict=True)
        due = (share for each, share in shares if advice_at(each, self.size.largest_mm) is Advice.FNA)
        return round(float(sum(due)), 4)

    def _alternatives(self, table: Table, advice: Advice) -> Iterator[Alternative]:
        """A value that was not assessed is named only where it would make the advice more urgent."""
        for group, value, description in _neighbours(self.shown):
            present, probability = value not in self.shown.values, getattr(self.beliefs, group).get(value)
            if probability is not None:
                probability = round(probability if present else 1 - probability, 4)
                if probability < MIN_ALTERNATIVE_PROBABILITY:
                    continue
            category = table.categories[_level(table.system, description)]
            other = self._by_table(table, category, description).advice
            if other.urgency > advice.urgency or (other is not advice and probability is not None):
                yield Alternative(f"{group}.{value}", present, probability, category.name, other)


def _grade(estimate: Estimate) -> Grade:
    """Without advice, as a child's is."""
    table = estimate.table
    names = [category.name for category in table.categories]
    first, last = credible_range(estimate.probabilities)
    return Grade(
        system=table.system,
        edition=table.edition,
        source=estimate.source,
        category=estimate.category.name,
        range=(names[min(first, estimate.index)], names[max(last, estimate.index)]),
        probabilities=dict(zip(names, estimate.probabilities, strict=True)),
        advice=None,
        advice_reason=MINOR_REASON,
    )


@cache
def _level(system: System, description: Description) -> int:
    table = load_table(system)
    return table.categories.index(table.score(description).category)


@cache
def _neighbours(description: Description) -> tuple[tuple[str, StrEnum, Description], ...]:
    """Each description that differs in one descriptor, with that descriptor's group and value."""
    changes = (
        (group, value, description.changed(group, value))
        for group, values in GROUPS.items()
        for value in values
    )
    return tuple(change for change in changes if change[2] != description)
