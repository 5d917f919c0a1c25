"""Parses a category of the Bethesda System for Reporting Thyroid Cytopathology from a laboratory's text."""

import re
import unicodedata

from pipeline.sheets.cells import word

_NUMERALS = {
    numeral: number
    for number, roman in enumerate(("i", "ii", "iii", "iv", "v", "vi"), 1)
    for numeral in (roman, str(number))
}
_PREFIX = re.compile("(?:bethesda|tbsrtc|category|cat|class)*")
_ONCOCYTIC = "(oncocytic|h(u|ü|ue)rthlecell)(type)?"
_NAMES = {  # Of the 2017 and 2023 editions, without spaces.
    1: "nondiagnostic|nd|unsatisfactory",
    2: "benign",
    3: "(aus|flus|(atypia|follicularlesion)ofundeterminedsignificance)(nuclear(atypia)?|other)?|atypia",
    4: f"s?fn|(suspiciousfora?)?({_ONCOCYTIC})?follicularneoplasm({_ONCOCYTIC})?",
    5: "sfm|suspiciousformalignancy",
    6: "malignant",
}


def bethesda_category(text: str) -> int | None:
    """Return 1 to 6 for a numeral, a name or both; None if they differ, or the text says anything more."""
    if "?" in text:
        return None
    if not any(map(str.isalpha, text)):
        return _NUMERALS.get(word(text))
    parts = re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", text).casefold())
    parts = [_PREFIX.sub("", part, count=1) for part in parts]
    numbers = {_NUMERALS[part] for part in parts if part in _NUMERALS}
    name = "".join(part for part in parts if part not in _NUMERALS and part != "or")
    if name == "suspicious":  # Only a numeral says whether of a neoplasm or of malignancy.
        return numbers.pop() if numbers in ({4}, {5}) else None
    if name:
        named = {number for number, names in _NAMES.items() if re.fullmatch(f"({names}){{1,4}}", name)}
        numbers = named if numbers <= named else set()
    return numbers.pop() if len(numbers) == 1 else None
