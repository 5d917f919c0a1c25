"""Works through the requests for priors, one at a time, in a thread of `thyrad serve`."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from sqlalchemy import exists, select

from pipeline.core.outcomes import Outcome
from worker.common.errors import FetchError, OutageError, SettingsError, SourceUnreachableError
from worker.common.periodic import repeating
from worker.delivery.transport import client_tls
from worker.intake.context import IntakeContext
from worker.intake.open_transfers import complete_studies
from worker.server.priors.dicomweb import DicomWebSource
from worker.server.priors.dimse import DimseSource
from worker.server.priors.selection import choose_priors, search_period
from worker.server.priors.source import Source, matching_keys
from worker.settings import Settings
from worker.store import prior_requests as queue
from worker.store.audit import audit
from worker.store.merges import retired_ids_of
from worker.store.patients import PatientId, is_placeholder
from worker.store.prior_requests import PriorRequest, RequestState
from worker.store.studies import lock_studies
from worker.store.tables import findings, images, studies

POLL_SECONDS = 0.5
STOP_SECONDS = 2
RENEW_SECONDS = 5
ACTOR = "THYRAD_PRIORS_SOURCE"

log = structlog.get_logger()


def source_for(settings: Settings) -> Source | None:
    """Check the settings, and return the PACS to fetch from. This opens no connection."""
    if (address := settings.priors_address) is None:
        return None
    files = settings.priors_source_ca, settings.priors_source_certificate, settings.priors_source_key
    tls = client_tls(address, "THYRAD_PRIORS_SOURCE", *files)
    if not address.title:
        return DicomWebSource(address, settings, tls)
    if settings.priors_source_token:
        raise SettingsError("THYRAD_PRIORS_SOURCE_TOKEN is set, but only a DICOMweb source takes one.")
    if settings.priors_ae_title == settings.ae_title:
        raise SettingsError("THYRAD_PRIORS_AE_TITLE must differ from THYRAD_AE_TITLE.")
    return DimseSource(address, settings, tls)


@contextmanager
def fetching(context: IntakeContext, source: Source | None) -> Iterator[None]:
    """Fetch priors until the block ends. With no source, do nothing."""
    if source is None:
        yield
        return
    fetcher = PriorFetcher(context, source)
    with repeating("priors", fetcher.drain, POLL_SECONDS, stop_seconds=STOP_SECONDS):
        try:
            yield
        finally:
            fetcher.stop()


class PriorFetcher:
    def __init__(self, context: IntakeContext, source: Source) -> None:
        self._context, self._source = context, source
        self._settings, self._database = context.settings, context.database
        self._lease_seconds = self._settings.priors_timeout_seconds + self._settings.lease_seconds
        self._stopped = threading.Event()
        self._renew_at = self._resume_at = 0.0

    def stop(self) -> None:
        self._stopped.set()
        self._source.interrupt()

    def drain(self) -> None:
        """Carry out the requests that are due. Pause if the PACS is down, so that it is not flooded."""
        while not self._stopped.is_set() and time.monotonic() >= self._resume_at:
            with self._database.reading() as connection:
                if not queue.any_due(connection):
                    return
            with self._database.writing() as connection:
                request = queue.claim_request(connection, self._lease_seconds)
            if request is None or not self._attempt(request):
                return

    def _attempt(self, request: PriorRequest) -> bool:
        """Carry out one request, and return False if the PACS could not be reached."""
        try:
            if request.prior_uid == queue.SEARCH:
                self._search(request)
            else:
                self._retrieve(request)
        except SourceUnreachableError as error:
            self._resume_at = time.monotonic() + self._settings.priors_retry_seconds
            self._postpone(request, str(error), outage=True)
            return False
        except FetchError as error:
            self._postpone(request, str(error), outage=False)
        except OutageError:
            raise  # The lease runs out.
        except Exception as error:  # noqa: BLE001 - its message may quote the PACS's answer.
            self._postpone(request, f"an unexpected error ({type(error).__name__})", outage=False)
        return True

    def _search(self, request: PriorRequest) -> None:
        shows_neck = exists().where(
            images.c.study_id == studies.c.id,
            findings.c.image_id == images.c.id,
            findings.c.outcome == Outcome.ANALYSED,
        )
        with self._database.writing() as connection:
            query = select(studies).where(studies.c.id == request.study_id, shows_neck)
            study = connection.execute(query).mappings().first()
            if study is None or is_placeholder(study["patient_id"]):
                queue.drop_request(connection, request)
                return
            patient = PatientId(study["patient_id"], study["patient_issuer"])
            ids = [patient, *retired_ids_of(connection, patient)]  # The PACS may not know of a merge.
        period = search_period(study, self._settings)
        listed = [other for id_ in ids for other in self._source.find(matching_keys(*id_, *period))]
        chosen = choose_priors(listed, study, ids, self._settings)
        with self._database.writing() as connection:
            # The patient may have been purged or corrected meanwhile.
            for now in lock_studies(connection, studies.c.id == request.study_id):
                if (now["patient_id"], now["patient_issuer"]) == patient:
                    queue.add_requests(connection, [request.study_id], chosen)
                    queue.finish_request(connection, request)
        log.info("priors_found", study=request.study_id, listed=len(listed), chosen=len(chosen))

    def _retrieve(self, request: PriorRequest) -> None:
        with self._database.writing() as connection:
            if queue.is_present(connection, request.prior_uid):
                queue.finish_request(connection, request)
                return
        self._source.retrieve(request.prior_uid, self._context, lambda: self._renew(request))
        with self._database.writing() as connection:
            query = select(studies.c.id, studies.c.is_prior).where(studies.c.study_uid == request.prior_uid)
            if (prior := connection.execute(query).first()) is None:
                raise FetchError("the PACS reported success, but no ultrasound of the study reached thyrad")
            queue.finish_request(connection, request)
            audit(connection, ACTOR, "fetch_prior", study_id=prior.id)
        if prior.is_prior:
            complete_studies(self._database, [request.prior_uid])
        log.info("prior_fetched", study=request.study_id, prior=prior.id)

    def _renew(self, request: PriorRequest) -> None:
        if self._stopped.is_set():
            raise SourceUnreachableError("`serve` was stopped")
        if time.monotonic() >= self._renew_at:
            self._renew_at = time.monotonic() + min(RENEW_SECONDS, self._settings.lease_seconds)
            with self._database.writing() as connection:
                queue.renew_request(connection, request, self._lease_seconds)

    def _postpone(self, request: PriorRequest, cause: str, *, outage: bool) -> None:
        with self._database.writing() as connection:
            if self._stopped.is_set():  # The next `serve` may take it at once.
                queue.renew_request(connection, request, 0)
                return
            wait = self._settings.priors_retry_seconds
            state = queue.postpone_request(connection, request, cause, wait, outage=outage)
        event = "prior_failed" if state is RequestState.FAILED else "prior_postponed"
        log.warning(event, study=request.study_id, cause=cause)
