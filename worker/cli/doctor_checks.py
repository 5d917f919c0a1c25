"""The checks of `thyrad doctor`. They change nothing, but for a probe in the spool and the engine cache."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from pathlib import Path

from alembic.runtime.migration import MigrationContext
from sqlalchemy import false, func, select, update

from pipeline.backends.backend import BackendChoice
from pipeline.backends.select import has_driver, why_unavailable
from pipeline.core.errors import ThyradError
from worker.common.errors import DeliveryError
from worker.common.processes import IsolatedProcess
from worker.jobs.worker_setup import try_model
from worker.settings.settings import PREFIX, Settings, load_settings
from worker.store.database import Database
from worker.store.schema import SCHEMA, open_database
from worker.store.site_spool import is_new_site, open_site_spool
from worker.store.spool import MissingSpoolError, open_spool
from worker.store.tables import jobs, workers
from worker.store.worker_registry import alive

LOW_SPOOL = 4
"""In multiples of THYRAD_MIN_FREE_MB, as in the alert."""
GPU_REMEDY = "Give the process a GPU and its driver (docs/reference/backends.md), or set THYRAD_BACKEND=cpu."


class Verdict(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    detail: str
    remedy: str | None = None


def examine() -> Iterator[tuple[str, Finding]]:
    """Each check's name and finding, as it is made. Only bad settings stop the rest."""
    yield "settings", (finding := _caught(_check_settings, "See docs/reference/settings.md."))
    if finding.verdict is Verdict.FAILED:
        return
    with IsolatedProcess() as sidecar:
        yield from _Doctor(load_settings(), sidecar).rounds()


def _caught(check: Callable[[], Finding], usual_remedy: str) -> Finding:
    """thyrad's errors give the cause and then, where they know one, the remedy."""
    try:
        return check()
    except ThyradError as error:
        cause, stop, remedy = " ".join(str(error).split()).partition(". ")
        if remedy.startswith(PREFIX):  # A second bad setting.
            return Finding(Verdict.FAILED, f"{cause}. {remedy}", usual_remedy)
        return Finding(Verdict.FAILED, cause + stop.strip(), remedy or usual_remedy)


def _check_settings() -> Finding:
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
        return Finding(Verdict.WARNING, f"Not a setting, and so ignored: {', '.join(unknown)}.", remedy)
    return Finding(Verdict.OK, f"{len(given)} set")


class _Doctor:
    def __init__(self, settings: Settings, sidecar: IsolatedProcess) -> None:
        self._settings = settings
        self._sidecar = sidecar
        self._passed: set[str] = set()
        self._has_tables = False

    def rounds(self) -> Iterator[tuple[str, Finding]]:
        checks = {
            "database": (self._database, "Check THYRAD_DATABASE_URL."),
            "schema": (self._schema, "Run `thyrad db upgrade`."),
            "broker": (self._broker, "Check THYRAD_BROKER_URL."),
            "spool": (self._spool, "Check THYRAD_HOME, or THYRAD_SPOOL_URL and its keys."),
            "gpu": (self._gpu, GPU_REMEDY),
            "bundle": (self._bundle, "Copy the bundle again, and check THYRAD_BUNDLE and THYRAD_BACKEND."),
            "workers": (self._workers, "Check THYRAD_DATABASE_URL."),
            "intake": (self._intake, "See docs/how-to/connect-a-pacs.md."),
            "destination": (self._destination, "See docs/how-to/connect-a-pacs.md."),
        }
        for name, (check, usual_remedy) in checks.items():
            finding = _caught(check, usual_remedy)
            if finding.verdict in {Verdict.OK, Verdict.WARNING}:
                self._passed.add(name)
            yield name, finding

    def _database(self) -> Finding:
        with Database(self._settings) as database:
            if database.file and not _is_there(database.file):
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
            return Finding(
                Verdict.WARNING, f"{detail}, by a URL that KEDA cannot read", "Begin it with postgresql://."
            )
        return Finding(Verdict.OK, detail)

    def _schema(self) -> Finding:
        if "database" not in self._passed:
            return Finding(Verdict.SKIPPED, "needs the database")
        with Database(self._settings) as database, database.reading() as connection:
            found = MigrationContext.configure(connection).get_current_revision()
        if database.file and (found or "") < SCHEMA:
            return Finding(Verdict.OK, f"{found or 'none'}, which the next command upgrades to {SCHEMA}")
        with open_database(self._settings) as database, database.writing() as connection:
            # A standby, or a role that only reads, refuses even this.
            connection.execute(update(workers).where(false()).values(processes=0))
        self._has_tables = True
        return Finding(Verdict.OK, SCHEMA)

    def _broker(self) -> Finding:
        if not self._settings.broker_url:
            return Finding(Verdict.SKIPPED, "none: workers watch the database")
        from worker.jobs.broker import Broker

        (broker := Broker(self._settings)).check()
        return Finding(Verdict.OK, str(broker))

    def _spool(self) -> Finding:
        settings, files = self._settings, self._settings.spool / "sha256"
        with Database(settings) as database:
            spool = open_site_spool(settings, database) if self._has_tables else open_spool(settings)
            may_be_new = not self._has_tables or is_new_site(database)
            if may_be_new and not settings.spool_url and not _is_there(files):
                return _not_yet_made(files)
            try:
                spool.check()
            except MissingSpoolError:
                if may_be_new and settings.spool_url:
                    return Finding(Verdict.SKIPPED, f"{spool} is made when `thyrad serve` first starts")
                raise
        spool.require_room(settings.min_free_mb)
        detail = f"{spool}, with {(free := spool.free_megabytes()):,} MB free on this machine"
        if free < LOW_SPOOL * settings.min_free_mb:
            return Finding(
                Verdict.WARNING, detail, "Make room, or set retention (docs/how-to/retention-and-erasure.md)."
            )
        return Finding(Verdict.OK, detail)

    def _gpu(self) -> Finding:
        """In the sidecar, as a broken driver can crash."""
        choice = self._settings.backend
        if choice is BackendChoice.CPU:
            return Finding(Verdict.SKIPPED, "THYRAD_BACKEND is cpu")
        if choice is BackendChoice.AUTO and not has_driver():
            return Finding(Verdict.SKIPPED, "no NVIDIA driver, so the CPU does the work")
        wanted = BackendChoice.CUDA if choice is BackendChoice.AUTO else choice
        if not (reason := self._sidecar.call(why_unavailable, wanted)):
            return Finding(Verdict.OK, "PyTorch sees a GPU")
        if choice is not BackendChoice.AUTO:
            return Finding(Verdict.FAILED, f"The {choice} backend is not available: {reason}.", GPU_REMEDY)
        return Finding(Verdict.WARNING, f"The GPU goes unused: {reason}.", "See docs/reference/backends.md.")

    def _bundle(self) -> Finding:
        """Where the GPU has failed, on the CPU, so that one fault is not reported as two."""
        settings = self._settings
        if "gpu" not in self._passed:
            settings = settings.model_copy(update={"backend": BackendChoice.CPU})
        model = self._sidecar.call(try_model, settings)
        detail = f"{model.bundle_id} ({model.manifest.status}) gives its golden findings on {model.backend}"
        return Finding(Verdict.OK, detail)

    def _workers(self) -> Finding:
        if not self._has_tables:
            return Finding(Verdict.SKIPPED, "needs the schema")
        with Database(self._settings) as database, database.reading() as connection:
            living = connection.scalar(select(func.count()).where(alive(self._settings.lease_seconds)))
            waiting = connection.scalar(select(func.count()).select_from(jobs))
        detail = f"{living} alive; images in the queue: {waiting:,}"
        if waiting and not living:
            return Finding(Verdict.WARNING, detail, "Start `thyrad worker`.")
        return Finding(Verdict.OK, detail)

    def _intake(self) -> Finding:
        from worker.server.access import check_access
        from worker.server.server import Server

        settings = self._settings
        check_access(settings)
        server = Server.configure(settings)
        detail = (
            f"{settings.ae_title} on {settings.host}, ports {settings.dicom_port} and {settings.http_port}"
        )
        if not (server.dicom_tls or settings.host.is_loopback):
            remedy = "Set THYRAD_TLS_CERTIFICATE and THYRAD_TLS_KEY, unless a proxy encrypts."
            return Finding(Verdict.WARNING, f"{detail}, without TLS", remedy)
        return Finding(Verdict.OK, detail)

    def _destination(self) -> Finding:
        if (address := self._settings.destination_address) is None:
            return Finding(Verdict.SKIPPED, "none: results stay in the database")
        from worker.delivery.transport import probe

        try:
            probe(address, self._settings)
        except DeliveryError as error:
            dicom = f"that the PACS takes reports and secondary captures from {self._settings.ae_title}"
            what = dicom if address.title else "its password or THYRAD_DESTINATION_TOKEN"
            return Finding(Verdict.FAILED, f"{address}: {error}.", f"Check THYRAD_DESTINATION, and {what}.")
        return Finding(Verdict.OK, f"{address} would take a report")


def _not_yet_made(path: Path) -> Finding:
    nearest = next(folder for folder in path.absolute().parents if _is_there(folder))
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return Finding(Verdict.SKIPPED, f"{path} is made when it is first needed")
    remedy = "Set THYRAD_HOME to a folder that this user can write to."
    return Finding(Verdict.FAILED, f"{path} cannot be made: {nearest} is not a writable folder.", remedy)


def _is_there(path: Path) -> bool:
    """`Path.exists` raises inside a folder that this user may not enter."""
    return os.access(path, os.F_OK)
