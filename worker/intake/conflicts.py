"""The rules that decide whether a new file may join its study.

When a file conflicts with a stored one, both are kept, and an operator chooses.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from worker.intake.fingerprint import PixelFingerprint
from worker.store.patients import (
    Record,
    corrections,
    ids_conflict,
    is_placeholder,
    may_be_another_person,
    values_conflict,
)
from worker.store.states import ConflictReason, ImageState


class ConflictDecision(NamedTuple):
    """What to do with a new file. The defaults mean that it is accepted."""

    reason: ConflictReason | None = None
    """Why the file is held or set aside."""
    replaces: bool = False
    """The stored file is truncated or lost. It is set aside, and the new file is accepted."""
    newer_copy: bool = False
    """The stored image keeps its row, and takes the new file."""
    same_pixels: bool | None = None
    """Whether a held file has the stored file's pixels. None if they cannot be compared."""


def check_conflict(
    image: Record,
    study: Record,
    stored: Record | None,
    same_uid_images: Sequence[Record],
    fingerprint: Callable[[str], PixelFingerprint],
) -> ConflictDecision:
    """Decide whether an image is accepted, held for an operator or set aside.

    `same_uid_images` are the images of all studies with its SOP Instance UID, and `stored` is the accepted
    one in this study. `fingerprint` takes a file's digest, and is called only if the pixels matter.
    """
    if stored is None:
        if may_be_another_person(image, study):
            return ConflictDecision(ConflictReason.OTHER_PATIENT)
        if any(other["state"] == ImageState.ACCEPTED for other in same_uid_images):
            return ConflictDecision(ConflictReason.OTHER_STUDY)
        return ConflictDecision()
    if may_be_another_person(image, study) or _is_another_order(image, stored, study):
        reason = ConflictReason.OTHER_PATIENT if ids_conflict(image, study) else ConflictReason.OTHER_DETAILS
        if stored["refused"] or stored.get("lost") or stored.get("removed"):
            return ConflictDecision(reason)
        same_pixels = fingerprint(image["digest"]).matches(fingerprint(stored["digest"]))
        return ConflictDecision(reason, same_pixels=same_pixels)
    return _check_resend(image, stored, fingerprint)


def _check_resend(
    image: Record, stored: Record, fingerprint: Callable[[str], PixelFingerprint]
) -> ConflictDecision:
    """Decide on a second file with the same SOP Instance UID, patient and order."""
    # A PACS rarely sends the same bytes twice, so pixels are compared. In these three cases there are none.
    if stored["refused"]:
        return ConflictDecision(newer_copy=True)
    if stored.get("lost"):
        return ConflictDecision(replaces=True)
    if stored.get("removed"):
        return ConflictDecision(ConflictReason.DUPLICATE)
    new, old = fingerprint(image["digest"]), fingerprint(stored["digest"])
    if new.matches(old):
        # A new description may bring an image into the analysis, but never takes one out.
        better = old.skipped if new.skipped != old.skipped else bool(corrections(stored, image))
        return ConflictDecision(ConflictReason.DUPLICATE, newer_copy=better)
    if new.truncated:
        return ConflictDecision(ConflictReason.TRUNCATED)
    if old.truncated:
        return ConflictDecision(replaces=True)
    return ConflictDecision(ConflictReason.OTHER_PIXELS, same_pixels=False)


def _is_another_order(image: Record, stored: Record, study: Record) -> bool:
    known = [row["accession"] for row in (stored, study) if not is_placeholder(row["accession"])]
    return bool(known) and all(values_conflict(image["accession"], accession) for accession in known)
