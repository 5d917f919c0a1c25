from datetime import date

import pytest

from pipeline.core.outcomes import Reason
from worker.intake.conflicts import ConflictDecision, check_conflict
from worker.intake.fingerprint import PixelFingerprint
from worker.store.patients import DETAILS
from worker.store.states import ConflictReason, ImageState

STUDY = dict.fromkeys(DETAILS, "") | {
    "patient_id": "P1",
    "patient_name": "Doe^Jane",
    "birth_date": date(1970, 1, 1),
    "age_years": 50,
    "accession": "A1",
}
FINGERPRINTS = {
    "same": PixelFingerprint("1"),
    "other": PixelFingerprint("2"),
    "truncated": PixelFingerprint(None, refusal=Reason.TRUNCATED),
    "skipped": PixelFingerprint("1", refusal=Reason.OTHER_EXAMINATION),
}
NOT_TO_BE_DECODED = "absent"


def image(digest="same", **changes):
    return STUDY | {"digest": digest, "state": ImageState.ACCEPTED, "refused": False} | changes


@pytest.mark.parametrize(
    ("changes", "elsewhere", "reason"),
    [
        ({}, [], None),
        ({"patient_name": "DOE^JANE", "accession": "A2"}, [], None),
        ({"patient_id": "P2"}, [], ConflictReason.OTHER_PATIENT),
        ({"birth_date": date(1971, 1, 1)}, [], ConflictReason.OTHER_PATIENT),
        ({}, [image()], ConflictReason.OTHER_STUDY),
        ({}, [image(state=ImageState.SET_ASIDE)], None),
    ],
)
def test_a_uid_that_is_new_to_its_study(changes, elsewhere, reason):
    new = image(NOT_TO_BE_DECODED, **changes)
    assert check_conflict(new, STUDY, None, elsewhere, FINGERPRINTS.__getitem__) == ConflictDecision(reason)


RESENDS = {
    "the same pixels": (image(), image(), ConflictDecision(ConflictReason.DUPLICATE)),
    "other pixels": (
        image(),
        image("other"),
        ConflictDecision(ConflictReason.OTHER_PIXELS, same_pixels=False),
    ),
    "a truncated resend": (image(), image("truncated"), ConflictDecision(ConflictReason.TRUNCATED)),
    "whole after truncated": (image("truncated"), image(), ConflictDecision(replaces=True)),
    "a detail filled in": (
        image(),
        image(sex="F"),
        ConflictDecision(ConflictReason.DUPLICATE, newer_copy=True),
    ),
    "no longer skipped": (
        image("skipped"),
        image(),
        ConflictDecision(ConflictReason.DUPLICATE, newer_copy=True),
    ),
    "newly skipped": (
        image(),
        image("skipped", description="Knee"),
        ConflictDecision(ConflictReason.DUPLICATE),
    ),
    "after a refusal": (image(NOT_TO_BE_DECODED, refused=True), image(), ConflictDecision(newer_copy=True)),
    "after a loss": (image(NOT_TO_BE_DECODED, lost=True), image(), ConflictDecision(replaces=True)),
    "after retention": (
        image(NOT_TO_BE_DECODED, removed=True),
        image(),
        ConflictDecision(ConflictReason.DUPLICATE),
    ),
    "another id": (
        image(),
        image(patient_id="P2"),
        ConflictDecision(ConflictReason.OTHER_PATIENT, same_pixels=True),
    ),
    "another order": (
        image(),
        image("other", accession="A2"),
        ConflictDecision(ConflictReason.OTHER_DETAILS, same_pixels=False),
    ),
    "another id after retention": (
        image(NOT_TO_BE_DECODED, removed=True),
        image(patient_id="P2"),
        ConflictDecision(ConflictReason.OTHER_PATIENT),
    ),
}


@pytest.mark.parametrize(("stored", "new", "decision"), RESENDS.values(), ids=RESENDS)
def test_a_uid_that_its_study_already_has(stored, new, decision):
    assert check_conflict(new, STUDY, stored, [stored], FINGERPRINTS.__getitem__) == decision
