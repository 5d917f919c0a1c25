"""HL7's error codes (table 0357), and the exception that carries one."""

from enum import StrEnum

from pipeline.core.errors import ThyradError


class ErrorCode(StrEnum):
    SEGMENT_SEQUENCE_ERROR = "100"
    REQUIRED_FIELD_MISSING = "101"
    DATA_TYPE_ERROR = "102"
    TABLE_VALUE_NOT_FOUND = "103"
    UNSUPPORTED_MESSAGE_TYPE = "200"
    UNSUPPORTED_EVENT_CODE = "201"
    UNSUPPORTED_PROCESSING_ID = "202"
    UNSUPPORTED_VERSION_ID = "203"
    UNKNOWN_KEY_IDENTIFIER = "204"
    DUPLICATE_KEY_IDENTIFIER = "205"
    APPLICATION_RECORD_LOCKED = "206"
    APPLICATION_INTERNAL_ERROR = "207"

    @property
    def meaning(self) -> str:
        return self.name.replace("_", " ").lower()


class MessageError(ThyradError):
    """An HL7 message cannot be used. The error's text quotes nothing that was sent."""

    def __init__(self, problem: str, code: ErrorCode = ErrorCode.SEGMENT_SEQUENCE_ERROR) -> None:
        super().__init__(problem)
        self.code = code
