"""Finds and retrieves studies by QIDO-RS and WADO-RS."""

import json
import re
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from http import HTTPStatus
from typing import Any

import httpx2
from fastapi import HTTPException
from pydicom.datadict import keyword_dict
from python_multipart.multipart import parse_options_header

from worker.common.errors import FetchError, SourceUnreachableError
from worker.delivery.stow import dicomweb_client, studies_url
from worker.intake.context import IntakeContext, Transfer
from worker.intake.from_network import StoreStatus
from worker.intake.routing import Sender
from worker.server.http.stow import MultipartBody
from worker.server.priors.source import MAX_MATCHES, RETURN_KEYS, ListedStudy, OnProgress, check_match_count
from worker.settings import Settings
from worker.settings.delivery import Address

MAX_LIST_BYTES = 16 << 20
MULTIPART = 'multipart/related; type="application/dicom"'
SENDER = Sender("WADO-RS")
_NOT_THE_STUDYS_FAULT = {401, 403, 408, 429, 502, 503, 504}


class DicomWebSource:
    """A PACS with a DICOMweb root."""

    def __init__(self, address: Address, settings: Settings, tls: ssl.SSLContext | None) -> None:
        token = settings.priors_source_token
        secret = token.get_secret_value() if token else None
        self._client = partial(dicomweb_client, secret, tls, settings.priors_timeout_seconds)
        self._url = studies_url(address)

    def find(self, matching: dict[str, str]) -> list[ListedStudy]:
        keys = [f"{keyword}={_unescaped(value)}" for keyword, value in matching.items()]
        fields = [f"includefield={_tag(keyword)}" for keyword in RETURN_KEYS]
        query = "&".join([*keys, *fields, f"limit={MAX_MATCHES + 1}"])
        body = bytearray()
        with self._get(f"{self._url}?{query}", "application/dicom+json") as response:
            for block in response.iter_bytes():
                body += block
                if len(body) > MAX_LIST_BYTES:
                    raise FetchError(f"the PACS's list of studies is over {MAX_LIST_BYTES >> 20} MiB")
        try:
            matches = json.loads(body or b"[]")
            check_match_count(len(matches))
            return [ListedStudy.of(partial(_values, match)) for match in matches]
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise FetchError("the PACS's list of studies is not DICOM JSON") from None

    def retrieve(self, study_uid: str, context: IntakeContext, on_progress: OnProgress) -> None:
        transfer = Transfer(context, SENDER, study_uid=study_uid, brings_priors=True)
        try:
            with (
                self._get(f"{self._url}/{study_uid}", f"{MULTIPART}; transfer-syntax=*") as response,
                closing(MultipartBody(transfer, _content_type(response))) as body,
            ):
                for block in response.iter_bytes():
                    body.write(block)
                    on_progress()
                body.finish()
        except HTTPException as error:
            is_outage = error.status_code == HTTPStatus.SERVICE_UNAVAILABLE
            cause = f"the study was not stored: {error.detail.rstrip('.')}"
            raise (SourceUnreachableError if is_outage else FetchError)(cause) from None
        if any(result.status is not StoreStatus.SUCCESS for result in body.results):
            raise FetchError("thyrad refused some of the study's objects")

    def interrupt(self) -> None:
        """Do nothing: a retrieval ends at its next block, and a silent one holds up no shutdown."""

    @contextmanager
    def _get(self, url: str, accept: str) -> Iterator[httpx2.Response]:
        try:
            with (
                self._client() as client,
                client.stream("GET", url, headers={"Accept": accept}) as response,
            ):
                if (code := response.status_code) not in {HTTPStatus.OK, HTTPStatus.NO_CONTENT}:
                    kind = SourceUnreachableError if code in _NOT_THE_STUDYS_FAULT else FetchError
                    raise kind(f"the PACS answered HTTP {code}")
                yield response
        except httpx2.HTTPError as error:  # Its message may quote the URL, which names the patient.
            raise SourceUnreachableError(f"the PACS gave no answer ({type(error).__name__})") from None


def _unescaped(value: str) -> str:
    """Put wildcards for the characters that a URL must escape. Orthanc 1.10 does not decode them."""
    return re.sub(r"[^\w./:@*?-]", "?", re.sub(r"[^ -~]+", "*", value))


def _tag(keyword: str) -> str:
    return f"{keyword_dict[keyword]:08X}"


def _values(match: dict[str, Any], keyword: str) -> list[str]:
    return [str(value) for value in match.get(_tag(keyword), {}).get("Value", []) if value is not None]


def _content_type(response: httpx2.Response) -> str:
    """Return the response's type with only its boundary, since servers spell the other parameters freely."""
    kind, options = parse_options_header(response.headers.get("Content-Type"))
    if kind != b"multipart/related" or not options.get(b"boundary"):
        raise FetchError("the PACS's answer to WADO-RS is not multipart")
    return f'{MULTIPART}; boundary="{options[b"boundary"].decode("latin-1")}"'
