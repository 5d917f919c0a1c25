"""Reads HL7 v2 messages, with whichever delimiters and character set they declare."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from worker.hl7.encoding import NULL
from worker.hl7.errors import ErrorCode, MessageError

UTF_8 = "UNICODE UTF-8"
CHARACTER_SETS = {
    UTF_8: "utf-8",
    "UTF-8": "utf-8",
    "ASCII": "ascii",
    **{f"8859/{part}": f"iso8859-{part}" for part in (*range(1, 10), 15)},
    "GB 18030-2000": "gb18030",
    "BIG-5": "big5",
    "KS X 1001": "euc-kr",
    "ISO IR87": "iso2022-jp",
}
"""Python's codec for each value of MSH-18."""
BYTES = "latin-1"
"""The codec that maps each byte to one character, for reading a header before its character set is known."""

_HEADER = re.compile(rb"MSH([^\w\s])([^\w\s]{4})[^\w\s]?\1[^\r\n]*")
_SEGMENT_NAME = re.compile(r"[A-Z][A-Z0-9]{2}")
_HEXADECIMAL = re.compile(r"X(?:[0-9A-Fa-f]{2})+")


class Syntax(NamedTuple):
    """A message's delimiters, in the order of its header, and its codec."""

    field: str
    component: str
    repetition: str
    escape: str
    subcomponent: str
    codec: str

    def unescape(self, text: str) -> str:
        """Replace escape sequences. Those that only format text are dropped."""
        named = dict(zip("FSRET", self, strict=False))
        mark = re.escape(self.escape)

        def replace(match: re.Match[str]) -> str:
            if _HEXADECIMAL.fullmatch(match[1]):
                return bytes.fromhex(match[1][1:]).decode(self.codec, "replace")
            return named.get(match[1], "")

        return re.sub(f"{mark}([^{mark}]*){mark}", replace, text)


@dataclass(frozen=True)
class Value:
    """One repetition of a field."""

    raw: str
    syntax: Syntax

    def text(self, component: int = 1, subcomponent: int = 1) -> str:
        """Return a part, counting from 1. It is empty if it is absent or null."""
        part = _nth(self.raw.split(self.syntax.component), component)
        part = _nth(part.split(self.syntax.subcomponent), subcomponent)
        return "" if part == NULL else self.syntax.unescape(part)


@dataclass(frozen=True)
class Segment:
    name: str
    fields: tuple[str, ...]
    """Still escaped."""
    syntax: Syntax

    def raw(self, field: int) -> str:
        return _nth(self.fields, field)

    def repetitions(self, field: int) -> list[Value]:
        return [Value(raw, self.syntax) for raw in self.raw(field).split(self.syntax.repetition)]

    def text(self, field: int, component: int = 1) -> str:
        """Return a component of a field's first repetition."""
        first = self.raw(field).partition(self.syntax.repetition)[0]
        return Value(first, self.syntax).text(component)


def read_header(content: bytes) -> Segment:
    """Read only the MSH segment, as `BYTES`."""
    match = _HEADER.match(_trimmed(content))
    if not match or len(set(match[1] + match[2])) < 5:
        raise MessageError("it does not begin with an MSH segment and five distinct delimiters")
    field, component, repetition, escape, subcomponent = map(chr, match[1] + match[2])
    return _segment(match[0].decode(BYTES), Syntax(field, component, repetition, escape, subcomponent, BYTES))


def read_segments(content: bytes, default_set: str = UTF_8, *, errors: str = "strict") -> list[Segment]:
    """Read a whole message. `default_set` applies if MSH-18 is empty. `errors` is as in `bytes.decode`."""
    header = read_header(content)
    # A Japanese message lists ASCII first, and then the set that it switches to.
    name = header.repetitions(18)[-1].text().strip().upper() or default_set
    if name not in CHARACTER_SETS and errors == "strict":
        raise MessageError("MSH-18 names an unsupported character set", ErrorCode.TABLE_VALUE_NOT_FOUND)
    syntax = header.syntax._replace(codec=CHARACTER_SETS.get(name, "utf-8"))
    try:
        text = _trimmed(content).decode(syntax.codec, errors)
    except UnicodeDecodeError:
        raise MessageError(f"it is not valid {name}; check MSH-18", ErrorCode.DATA_TYPE_ERROR) from None
    # Some senders end segments with LF. Where they end with CR, a lone LF is text.
    lines = re.split(r"\r\n?", text) if "\r" in text else text.split("\n")
    segments = [_segment(line, syntax) for line in lines if line.strip()]
    if errors == "strict" and not all(_SEGMENT_NAME.fullmatch(segment.name) for segment in segments):
        raise MessageError("a line does not begin with a segment's name")
    return segments


def _trimmed(content: bytes) -> bytes:
    return content.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n")


def _segment(line: str, syntax: Syntax) -> Segment:
    name, *fields = line.split(syntax.field)
    return Segment(name, (syntax.field, *fields) if name == "MSH" else tuple(fields), syntax)


def _nth(parts: list[str] | tuple[str, ...], number: int) -> str:
    return parts[number - 1] if number <= len(parts) else ""
