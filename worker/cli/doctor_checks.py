"""The checks of `thyrad doctor`. They change nothing, but for a probe in the spool and the TensorRT cache."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from pathlib import Path

from alembic.runtime.migration import MigrationContext
from sqlalchemy import false, func, select, update

from pipeline.annotations.vocabulary import load_vocabulary
from pipeline.backends.backend import BackendChoice
from pipeline.backends.select import has_driver, why_unavailable
from pipeline.core.errors import ThyradError
from worker.common.errors import DeliveryError, FetchError
from worker.common.processes import IsolatedProcess
from worker.delivery.transport import probe
from worker.jobs.broker import Broker
from worker.jobs.worker_setup import try_model
from worker.review.report.samples import check_template
from worker.review.report.template import BUILT_IN
from worker.server.access import check_access
from worker.server.priors.fetcher import source_for
from worker.server.server import Server
from worker.settings import PREFIX, Settings, load_settings
from worker.store.database import Database
from worker.store.prior_requests import read_backlog
from worker.store.schema import SCHEMA, open_database
from worker.store.site_spool import is_new_site, open_site_spool
from worker.store.spool import MissingSpoolError, open_spool
from worker.store.tables import jobs, workers
from worker.store.worker_registry import alive

LOW_SPOOL = 4
"""In multiples of THYRAD_MIN_FREE_MB, as in the alert."""
GPU_REMEDY = "Give the process a GPU and its driver (docs/reference/backends.md), or set THYRAD_BACKEND=cpu."


class CheckStatus(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True)
class CheckResult:
    verdict: CheckStatus
    detail: str
    remedy: str | None = None


def run_checks() -> Iterator[tuple[str, CheckResult]]:
    """Yield each check's name and result as it finishes. Only bad settings stop the other checks."""
    yield "settings", (result := _run_check(_check_settings, "See docs/reference/settings.md."))
    if result.verdict is CheckStatus.FAILED:
        return
    with IsolatedProcess() as isolated:
        yield from _Doctor(load_settings(), isolated).run()


def _run_check(check: Callable[[], CheckResult], usual_remedy: str) -> CheckResult:
    """Run a check, and turn an error into a failed result.

    thyrad's errors give the cause and then, where they know one, the remedy.
    """
    try:
        return check()
    except ThyradError as error:
        cause, stop, remedy = " ".join(str(error).split()).partition(". ")
        if remedy.startswith(PREFIX):  # A second bad setting.
            return CheckResult(CheckStatus.FAILED, f"{cause}. {remedy}", usual_remedy)
        return CheckResult(CheckStatus.FAILED, cause + stop.strip(), remedy or usual_remedy)


def _check_settings() -> CheckResult:
    load_settings()
    known = [f"{PREFIX}{name.upper()}" for name in Settings.model_fields]
    given = sorted(
        name.upper() for name, value in os.environ.items() if name.upper().startswith(PREFIX) and value
    )
    if unknown := [name for name in given if name not in known]:
        meant = [match for name in unknown for match in get_close_matches(name, known, 1, 0.8)]
        remedy = (
            f"Did you mean {', '.join(meant)}?" if meant else "See docs/reference/settings.md for the names."
        )
        return CheckResult(
            CheckStatus.WARNING, f"Not a setting, and so ignored: {', '.join(unknown)}.", remedy
        )
    return CheckResult(CheckStatus.OK, f"{len(given)} set")


class _Doctor:
    def __init__(self, settings: Settings, isolated: IsolatedProcess) -> None:
        self._settings = settings
        self._isolated = isolated
        self._passed: set[str] = set()
        self._has_tables = False

    def run(self) -> Iterator[tuple[str, CheckResult]]:
        checks = {
            "database": (self._database, "Check THYRAD_DATABASE_URL."),
            "schema": (self._schema, "Run `thyrad db upgrade`."),
            "broker": (self._broker, "Check THYRAD_BROKER_URL."),
            "spool": (self._spool, "Check THYRAD_HOME, or THYRAD_SPOOL_URL and its keys."),
            "gpu": (self._gpu, GPU_REMEDY),
            "vocabulary": (self._vocabulary, "See docs/reference/screen-reading.md."),
            "bundle": (self._bundle, "Copy the bundle again, and check THYRAD_BUNDLE and THYRAD_BACKEND."),
            "workers": (self._workers, "Check THYRAD_DATABASE_URL."),
            "intake": (self._intake, "See docs/how-to/connect-a-pacs.md."),
            "report": (self._report, "See docs/how-to/change-the-report.md."),
            "destination": (self._destination, "See docs/how-to/connect-a-pacs.md."),
            "priors": (self._priors, "See docs/how-to/fetch-priors.md."),
            "ris": (self._ris, "See docs/how-to/connect-a-ris.md."),
        }
        for name, (check, usual_remedy) in checks.items():
            result = _run_check(check, usual_remedy)
            if result.verdict in {CheckStatus.OK, CheckStatus.WARNING}:
                self._passed.add(name)
            yield name, result

    def _database(self) -> CheckResult:
        with Database(self._settings) as database:
            if database.file and not _exists(database.file):
                return _not_yet_made(database.file)
            with database.reading() as connection:
                release = ".".join(map(str, connection.dialect.server_version_info or ()))
                database.require_room(connection)
        detail = f"{'SQLite' if database.file else 'PostgreSQL'} {release} at {database}"
        url = self._settings.database_url
        if (
            url
            and url.get_secret_value().startswith("postgresql+")
            and "KUBERNETES_SERVICE_HOST" in os.environ
        ):
            return CheckResult(
                CheckStatus.WARNING,
                f"{detail}, by a URL that KEDA cannot read",
                "Begin it with postgresql://.",
            )
        return CheckResult(CheckStatus.OK, detail)

    def _schema(self) -> CheckResult:
        if "database" not in self._passed:
            return CheckResult(CheckStatus.SKIPPED, "needs the database")
        with Database(self._settings) as database, database.reading() as connection:
            found = MigrationContext.configure(connection).get_current_revision()
        if database.file and (found or "") < SCHEMA:
            return CheckResult(
                CheckStatus.OK, f"{found or 'none'}, which the next command upgrades to {SCHEMA}"
            )
        with open_database(self._settings) as database, database.writing() as connection:
            # A standby, or a role that only reads, refuses even this.
            connection.execute(update(workers).where(false()).values(processes=0))
        self._has_tables = True
        return CheckResult(CheckStatus.OK, SCHEMA)

    def _broker(self) -> CheckResult:
        if not self._settings.broker_url:
            return CheckResult(CheckStatus.SKIPPED, "none: workers watch the database")
        (broker := Broker(self._settings)).check()
        return CheckResult(CheckStatus.OK, str(broker))

    def _spool(self) -> CheckResult:
        settings, files = self._settings, self._settings.spool / "sha256"
        with Database(settings) as database:
            spool = open_site_spool(settings, database) if self._has_tables else open_spool(settings)
            may_be_new = not self._has_tables or is_new_site(database)
            if may_be_new and not settings.spool_url and not _exists(files):
                return _not_yet_made(files)
            try:
                spool.check()
            except MissingSpoolError:
                if may_be_new and settings.spool_url:
                    return CheckResult(
                        CheckStatus.SKIPPED, f"{spool} is made when `thyrad serve` first starts"
                    )
                raise
        spool.require_room(settings.min_free_mb)
        detail = f"{spool}, with {(free := spool.free_megabytes()):,} MB free on this machine"
        if free < LOW_SPOOL * settings.min_free_mb:
            return CheckResult(
                CheckStatus.WARNING,
                detail,
                "Make room, or set retention (docs/how-to/retention-and-erasure.md).",
            )
        return CheckResult(CheckStatus.OK, detail)

    def _gpu(self) -> CheckResult:
        """Check the GPU in a child process, since a broken driver can crash."""
        choice = self._settings.backend
        if choice is BackendChoice.CPU:
            return CheckResult(CheckStatus.SKIPPED, "THYRAD_BACKEND is cpu")
        if choice is BackendChoice.AUTO and not has_driver():
            return CheckResult(CheckStatus.SKIPPED, "no NVIDIA driver, so the CPU does the work")
        wanted = BackendChoice.CUDA if choice is BackendChoice.AUTO else choice
        if not (reason := self._isolated.call(why_unavailable, wanted)):
            return CheckResult(CheckStatus.OK, "PyTorch sees a GPU")
        if choice is not BackendChoice.AUTO:
            return CheckResult(
                CheckStatus.FAILED, f"The {choice} backend is not available: {reason}.", GPU_REMEDY
            )
        return CheckResult(
            CheckStatus.WARNING, f"The GPU goes unused: {reason}.", "See docs/reference/backends.md."
        )

    def _vocabulary(self) -> CheckResult:
        settings = self._settings
        if not settings.read_screen:
            return CheckResult(CheckStatus.SKIPPED, "THYRAD_READ_SCREEN is off")
        words = len(load_vocabulary(settings.vocabulary).meanings)
        source = f"with those of {settings.vocabulary}" if settings.vocabulary else "all built in"
        return CheckResult(CheckStatus.OK, f"{words} words, {source}")

    def _bundle(self) -> CheckResult:
        """Check the bundle, without a GPU or a vocabulary that has failed: a fault is reported once."""
        settings = self._settings
        if "vocabulary" not in self._passed:
            settings = settings.model_copy(update={"vocabulary": None})
        if "gpu" not in self._passed:
            settings = settings.model_copy(update={"backend": BackendChoice.CPU})
        model = self._isolated.call(try_model, settings)
        detail = f"{model.bundle_id} ({model.manifest.status}) gives its golden findings on {model.backend}"
        return CheckResult(CheckStatus.OK, detail)

    def _workers(self) -> CheckResult:
        if not self._has_tables:
            return CheckResult(CheckStatus.SKIPPED, "needs the schema")
        with Database(self._settings) as database, database.reading() as connection:
            worker_count = connection.scalar(select(func.count()).where(alive(self._settings.lease_seconds)))
            waiting = connection.scalar(select(func.count()).select_from(jobs))
        detail = f"{worker_count} alive; images in the queue: {waiting:,}"
        if waiting and not worker_count:
            return CheckResult(CheckStatus.WARNING, detail, "Start `thyrad worker`.")
        return CheckResult(CheckStatus.OK, detail)

    def _intake(self) -> CheckResult:
        settings = self._settings
        check_access(settings)
        server = Server.configure(settings)
        detail = (
            f"{settings.ae_title} on {settings.host}, ports {settings.dicom_port} and {settings.http_port}"
        )
        if settings.hl7_senders:
            detail += f", and {settings.hl7_port} for ADT"
        networks = [network for _, network in (*settings.callers, *settings.adt_senders) if network]
        if settings.host.is_loopback and not all(network.is_loopback for network in networks):
            remedy = "Set THYRAD_HOST: see docs/how-to/connect-a-pacs.md."
            return CheckResult(CheckStatus.WARNING, f"{detail}, which other machines cannot reach", remedy)
        if not (server.dicom_tls or settings.host.is_loopback):
            remedy = "Set THYRAD_TLS_CERTIFICATE and THYRAD_TLS_KEY, unless a proxy encrypts."
            return CheckResult(CheckStatus.WARNING, f"{detail}, without TLS", remedy)
        return CheckResult(CheckStatus.OK, detail)

    def _report(self) -> CheckResult:
        template, zone = self._settings.report_template, self._settings.timezone
        check_template(template or BUILT_IN)
        return CheckResult(
            CheckStatus.OK, f"{template or 'the built-in template'}; times in {zone or time.strftime('%Z')}"
        )

    def _destination(self) -> CheckResult:
        if (address := self._settings.destination_address) is None:
            return CheckResult(CheckStatus.SKIPPED, "none: results stay in the database")
        try:
            probe(address, self._settings)
        except DeliveryError as error:
            dicom = f"that the PACS takes reports and secondary captures from {self._settings.ae_title}"
            what = dicom if address.title else "its password or THYRAD_DESTINATION_TOKEN"
            return CheckResult(
                CheckStatus.FAILED, f"{address}: {error}.", f"Check THYRAD_DESTINATION, and {what}."
            )
        return CheckResult(CheckStatus.OK, f"{address} would take a report")

    def _priors(self) -> CheckResult:
        settings, remedy = self._settings, "See docs/how-to/fetch-priors.md."
        if (source := source_for(settings)) is None:
            return CheckResult(CheckStatus.SKIPPED, "none: no earlier study is fetched")
        try:
            source.find({"PatientID": "THYRAD-DOCTOR"})
        except FetchError as error:
            return CheckResult(CheckStatus.FAILED, f"{settings.priors_address}: {error}.", remedy)
        detail = f"{settings.priors_address} answers queries"
        if self._has_tables:  # A query cannot show whether a retrieval would work.
            with Database(settings) as database, database.reading() as connection:
                if causes := read_backlog(connection).causes:
                    return CheckResult(CheckStatus.WARNING, f"{detail}, but {'; '.join(causes)}.", remedy)
        return CheckResult(CheckStatus.OK, detail)

    def _ris(self) -> CheckResult:
        if (address := self._settings.ris_address) is None:
            return CheckResult(CheckStatus.SKIPPED, "none: no HL7 reports are sent")
        try:
            probe(address, self._settings)
        except DeliveryError as error:
            remedy = "Check THYRAD_HL7_DESTINATION, its certificates, and that the RIS listens there."
            return CheckResult(CheckStatus.FAILED, f"{address}: {error}.", remedy)
        return CheckResult(CheckStatus.OK, f"{address} accepts connections; no message was sent")


def _not_yet_made(path: Path) -> CheckResult:
    nearest = next(folder for folder in path.absolute().parents if _exists(folder))
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return CheckResult(CheckStatus.SKIPPED, f"{path} is made when it is first needed")
    remedy = "Set THYRAD_HOME to a folder that this user can write to."
    return CheckResult(
        CheckStatus.FAILED, f"{path} cannot be made: {nearest} is not a writable folder.", remedy
    )


def _exists(path: Path) -> bool:
    """Like `Path.exists`, which raises inside a folder that this user may not enter."""
    return os.access(path, os.F_OK)
