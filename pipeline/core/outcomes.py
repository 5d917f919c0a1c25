"""What can become of an image, and why."""

from enum import StrEnum


class Outcome(StrEnum):
    PENDING = "pending"
    HELD = "held"
    ANALYSED = "analysed"
    SKIPPED = "skipped"
    FAILED = "failed"


class Reason(StrEnum):
    """Why an image was not analysed. These values are stored and printed, so they never change."""

    NOT_DICOM = "not_dicom"
    NOT_ULTRASOUND = "not_ultrasound"
    OWN_RESULT = "own_result"
    MEASUREMENT_REPORT = "measurement_report"
    OTHER_EXAMINATION = "other_examination"
    COLOUR_FLOW = "colour_flow"
    TRACE = "trace"
    NO_TISSUE = "no_tissue"
    NOT_A_NECK = "not_a_neck"

    TRUNCATED = "truncated"
    CORRUPT = "corrupt"
    UNSUPPORTED_ENCODING = "unsupported_encoding"
    TOO_LARGE = "too_large"
    UNREADABLE = "unreadable"
    CRASHED = "crashed"
    REFUSED = "refused"

    @property
    def outcome(self) -> Outcome:
        """A skipped image holds nothing to grade; a failed one might have."""
        return Outcome.SKIPPED if self in _NOTHING_TO_GRADE else Outcome.FAILED


_NOTHING_TO_GRADE = frozenset(
    {
        Reason.NOT_DICOM,
        Reason.NOT_ULTRASOUND,
        Reason.OWN_RESULT,
        Reason.MEASUREMENT_REPORT,
        Reason.OTHER_EXAMINATION,
        Reason.COLOUR_FLOW,
        Reason.TRACE,
        Reason.NO_TISSUE,
        Reason.NOT_A_NECK,
    }
)
