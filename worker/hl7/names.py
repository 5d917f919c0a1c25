"""Converts people's names between DICOM and HL7, which order the prefix and the suffix differently."""

import re

from worker.hl7.encoding import Repetition
from worker.hl7.parsing import Value

_REPRESENTATIONS = "AIP"
"""Alphabetic, ideographic and phonetic: XPN-8 for each group of a DICOM name."""


def name_parts(name: str) -> tuple[str, ...]:
    """Return a DICOM name's first spelling in HL7's order: family, given, middle, suffix and prefix."""
    spelling = next(filter(None, name.split("=")), "")
    family, given, middle, prefix, suffix = [*spelling.split("^", 4), "", "", "", ""][:5]
    return family, given, middle, suffix, prefix


def to_xpn(name: str) -> list[Repetition]:
    """Return a DICOM name as an XPN field, with one repetition for each script."""
    spellings = name.split("=", 2)
    if not any(name_parts(name)):
        return [("", "", "", "", "", "", "U")]  # The field is required, and this says "unspecified".
    if len(spellings) == 1:
        return [name_parts(name)]
    scripts = zip(spellings, _REPRESENTATIONS, strict=False)
    return [(*name_parts(spelling), "", "L", script) for spelling, script in scripts if spelling]


def from_xpn(repetitions: list[Value]) -> str:
    """Return an XPN field as a DICOM name. In each script it takes the legal name, or else the first."""
    spellings: dict[str, str] = {}
    for name in sorted(repetitions, key=lambda name: name.text(7) not in {"L", ""}):
        parts = (re.sub(r"[\^=\\]", " ", name.text(number)).strip() for number in (1, 2, 3, 5, 4))
        if spelling := "^".join(parts).rstrip("^"):
            spellings.setdefault(name.text(8) or "A", spelling)
    return "=".join(spellings.get(script, "") for script in _REPRESENTATIONS).rstrip("=")
