"""One measured number, with its interval and what it was counted over."""

from collections.abc import Mapping
from typing import Self

from pipeline.bundle.manifest import ManifestSection

CONFIDENCE = 0.95


class Figure(ManifestSection):
    """A metric's value, its 95% confidence interval and the number of units that it was measured on."""

    label: str = ""
    value: float
    interval: tuple[float, float] | None
    """None where the data cannot say how uncertain the value is."""
    count: int
    percent: bool = False

    def named(self, label: str) -> Self:
        return self.model_copy(update={"label": label})

    @property
    def point(self) -> str:
        """The value, formatted."""
        return self._written(self.value) + "%" * self.percent

    @property
    def span(self) -> str:
        """The interval, formatted."""
        return " to ".join(map(self._written, self.interval or ()))

    def __str__(self) -> str:
        return f"{self.point} ({self.span})" if self.interval else self.point

    def _written(self, value: float) -> str:
        return f"{100 * value:.1f}" if self.percent else f"{value:z.3f}"


FigureTable = dict[str, Figure]
"""A figure that the labels cannot give has no entry."""


def table_of(rows: Mapping[str, tuple[str, Figure | None]]) -> FigureTable:
    """Build a table from (label, figure) pairs, leaving out the figures that are None."""
    return {key: figure.named(label) for key, (label, figure) in rows.items() if figure}
