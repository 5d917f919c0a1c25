"""Writes and reads HL7 acknowledgements."""

import re
import secrets
from datetime import UTC, datetime
from typing import NamedTuple

from worker.hl7.encoding import VERSION, Field, message, segment, timestamp
from worker.hl7.errors import ErrorCode, MessageError
from worker.hl7.parsing import BYTES, Segment, read_segments

MAX_REASON_CHARACTERS = 500


class Acknowledgement(NamedTuple):
    code: str
    """MSA-1, such as `AA`."""
    control_id: str
    """That of the message which it answers."""
    error: ErrorCode | None
    reason: str
    """Free text, which may name a patient."""


def write_acknowledgement(
    header: Segment | None, name: tuple[str, str], code: str, error: MessageError | None = None
) -> bytes:
    """Answer the message with this header, as the application and facility `name`."""
    fields: dict[int, Field] = {3: name[0], 4: name[1], 7: timestamp(datetime.now(UTC))}
    fields |= {9: ("ACK", "", "ACK"), 10: secrets.token_hex(10), 11: "P", 12: VERSION}
    if header:
        for ours, theirs in ((5, 3), (6, 4)):
            fields[ours] = tuple(header.text(theirs, component) for component in (1, 2, 3))
        fields[9] = ("ACK", header.text(9, 2), "ACK")
        for number in (11, 12, 18):
            fields[number] = header.text(number) or fields.get(number, "")
    # Before version 2.5, a sender looks for the reason in MSA-3.
    answer = {1: code, 2: header.text(10) if header else "", 3: str(error or "")}
    segments = [segment("MSH", fields), segment("MSA", answer)]
    if error:
        segments.append(
            segment("ERR", {3: (error.code, error.code.meaning, "HL70357"), 4: "E", 8: str(error)})
        )
    return message(segments).encode(BYTES, "replace")


def read_acknowledgement(content: bytes) -> Acknowledgement:
    segments = read_segments(content, errors="replace")
    answer = next((found for found in segments if found.name == "MSA"), None)
    if answer is None:
        raise MessageError("it has no MSA segment")
    codes, reasons = [answer.text(6)], [answer.text(3)]
    for error in segments:
        if error.name == "ERR":
            old_style = error.repetitions(1)[0]
            codes += [error.text(3), old_style.text(4)]
            reasons += [error.text(7), error.text(8), old_style.text(4, 2)]
    known = next((code for code in ErrorCode if code in codes), None)
    reason = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", "; ".join(dict.fromkeys(filter(None, reasons))))
    return Acknowledgement(
        answer.text(1).strip(), answer.text(2).strip(), known, reason[:MAX_REASON_CHARACTERS]
    )
