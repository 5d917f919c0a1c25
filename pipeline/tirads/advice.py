"""What a system recommends for a nodule."""

from enum import StrEnum


class Advice(StrEnum):
    FNA = "fna"
    FOLLOW_UP = "follow_up"
    NONE = "none"
    UNDETERMINED = "undetermined"

    @property
    def label(self) -> str:
        return _LABELS[self]


_LABELS = {
    Advice.FNA: "fine-needle aspiration",
    Advice.FOLLOW_UP: "follow-up",
    Advice.NONE: "no biopsy or follow-up",
    Advice.UNDETERMINED: "undetermined",
}
