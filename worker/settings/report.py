"""The settings of the report's wording."""

from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field


class ReportSettings(BaseModel):
    report_template: Path | None = Field(
        default=None,
        description="A Jinja file with the site's own wording of the report. Give every `serve` the same, "
        "and restart them after a change. Unset, the built-in English one",
    )
    timezone: ZoneInfo | None = Field(
        default=None,
        description="The site's time zone, such as `Europe/Madrid`, for the times in reports and on the "
        "page. Unset, the machine's, and the browser's on the page",
    )
