"""The root of the project's exception tree."""

from pipeline.core.outcomes import Reason


class ThyradError(Exception):
    """A failure whose message tells the user the cause, and the remedy where there is one."""


class RefusalError(ThyradError):
    """One image cannot or must not be analysed. The detail is logged, so it holds no patient data."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


class BundleError(ThyradError):
    """A bundle is missing, damaged or of an unknown format, or does not reproduce its golden findings."""


class BackendError(ThyradError):
    """A backend is absent, or could not compile or run a graph."""
