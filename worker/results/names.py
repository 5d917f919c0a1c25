"""What nodules are called on the page and in reports. A name may change; a nodule's number never does."""

from collections.abc import Collection, Mapping
from itertools import count

from pipeline.core.anatomy import Side
from pipeline.core.annotations import Origin
from pipeline.study.result import Location

INITIALS = {Side.RIGHT: "R", Side.LEFT: "L", Side.ISTHMUS: "I"}
UNLISTED = "F"
"""Begins the name of a finding that is not in the report: a possible, rejected or merged one."""


def name_nodules(locations: Mapping[int, Location], listed: Collection[int]) -> dict[int, str]:
    """Name the nodules in `locations`, by number. Only the `listed` ones are in the report.

    A nodule takes the sonographer's number, after its side's initial if each side counts from 1. The others
    take the next numbers, and never one that is on the images.
    """
    places = {(found.side, _is_moved(found), found.number) for found in locations.values() if found.number}
    sided = [number for side, _, number in places if side]
    by_side = len(set(sided)) < len(sided)
    names: dict[int, str] = {}
    # Where a reader has moved a nodule to the other side, the one that was recorded there keeps the name.
    for number in sorted(listed, key=lambda number: (_is_moved(locations[number]), number)):
        location = locations[number]
        initial = INITIALS[location.side] if by_side and location.side else ""
        if location.number and (name := f"{initial}{location.number}") not in names.values():
            names[number] = name
    free = count(max((number or 0 for *_, number in places), default=0) + 1)
    for number in sorted(locations.keys() - names.keys()):
        names[number] = str(next(free)) if number in listed else f"{UNLISTED}{number}"
    return names


def report_order(name: str) -> tuple[int, int]:
    """Return a sort key: the right lobe's names, the left's, the isthmus's, plain numbers, the unlisted."""
    initial = name.rstrip("0123456789")
    return [*INITIALS.values(), "", UNLISTED].index(initial), int(name.removeprefix(initial))


def title_of(name: str) -> str:
    """Return a name with its noun, as in `Nodule R1` or `Finding F4`."""
    return f"{'Finding' if name.startswith(UNLISTED) else 'Nodule'} {name}"


def _is_moved(location: Location) -> bool:
    return "side" in location.sources and location.sources["side"].origin is Origin.READER
