"""Decides whether a new file may join its study. Nothing is ever merged or overwritten on a doubt."""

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


class Verdict(NamedTuple):
    objection: ConflictReason | None = None
    replaces: bool = False
    """The study's copy is cut off or lost, and is set aside for this file."""
    newer_copy: bool = False
    """The study's image keeps its row, and takes this file."""
    same_pixels: bool | None = None
    """Of a held file, against the study's copy. None if there is none to compare."""


def judge(
    image: Record,
    study: Record,
    first: Record | None,
    namesakes: Sequence[Record],
    likeness: Callable[[str], PixelFingerprint],
) -> Verdict:
    """`namesakes` are all files with the image's SOP Instance UID, and `first` is this study's."""
    if first is None:
        if may_be_another_person(image, study):
            return Verdict(ConflictReason.OTHER_PATIENT)
        elsewhere = any(other["state"] == ImageState.ACCEPTED for other in namesakes)
        return Verdict(ConflictReason.OTHER_STUDY if elsewhere else None)
    if may_be_another_person(image, study) or _is_another_order(image, first, study):
        objection = (
            ConflictReason.OTHER_PATIENT if ids_conflict(image, study) else ConflictReason.OTHER_DETAILS
        )
        comparable = not (first["refused"] or first.get("lost") or first.get("removed"))
        same = likeness(image["digest"]).matches(likeness(first["digest"])) if comparable else None
        return Verdict(objection, same_pixels=same)
    # A PACS rarely sends the same bytes twice, and these three have no pixels to compare.
    if first["refused"]:
        return Verdict(newer_copy=True)
    if first.get("lost"):
        return Verdict(replaces=True)
    if first.get("removed"):
        return Verdict(ConflictReason.DUPLICATE)
    new, old = likeness(image["digest"]), likeness(first["digest"])
    if new.matches(old):
        # A new description may bring an image into the analysis, but never takes one out.
        better = old.skipped if new.skipped != old.skipped else bool(corrections(first, image))
        return Verdict(ConflictReason.DUPLICATE, newer_copy=better)
    if new.truncated:
        return Verdict(ConflictReason.TRUNCATED)
    if old.truncated:
        return Verdict(replaces=True)
    return Verdict(ConflictReason.OTHER_PIXELS, same_pixels=False)


def _is_another_order(image: Record, first: Record, study: Record) -> bool:
    known = [each["accession"] for each in (first, study) if not is_placeholder(each["accession"])]
    return bool(known) and all(values_conflict(image["accession"], accession) for accession in known)
