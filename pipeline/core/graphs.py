"""The names of a bundle's graphs."""

from enum import StrEnum


class Graph(StrEnum):
    FIND = "find"
    """Segments views, and says whether each shows a neck."""
    GRADE = "grade"
    """Classifies nodules from their crops and features."""
