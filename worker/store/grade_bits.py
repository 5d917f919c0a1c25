"""Encodes the grades of a study's nodules as one bit mask, which an index can hold."""

import re

from pipeline.core.descriptors import System
from worker.common.errors import FilterError

# Least suspicious first. A grade's bit is its place here and is stored, so add a new scale at the end.
# The scale under None is that of the primary grade, whichever system it is in.
SCALES: dict[str | None, tuple[str, ...]] = {
    None: ("1", "2", "3", "4A", "4", "4B", "4C", "5"),
    "acr": ("TR1", "TR2", "TR3", "TR4", "TR5"),
    "ctirads": ("2", "3", "4A", "4B", "4C", "5"),
    "eu": ("2", "3", "4", "5"),
    "kwak": ("2", "3", "4A", "4B", "4C", "5"),
    "ktirads": ("2", "3", "4", "5"),
}
_GRADES = [(system, category) for system, scale in SCALES.items() for category in scale]
BITS = {grade: 1 << place for place, grade in enumerate(_GRADES)}
_TYPED = re.compile(r"(?P<system>[A-Z]*?)(?P<prefix>TR)?(?P<category>[0-9][A-Z]?)(?P<or_worse>\+?)")


def level_of(category: str) -> int:
    """Return a category's level, from 1, on a scale that orders the categories of all systems."""
    return SCALES[None].index(category.removeprefix("TR")) + 1


def bits_of(system: str, category: str, *, primary: bool) -> int:
    """Return the bit mask of one grade."""
    return BITS[system, category] | (BITS[None, category.removeprefix("TR")] if primary else 0)


def filter_bits(typed: str) -> int:
    """Return the bit mask of a grade filter that a user typed.

    `TR5` or `kwak:4B` is that system's grade, `4B` the primary grade, and `TR4+` that or worse.
    """
    asked, system = _parse(typed), filter_system(typed)
    scale = SCALES[system]
    places = [at for at, name in enumerate(scale) if name.removeprefix("TR").startswith(asked["category"])]
    if not places:
        raise FilterError(f"There is no grade {typed!r}. The categories are {', '.join(sorted(scale))}.")
    chosen = scale[places[0] :] if asked["or_worse"] else [scale[place] for place in places]
    return sum(BITS[system, category] for category in chosen)


def filter_system(typed: str) -> str | None:
    """Return the system that a typed grade names, or None if it asks for the primary grade."""
    asked = _parse(typed)
    return _system_of(asked["system"].lower() or ("acr" if asked["prefix"] else ""))


def _parse(typed: str) -> re.Match[str]:
    if asked := _TYPED.fullmatch(re.sub(r"[\s:_-]", "", typed.upper())):
        return asked
    raise FilterError(f"There is no grade {typed!r}. Write it as TR5, 4B, kwak:4B, or TR4+ for or worse.")


def _system_of(name: str) -> str | None:
    """Return the system's key: `eu` for `EU-TIRADS`, and `ktirads` for `K-TIRADS`."""
    for spelling in (name, name.removesuffix("tirads")):
        if not spelling or spelling in SCALES:
            return spelling or None
    raise FilterError(f"There is no grading system {name!r}. The systems are {', '.join(System)}.")
