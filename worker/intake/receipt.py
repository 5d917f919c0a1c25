"""The summary of an intake, for its sender."""

from dataclasses import dataclass, field

from pipeline.core.outcomes import Outcome
from worker.intake.spooled_file import RejectedFile, SpooledFile
from worker.store.patients import Record
from worker.store.states import ConflictReason, ImageState


@dataclass
class Receipt:
    """How many files were queued, already known or held, and which were rejected."""

    study_ids: dict[int, None] = field(default_factory=dict)
    """An ordered set, in order of arrival."""
    queued: int = 0
    known: int = 0
    held: int = 0
    frames: int = 0
    """The number of frames in the queued images."""
    routed: set[int] = field(default_factory=set)
    """Studies that report to a PACS. A sender whose results are not delivered must not change them."""
    rejected: list[RejectedFile] = field(default_factory=list)
    repeats: list[SpooledFile] = field(default_factory=list)
    """Files that thyrad already had, byte for byte."""

    def add(self, other: "Receipt") -> None:
        """Add another receipt's files to this one."""
        self.study_ids |= other.study_ids
        self.queued += other.queued
        self.known += other.known
        self.held += other.held
        self.frames += other.frames
        self.routed |= other.routed
        self.rejected += other.rejected
        self.repeats += other.repeats


def rejection_of(spooled: SpooledFile, image: Record) -> RejectedFile | None:
    """Describe a file that was refused, set aside, or is listed under another name. None for any other."""
    header = spooled.header
    if refusal := spooled.refusal:
        return RejectedFile(
            spooled.file, Outcome.FAILED, refusal.reason, refusal.detail, header.study_uid, header.sop_uid
        )
    set_aside = image["state"] == ImageState.SET_ASIDE and image["objection"] != ConflictReason.REJECTED
    if not set_aside and image["file"] == spooled.file:
        return None
    reason = ConflictReason(image["objection"]) if set_aside else ConflictReason.DUPLICATE
    failed = reason in {ConflictReason.TRUNCATED, ConflictReason.ROUTED_STUDY}
    outcome = Outcome.FAILED if failed else Outcome.SKIPPED
    return RejectedFile(spooled.file, outcome, reason, reason.detail, header.study_uid, header.sop_uid)
