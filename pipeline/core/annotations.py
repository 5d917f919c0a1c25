"""What the sonographer recorded, on the screen or in the scanner's measurement report.

Only parsed values are kept here, and never the text itself, which may be a name.
"""

from dataclasses import dataclass, fields
from enum import StrEnum
from typing import TypeAlias

from pipeline.core.anatomy import Axis, Level, Plane, Side, Structure

Point: TypeAlias = tuple[int, int]
CaliperEnds: TypeAlias = tuple[Point, Point]


class Origin(StrEnum):
    """Where a value came from, the most trusted first."""

    READER = "reader"
    SR = "sr"
    """The scanner's measurement report."""
    SCREEN = "screen"
    """Text in the image."""
    CALIPERS = "calipers"
    """The distance between two calipers, at the image's scale."""
    OUTLINE = "outline"


@dataclass(frozen=True)
class Label:
    """What a caption, or the name of a measurement, says. None where it says nothing."""

    side: Side | None = None
    level: Level | None = None
    plane: Plane | None = None
    structure: Structure | None = None
    number: int | None = None
    """The sonographer's number for a nodule or a lymph node. Each side may count from 1."""
    neck_level: str | None = None
    """Of a lymph node, such as `3`, `2A` or `2-4`."""

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def over(self, other: "Label") -> "Label":
        """Return this label, with what it leaves unsaid taken from another."""
        return Label(*(getattr(self, part.name) or getattr(other, part.name) for part in fields(self)))

    def contradicts(self, other: "Label") -> bool:
        """Return whether the two cannot name one thing. Neighbouring levels can."""
        differs = any(
            ours and theirs and ours != theirs
            for ours, theirs in (
                (self.side, other.side),
                (self.number, other.number),
                (self.neck_level, other.neck_level),
            )
        )
        return differs or {self.level, other.level} == {Level.UPPER, Level.LOWER}


@dataclass(frozen=True)
class Distance:
    """One measured length."""

    mm: float
    origin: Origin
    axis: Axis | None = None
    """None for one that runs across the screen, since its axis follows from the plane, or if not known."""
    across: bool = False
    """It runs across the screen."""
    unchecked: bool = False
    """It was read from the screen, and no caliper distance confirms it."""
    printed_mm: float | None = None
    """A value on the screen that disagrees with the calipers, and so was not taken."""


@dataclass(frozen=True)
class Measurement:
    """A recorded structure that has no outline: a lobe, a lymph node, or a nodule in a report."""

    label: Label
    distances: tuple[Distance, ...] = ()
    frame: int | None = None
    """From 1. None in a measurement report."""
    order: tuple[int, ...] = ()
    """Of its image in the study."""
