"""The enumerations that the database stores. Their values are stored and printed, so they never change."""

from enum import StrEnum


class ImageState(StrEnum):
    """Whether a received file is part of its study."""

    ACCEPTED = "accepted"
    HELD = "held"
    SET_ASIDE = "set_aside"
    """Kept, with its reason, but no part of the study."""


class ConflictReason(StrEnum):
    """Why a file is held or set aside."""

    OTHER_PATIENT = "other_patient"
    OTHER_PIXELS = "other_pixels"
    OTHER_DETAILS = "other_details"
    OTHER_STUDY = "other_study"
    OTHER_ORDER = "other_order"

    DUPLICATE = "duplicate"
    TRUNCATED = "truncated"
    DISCARDED = "discarded"
    ROUTED_STUDY = "routed_study"
    REJECTED = "rejected"
    REJECTION_NOTE = "rejection_note"

    @property
    def state(self) -> ImageState:
        return ImageState.HELD if self.startswith("other_") else ImageState.SET_ASIDE

    @property
    def detail(self) -> str:
        return _DETAILS[self]


_DETAILS = {
    ConflictReason.OTHER_PATIENT: "its study UID belongs to another patient",
    ConflictReason.OTHER_PIXELS: "its SOP Instance UID came before with other pixels or another scale",
    ConflictReason.OTHER_DETAILS: (
        "it came before with another patient name, birth date, sex, age or accession"
    ),
    ConflictReason.OTHER_ORDER: "its accession number belongs to another patient's study",
    ConflictReason.OTHER_STUDY: "its SOP Instance UID belongs to another study",
    ConflictReason.DUPLICATE: "the study already has this image",
    ConflictReason.TRUNCATED: "a cut-off copy of an image that the study has",
    ConflictReason.DISCARDED: "an operator kept another image in its place",
    ConflictReason.ROUTED_STUDY: "its study reports to the PACS, so only a router or `enqueue` may add to it",
    ConflictReason.REJECTED: "a rejection note from the PACS has withdrawn it",
    ConflictReason.REJECTION_NOTE: "it is a rejection note, and the images that it lists are set aside",
}


class Alert(StrEnum):
    """What a reader must know about a study's identity. A signature or an operator clears it."""

    IMAGES_REJECTED = "images_rejected"
    PATIENT_CORRECTED = "patient_corrected"
    ACCESSION_CONFLICT = "accession_conflict"
    UID_SHARED = "uid_shared"
    MERGE_CONFLICT = "merge_conflict"
    MERGE_UNDONE = "merge_undone"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize().replace("Uid", "UID")

    @property
    def message(self) -> str:
        return _MESSAGES[self]


_MESSAGES = {
    Alert.IMAGES_REJECTED: "The PACS has rejected images of this study, and they are set aside. "
    "Any earlier signature does not cover this result.",
    Alert.PATIENT_CORRECTED: "The patient or the accession number was corrected. Any review is kept. "
    "Check whose study this is, and sign it again.",
    Alert.ACCESSION_CONFLICT: "Conflict: another patient's study has this accession number. "
    "Check in the PACS whose images these are.",
    Alert.MERGE_CONFLICT: "This study came under an id that was merged into a patient with another birth "
    "date. Check in the RIS whose study this is.",
    Alert.MERGE_UNDONE: "This study was reported while its patient was wrongly merged with another. "
    "Check whose it is and what it is compared with, and sign it again.",
    Alert.UID_SHARED: "Two patients' images came under one study UID, and are now two studies. "
    "Check in the PACS whose images these are.",
}


class Keep(StrEnum):
    """Which side of a conflict an operator keeps."""

    FIRST = "first"
    LAST = "last"
    BOTH = "both"
    """The two sides are one person, whose newest details are right."""


class Role(StrEnum):
    """What a user of the web page may do."""

    VIEWER = "viewer"
    READER = "reader"
    OPERATOR = "operator"


class Priority(StrEnum):
    """The order in which studies are analysed and delivered."""

    URGENT = "urgent"
    ROUTINE = "routine"
    LOW = "low"

    @property
    def rank(self) -> int:
        """The stored number. The lowest goes first."""
        return {Priority.URGENT: 10, Priority.ROUTINE: 50, Priority.LOW: 90}[self]


class DeliveryState(StrEnum):
    """The state of a report in the outbox."""

    WAITING = "waiting"
    DELIVERED = "delivered"
    FAILED = "failed"
    WITHDRAWN = "withdrawn"
    """Not to be sent: it is superseded or recalled, may not go unsigned, or has no destination."""


class ReviewStage(StrEnum):
    """How far readers have got with a study. All but `signed` are preliminary."""

    UNREAD = "unread"
    STARTED = "started"
    REOPENED = "reopened"
    """It was signed, and has had new images or a new revision since."""
    AMENDING = "amending"
    """It was signed, and a reader has changed it since."""
    SIGNED = "signed"


class RecommendationKind(StrEnum):
    """What a report recommends for a nodule, most pressing first."""

    REFERRAL = "referral"
    """To a thyroid surgeon or an endocrinologist, because of a pathology result."""
    BIOPSY = "biopsy"
    UNDETERMINED = "undetermined"
    RESCAN = "rescan"
    NOT_GIVEN = "not_given"
    """The patient is under 18."""
    NONE = "none"


class FollowUpState(StrEnum):
    """Where an entry of the follow-up list stands. The view `follow_ups` works it out."""

    OVERDUE = "overdue"
    DUE = "due"
    AWAITING_BIOPSY = "awaiting_biopsy"
    AWAITING_REFERRAL = "awaiting_referral"
    AWAITING_REPORT = "awaiting_report"
    """A later thyroid study has come, and is not signed yet."""
    UNDETERMINED = "undetermined"
    SCHEDULED = "scheduled"
    CLOSED = "closed"


class ClosedBy(StrEnum):
    """What closed an entry of the follow-up list."""

    LATER_STUDY = "later_study"
    CARRIED_FORWARD = "carried_forward"
    """A later report advises the same biopsy, and its entry has taken this one's place and date."""
    PATHOLOGY = "pathology"
    READER = "reader"
    NOT_NEEDED = "not_needed"
    """The report recommends nothing. The row only records the nodule's priors, and is in no view."""
