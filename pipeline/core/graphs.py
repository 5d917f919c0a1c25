"""The graphs that backends run, and what is measured of them for quantisation."""

from dataclasses import dataclass
from enum import StrEnum


class Graph(StrEnum):
    FIND = "find"
    """Segments views, and says whether each shows a neck."""
    GRADE = "grade"
    """Classifies nodules from their crops and features."""
    TEXT = "text"
    """The text recogniser, for lines of any width. It belongs to thyrad, and not to a bundle."""
    TEXT_XS = "text-xs"
    """The same network at one of the fixed widths that a GPU needs."""
    TEXT_S = "text-s"
    TEXT_M = "text-m"
    TEXT_L = "text-l"
    TEXT_XL = "text-xl"


BUNDLE_GRAPHS = (Graph.FIND, Graph.GRADE)


@dataclass(frozen=True)
class ChannelRanges:
    """The values that each channel of one activation took on real images."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    mean: tuple[float, ...]
