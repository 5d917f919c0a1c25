"""The service's branch of the exception tree."""

from pipeline.core.errors import ThyradError


class SettingsError(ThyradError):
    """An environment variable holds a value that cannot be used."""


class SchemaError(ThyradError):
    """The database is not at the schema that this release needs."""


class OutageError(ThyradError):
    """The database, broker or spool is unavailable. Waiting may help, and no image is to blame."""


class DatabaseError(OutageError):
    pass


class BrokerError(OutageError):
    pass


class SpoolError(OutageError):
    pass


class ProcessDiedError(ThyradError):
    """A child process crashed or hung."""


class ListenError(ThyradError):
    """A port cannot be listened on."""


class ResolveError(ThyradError):
    """There is no held study to resolve."""


class MergeError(ThyradError):
    """Patients cannot be merged, updated or separated as asked. The message holds no patient data."""


class ReviewError(ThyradError):
    """A reader's action cannot be recorded. The message is for the reader."""


class StaleReviewError(ReviewError):
    """The study has changed since it was shown."""


class UnknownStudyError(ReviewError):
    """There is no study with that UID."""


class SigningError(ReviewError):
    """The revision is not one that can be signed."""


class ReportTemplateError(ThyradError):
    """A report's template cannot be used. The message may quote the data that it was given."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class DeliveryError(ThyradError):
    """An object could not be made, or its destination did not take it. The message holds no patient data."""

    refusal: str | None = None
    """The RIS's own words, if it answered with a refusal. They may name a patient."""


class UndeliverableError(DeliveryError):
    """A delivery failed in a way that waiting is unlikely to fix."""


class UnreachableError(DeliveryError):
    """The destination cannot be reached, so no object can be sent for now."""


class FetchError(ThyradError):
    """The PACS did not list or send a patient's earlier studies. The message holds no patient data."""


class SourceUnreachableError(FetchError):
    """The PACS cannot be used for now, so no request is to blame."""


class FilterError(ThyradError):
    """A search names a date, a grade or a page that cannot be understood."""


class RoleError(ThyradError):
    """The read-only role cannot be made as it was asked for."""


class LoginError(ThyradError):
    """A login was refused. The message is for the user, and quotes nothing that was sent."""
