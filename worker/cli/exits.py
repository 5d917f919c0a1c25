"""The exit codes. Typer gives 2 for a wrong command line, and 130 for Ctrl-C."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    ERROR = 1
    """The command could not do its job."""
    ATTENTION = 3
    """It did its job, but a file failed or a study is held."""
    NOTHING = 4
    """It found no study."""
