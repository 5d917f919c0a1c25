"""The file name that identifies a study with no patient details, such as a PNG."""

from pathlib import PureWindowsPath

from sqlalchemy import case, select

from worker.store.tables import images, studies

_OWN = images.alias()
_FIRST_FILE = select(_OWN.c.file).where(_OWN.c.study_id == studies.c.id).order_by(_OWN.c.id).limit(1)
_ANONYMOUS = (studies.c.patient_name == "") & (studies.c.patient_id == "")

FILE_NAME = case((_ANONYMOUS, _FIRST_FILE.correlate(studies).scalar_subquery())).label("file_name")
"""A column to select with `studies`. It is null if the study names a patient."""


def base_name(file: str | None) -> str:
    """Return a file's name without its folders, or nothing for a router's image, which has its sender's."""
    path = PureWindowsPath(file or "")  # It takes either separator.
    return path.name if path.suffix else ""
