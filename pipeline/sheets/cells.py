"""What the text in a cell means, whatever a spreadsheet has done to it."""

import re
import unicodedata
from collections.abc import Mapping
from typing import TypeVar

Column = TypeVar("Column")

_BLANK = re.compile(
    r"[-\u2013\u2014?./]*|#?n\.?/?a\.?|\\n|nan|null|unknown|not (assessed|recorded)", re.IGNORECASE
)


def tidy(text: str) -> str:
    """Give text that looks the same one spelling: ordinary spaces, composed accents, no invisible marks."""
    if text.isascii():
        return text.strip()
    plain = {"Zs": " ", "Cf": ""}
    visible = "".join(plain.get(unicodedata.category(character), character) for character in text)
    return unicodedata.normalize("NFC", visible).strip()


def letters(text: str) -> str:
    """Return only the letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def match_heading(heading: str, patterns: Mapping[Column, str]) -> Column | None:
    """Return the column whose pattern matches the heading's `letters`. Remarks in brackets are ignored."""
    name = letters(re.sub(r"[(\[][^()\[\]]*[)\]]", "", heading))
    return next((column for column, pattern in patterns.items() if re.fullmatch(pattern, name)), None)


def is_missing_value(text: str) -> bool:
    """Whether a cell is empty, or holds a placeholder such as `n/a`."""
    return bool(_BLANK.fullmatch(text))


def word(text: str) -> str:
    """Normalise a coded value. A number keeps its sign and point, so that -1 and 0.1 are not 1 and 01."""
    whole = re.sub(r"(?<=\d)[.,]0+$", "", text)
    return whole if re.fullmatch(r"[-+]?[\d.,]+", whole) else letters(whole)


def identifier(text: str) -> str:
    """Normalise an id, so that the forms a spreadsheet gives it are equal: 007, 7, 7.0 and ="007"."""
    plain = re.sub(r"(?<=\d)[.,]00?$", "", _bare(text))
    is_number = re.fullmatch(r"\d+|\d{1,3}([.,'\u2019]\d{3})+", plain)
    return letters(plain).lstrip("0") if is_number else plain


def has_lost_digits(text: str) -> bool:
    """Whether a spreadsheet has rounded a long number, as in 1.23457E+11."""
    return bool(re.fullmatch(r"\d[.,]\d+e\+\d+", _bare(text)))


def _bare(text: str) -> str:
    return "".join(text.casefold().lstrip("'=").strip('"').split())
