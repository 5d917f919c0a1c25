"""Writes HL7 v2 messages. Every value is escaped here, so no caller ever handles a delimiter."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

VERSION = "2.5.1"
MAX_LINE_CHARACTERS = 199
"""The limit of the type ST, which strict receivers apply to each repetition of an observation's value."""
NULL = '""'
"""As a field's whole value, it tells the receiver to delete what it has."""

Component = str | tuple[str, ...]
"""Text, or subcomponents."""
Repetition = str | tuple[Component, ...]
"""Text, or components."""
Field = Repetition | list[Repetition] | None
"""None is sent as `NULL`."""

_NAMED_ESCAPES = {"|": "F", "^": "S", "~": "R", "\\": "E", "&": "T"}
# The control characters include the end of a segment, and MLLP's framing bytes.
_SPECIAL = re.compile(r"[|^~\\&\x00-\x1f\x7f-\x9f\u2028\u2029]")
_LINE_BREAK = re.compile(r"\r\n|\r|\n")


def escape(text: str) -> str:
    """Escape delimiters and control characters. The letters of every script stay as they are."""
    if text == NULL:
        return "\\X2222\\"
    return _SPECIAL.sub(_escape_character, text)


def _escape_character(match: re.Match[str]) -> str:
    name = _NAMED_ESCAPES.get(match[0]) or f"X{match[0].encode().hex().upper()}"
    return f"\\{name}\\"


def lines(text: str) -> list[Repetition]:
    """Return text as the repetitions of a TX field, one for each line. A long line is wrapped."""
    return [piece for line in _LINE_BREAK.split(text) for piece in _wrap(line)]


def _wrap(line: str) -> Iterator[str]:
    """Cut a line, after a space where it has one, into pieces that fit once escaped. Nothing is dropped."""
    start = 0
    while True:
        piece = line[start : start + MAX_LINE_CHARACTERS]
        while (length := len(escape(piece))) > MAX_LINE_CHARACTERS:
            piece = piece[: len(piece) * MAX_LINE_CHARACTERS // length]
        if start + len(piece) == len(line):
            yield piece
            return
        piece = piece[: piece.rfind(" ") + 1] or piece
        yield piece
        start += len(piece)


def timestamp(moment: datetime) -> str:
    return moment.strftime("%Y%m%d%H%M%S%z")


def segment(name: str, fields: Mapping[int, Field]) -> str:
    """Encode a segment from its fields, by their numbers in the standard."""
    start, first = ("MSH|^~\\&", 3) if name == "MSH" else (name, 1)
    values = [_field(fields.get(number, "")) for number in range(first, max(fields) + 1)]
    return "|".join([start, *values]).rstrip("|")


def message(segments: Iterable[str]) -> str:
    return "".join(f"{line}\r" for line in segments)


def _field(value: Field) -> str:
    if value is None:
        return NULL
    return "~".join(map(_repetition, value)) if isinstance(value, list) else _repetition(value)


def _repetition(value: Repetition) -> str:
    return escape(value) if isinstance(value, str) else "^".join(map(_component, value)).rstrip("^")


def _component(value: Component) -> str:
    return escape(value) if isinstance(value, str) else "&".join(map(escape, value)).rstrip("&")
