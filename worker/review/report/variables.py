"""What a report's template is given. The names are a public interface: see docs/reference/report.md."""

import datetime
from dataclasses import dataclass

from pipeline.bundle.manifest import BundleStatus
from pipeline.study.result import Status
from worker.store.report_findings import Findings


@dataclass(frozen=True)
class Signer:
    name: str
    at: datetime.datetime
    """In the site's time zone."""


@dataclass(frozen=True)
class Examination:
    """The order, the patient, and how much of the study was analysed."""

    date: datetime.date | None
    accession: str
    indication: str
    referrer: str
    comparison: str | None
    """The reader's own words, which replace `earlier_dates`."""
    earlier_dates: tuple[datetime.date, ...]
    """Of the patient's earlier thyroid studies, oldest first."""
    sex: str
    age_years: int | None
    status: Status
    complete: bool
    images: int
    images_analysed: int
    images_failed: int
    synthetic: bool
    bundle_id: str | None
    bundle_status: BundleStatus | None


@dataclass(frozen=True)
class ReportVariables:
    study: Examination
    findings: Findings
    preliminary: bool
    signature: Signer | None
    """None in a draft, and in the text that is shown for signing."""
    replaces: Signer | None
    """The signature of the report that this one amends."""
