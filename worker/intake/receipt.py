"""What a sender is told of its files."""

from dataclasses import dataclass, field

from pipeline.core.outcomes import Outcome
from worker.intake.spooled_file import RejectedFile, SpooledFile
from worker.store.patients import Record
from worker.store.states import ConflictReason, ImageState


@dataclass
class Receipt:
    study_ids: dict[int, None] = field(default_factory=dict)
    """In order of arrival."""
    queued: int = 0
    known: int = 0
    held: int = 0
    frames: int = 0
    """In the images that were queued."""
    routed: set[int] = field(default_factory=set)
    """Studies that report to a PACS, which a sender whose results go nowhere must leave as they are."""
    rejected: list[RejectedFile] = field(default_factory=list)
    repeats: list[SpooledFile] = field(default_factory=list)
    """Files that thyrad already had, byte for byte."""

    def add(self, other: "Receipt") -> None:
        self.study_ids |= other.study_ids
        self.queued += other.queued
        self.known += other.known
        self.held += other.held
        self.frames += other.frames
        self.routed |= other.routed
        self.rejected += other.rejected
        self.repeats += other.repeats


def stray_of(arrival: SpooledFile, image: Record) -> RejectedFile | None:
    """A file that was refused or set aside, or that its study lists under another name."""
    header = arrival.header
    if refusal := arrival.refusal:
        return RejectedFile(
            arrival.file, Outcome.FAILED, refusal.reason, refusal.detail, header.study_uid, header.sop_uid
        )
    aside = image["state"] == ImageState.SET_ASIDE and image["objection"] != ConflictReason.REJECTED
    if not aside and image["file"] == arrival.file:
        return None
    objection = ConflictReason(image["objection"]) if aside else ConflictReason.DUPLICATE
    outcome = (
        Outcome.FAILED
        if objection in {ConflictReason.TRUNCATED, ConflictReason.ROUTED_STUDY}
        else Outcome.SKIPPED
    )
    return RejectedFile(arrival.file, outcome, objection, objection.detail, header.study_uid, header.sop_uid)
