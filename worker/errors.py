"""The service's branch of the exception tree."""

from pipeline.errors import ThyradError


class SettingsError(ThyradError):
    """An environment variable holds a value that cannot be used."""


class SchemaError(ThyradError):
    """The database is not at the schema that this release needs."""


class OutageError(ThyradError):
    """Something that the service stands on is away. Waiting may help, and no image is to blame."""


class DatabaseError(OutageError):
    pass


class BrokerError(OutageError):
    pass


class SpoolError(OutageError):
    pass


class ProcessDiedError(ThyradError):
    """A child process crashed or hung."""


class ResolveError(ThyradError):
    """There is no held study to resolve."""
