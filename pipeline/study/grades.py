"""Grades a nodule in every TI-RADS system, and decides the advice.

The advice is the rule table's for the category and size shown. Its uncertainty is reported beside it.
"""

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
class NoduleGrades:
    """A nodule's grades in all systems, and the facts that its notes need."""

    grades: tuple[Grade, ...]
    not_assessed: tuple[str, ...]
    disagreement: bool
    extension: bool


def learned_estimate(system: System, scores: Mapping[str, float]) -> Estimate:
    """Turn the model's scores into an estimate. Categories that the bundle lacks get probability 0."""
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
    descriptors: DescriptorProbabilities,
    size: NoduleSize | None,
    *,
    minor: bool,
    described_by: Source = Source.RULES,
) -> NoduleGrades:
    """Grade a nodule in every system.

    The learned grade or risk can overrule a benign category from the model's descriptors, never a reader's.
    """
    shown = likeliest_description(descriptors)
    by_rules = {
        system: Estimate(load_table(system), described_by, probabilities, _category_index(system, shown))
        for system, probabilities in category_probabilities(descriptors).items()
    }
    steps = learned.index - by_rules[learned.table.system].index if learned else 0
    evidence_against_benign = None
    if learned and steps >= WIDE_DISAGREEMENT:
        evidence_against_benign = f"the model's own grade is {learned.table.name} {learned.category.name}"
    elif risk and is_high(risk) and described_by is Source.RULES:
        evidence_against_benign = "the learned risk is high"
    rules = _AdviceRules(descriptors, shown, size, evidence_against_benign)
    estimates = [learned] if learned else []
    estimates += by_rules.values()
    grades = tuple(_grade(estimate) if minor else rules.with_advice(estimate) for estimate in estimates)
    extension = shown.margin is Margin.EXTRATHYROIDAL
    return NoduleGrades(grades, not_assessed(descriptors), abs(steps) >= WIDE_DISAGREEMENT, extension)


@dataclass(frozen=True)
class _AdviceRules:
    """Adds the advice to the estimates of one nodule."""

    descriptors: DescriptorProbabilities
    shown: Description
    size: NoduleSize | None
    evidence_against_benign: str | None
    """What speaks against a benign level."""

    def with_advice(self, estimate: Estimate) -> Grade:
        category = estimate.category
        advice, reason = self._by_table(estimate.table, category, self.shown)
        by_descriptors = estimate.source is not Source.MODEL
        alternatives = self._alternatives(estimate.table, advice) if by_descriptors else ()
        if self.evidence_against_benign and category.benign and advice is not Advice.FNA:
            advice, reason = (
                Advice.UNDETERMINED,
                f"{category.name} is a benign level, but {self.evidence_against_benign}.",
            )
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
        due = (share for category, share in shares if advice_at(category, self.size.largest_mm) is Advice.FNA)
        return round(float(sum(due)), 4)

    def _alternatives(self, table: Table, advice: Advice) -> Iterator[Alternative]:
        """Yield the changes of one descriptor that would change the advice.

        A value that was not assessed is named only where it would make the advice more urgent.
        """
        for group, value, description in _neighbours(self.shown):
            present = value not in self.shown.values
            probability = getattr(self.descriptors, group).get(value)
            if probability is not None:
                probability = round(probability if present else 1 - probability, 4)
                if probability < MIN_ALTERNATIVE_PROBABILITY:
                    continue
            category = table.categories[_category_index(table.system, description)]
            other = self._by_table(table, category, description).advice
            if other.urgency > advice.urgency or (other is not advice and probability is not None):
                yield Alternative(f"{group}.{value}", present, probability, category.name, other)


def _grade(estimate: Estimate) -> Grade:
    """Build a grade without advice, as a patient under 18 gets it."""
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
def _category_index(system: System, description: Description) -> int:
    table = load_table(system)
    return table.categories.index(table.score(description).category)


@cache
def _neighbours(description: Description) -> tuple[tuple[str, StrEnum, Description], ...]:
    """Each description that differs in one descriptor, with that descriptor's group and value."""
    neighbours = []
    for group, values in GROUPS.items():
        for value in values:
            changed = description.changed(group, value)
            if changed != description:
                neighbours.append((group, value, changed))
    return tuple(neighbours)
