"""Runs the DICOM and HTTP listeners, which share one intake, and the HL7 listener."""

import ssl
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Self

import structlog

from pipeline.annotations.vocabulary import load_vocabulary
from worker.intake.context import open_intake
from worker.intake.routing import Routes, load_routes
from worker.server.access import tls_context
from worker.server.dicom.listener import DicomListener
from worker.server.hl7.listener import AdtListener
from worker.server.http.application import build_application
from worker.server.http.listener import HttpListener
from worker.server.priors.fetcher import fetching, source_for
from worker.settings import Settings
from worker.store.database import Database
from worker.web.site import Site

log = structlog.get_logger()


@dataclass(frozen=True)
class Server:
    """The configured listeners of `thyrad serve`."""

    settings: Settings
    routes: Routes
    dicom_tls: ssl.SSLContext | None
    http_tls: ssl.SSLContext | None

    @classmethod
    def configure(cls, settings: Settings) -> Self:
        """Load the certificates, rules and vocabulary, so that a mistake is reported before any start."""
        load_vocabulary(settings.vocabulary)
        source_for(settings)
        tls = tls_context(settings, for_dicom=True), tls_context(settings, for_dicom=False)
        return cls(settings, load_routes(settings.routes), *tls)

    @contextmanager
    def listening(
        self, database: Database, alongside: AbstractContextManager[None] | None = None
    ) -> Iterator[tuple[int, int]]:
        """Listen until the block ends, and yield the DICOM and HTTP ports.

        `alongside` is entered once the ports are bound, before any request is answered.
        """
        settings = self.settings
        with (
            open_intake(settings, database, self.routes) as intake,
            closing(Site(settings, database, intake.spool)) as site,
        ):
            dicom = DicomListener(intake, self.dicom_tls)
            http = HttpListener(settings, build_application(intake, site), self.http_tls)
            adt = AdtListener(settings, database, self.dicom_tls) if settings.hl7_senders else None
            with (
                alongside or nullcontext(),
                http.listening() as http_port,
                dicom.listening() as dicom_port,
                adt.listening() if adt else nullcontext() as hl7_port,
            ):
                self._announce(dicom_port, http_port, hl7_port)
                try:
                    with fetching(intake, source_for(settings)):
                        yield dicom_port, http_port
                finally:
                    log.info("serve_stopping")
                    http.stop()  # So that both drain at once.

    def _announce(self, dicom_port: int, http_port: int, hl7_port: int | None) -> None:
        settings = self.settings
        if not self.dicom_tls and not settings.host.is_loopback:
            log.warning("tls_is_off", remedy="Set THYRAD_TLS_CERTIFICATE and THYRAD_TLS_KEY.")
        log.info(
            "serve_started",
            host=str(settings.host),
            ae_title=settings.ae_title,
            dicom_port=dicom_port,
            http_port=http_port,
            hl7_port=hl7_port,
            tls=bool(self.dicom_tls),
            login="oidc" if settings.oidc_issuer else "thyrad link",
            rules=len(self.routes.rules),
        )
