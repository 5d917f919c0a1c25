"""Loads a system's rule table from `tables/`, and applies it."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from importlib.resources import files
from typing import Any

from pipeline.core.descriptors import System
from pipeline.tirads.description import GROUPS, Description

Values = frozenset[StrEnum]
Pattern = tuple[Values, ...]
"""Matches a nodule that has a value from each of the sets."""
YEARLY = (12, 24, 36, 48, 60)
"""The schedule of a category whose table gives none."""


@dataclass(frozen=True)
class SizeThreshold:
    """The size from which a biopsy or a follow-up is advised."""

    mm: float
    inclusive: bool

    def is_met(self, size_mm: float) -> bool:
        return size_mm >= self.mm if self.inclusive else size_mm > self.mm

    def __str__(self) -> str:
        if not self.mm:
            return "at any size"
        return f"from {self.mm:g} mm" if self.inclusive else f"over {self.mm:g} mm"


@dataclass(frozen=True)
class Category:
    """One level of a system, such as TR4, with its size thresholds."""

    name: str
    meaning: str
    fna: SizeThreshold | None
    follow_up: SizeThreshold | None
    rescan: str | None
    rescan_months: tuple[int, ...]
    """The scheduled scans, counted from the first."""

    @property
    def benign(self) -> bool:
        """Whether no size calls for a biopsy."""
        return self.fna is None


@dataclass(frozen=True)
class PointsTerm:
    """Points that a nodule gets for having one of `values` and none of `unless`."""

    points: int
    group: str
    values: Values
    unless: Values


@dataclass(frozen=True)
class CategoryRule:
    """Gives a category to a nodule that matches a pattern and has enough points."""

    category: Category
    when: Pattern
    from_points: int | None


@dataclass(frozen=True)
class Score:
    """A description's category and points."""

    category: Category
    points_by_group: dict[str, int]
    """Empty in a system that matches patterns and counts nothing."""

    @property
    def points(self) -> int | None:
        return sum(self.points_by_group.values()) if self.points_by_group else None


@dataclass(frozen=True)
class Table:
    """The rules of one TI-RADS system."""

    system: System
    name: str
    edition: str
    categories: tuple[Category, ...]
    """Least suspicious first."""
    unscored: Pattern
    terms: tuple[PointsTerm, ...]
    rules: tuple[CategoryRule, ...]
    """The first that applies decides. The last always applies."""
    fna_for_extension: bool
    undetermined_for_extension: bool

    def score(self, description: Description) -> Score:
        """Count a description's points, and apply the first rule that matches."""
        values = description.values
        points = self._count(values)
        total = sum(points.values())
        rule = next(
            rule
            for rule in self.rules
            if _matches(rule.when, values) and (rule.from_points is None or total >= rule.from_points)
        )
        return Score(rule.category, points)

    def _count(self, values: Values) -> dict[str, int]:
        points = {term.group: 0 for term in self.terms}
        if self.unscored and _matches(self.unscored, values):
            return points
        for term in self.terms:
            if term.values & values and not term.unless & values:
                points[term.group] += term.points
        return points


def _matches(pattern: Pattern, values: Values) -> bool:
    return not any(map(values.isdisjoint, pattern))


@cache
def load_table(system: System) -> Table:
    text = (files("pipeline.tirads") / "tables" / f"{system}.toml").read_text(encoding="utf-8")
    data = tomllib.loads(text)
    categories = {name: _category(name, entry) for name, entry in data["categories"].items()}
    return Table(
        system=system,
        name=data["name"],
        edition=data["edition"],
        categories=tuple(categories.values()),
        unscored=_pattern(data.get("unscored", {})),
        terms=tuple(map(_term, data.get("terms", []))),
        rules=tuple(
            CategoryRule(
                categories[rule["category"]], _pattern(rule.get("when", {})), rule.get("from_points")
            )
            for rule in data["rules"]
        ),
        fna_for_extension=data.get("fna_for_extension", False),
        undetermined_for_extension=data.get("undetermined_for_extension", False),
    )


def _category(name: str, entry: Mapping[str, Any]) -> Category:
    fna, follow_up = (_threshold(entry[key]) if key in entry else None for key in ("fna", "follow_up"))
    return Category(
        name, entry["meaning"], fna, follow_up, entry.get("rescan"), tuple(entry.get("rescan_months", YEARLY))
    )


def _threshold(entry: Mapping[str, float]) -> SizeThreshold:
    inclusive = "from_mm" in entry
    return SizeThreshold(entry["from_mm" if inclusive else "over_mm"], inclusive)


def _term(entry: Mapping[str, Any]) -> PointsTerm:
    group = entry["group"]
    return PointsTerm(
        entry["points"], group, _values(group, entry["values"]), _values(group, entry.get("unless", []))
    )


def _pattern(entry: Mapping[str, list[str]]) -> Pattern:
    return tuple(_values(group, names) for group, names in entry.items())


def _values(group: str, names: Iterable[str]) -> Values:
    return frozenset(map(GROUPS[group], names))
