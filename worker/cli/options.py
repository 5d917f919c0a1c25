"""What several commands share."""

import getpass
from pathlib import Path
from typing import Annotated

import typer

from worker.common.logs import configure_logging
from worker.settings import Settings, load_settings

Paths = Annotated[
    list[Path],
    typer.Argument(
        exists=True,
        readable=False,
        metavar="PATH...",
        help="DICOM files, pictures or videos; folders, zip files or DICOMDIRs.",
    ),
]
SetAside = Annotated[
    Path | None,
    typer.Option(
        dir_okay=False, metavar="FILE", help="List the files that were set aside here, as JSON lines."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


def start(usual_log_level: str = "warning") -> Settings:
    """Read the settings and set up the log."""
    settings = load_settings()
    level = settings.log_level or usual_log_level
    configure_logging(level)
    return settings.model_copy(update={"log_level": level})


def operator() -> str:
    """Return the name of the user who runs the command, for the audit record."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"
