"""Sends by DICOMweb STOW-RS, one object a request."""

import secrets
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path

import httpx

from worker.delivery.settings import Address
from worker.delivery.statuses import check_status
from worker.delivery.transport import Store
from worker.errors import DeliveryError, UndeliverableError, UnreachableError

FAILED_SOP_SEQUENCE, FAILURE_REASON = "00081198", "00081197"
REFERENCED_SOP_SEQUENCE, REFERENCED_SOP_UID = "00081199", "00081155"
_ANSWERED = {HTTPStatus.OK, HTTPStatus.ACCEPTED, HTTPStatus.CONFLICT}
_ABOUT_THE_OBJECT = {400, 409, 413, 415, 422}


@contextmanager
def stow_session(
    address: Address, token: str | None, tls: ssl.SSLContext | None, seconds: float
) -> Iterator[Store]:
    headers = {"Accept": "application/dicom+json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    url = f"{address.url.rstrip('/').removesuffix('/studies')}/studies"
    # No proxy from the environment and no redirect: a report goes to the configured host or nowhere.
    with httpx.Client(headers=headers, verify=tls or True, timeout=seconds, trust_env=False) as client:
        yield partial(_store, client, url)


def _store(client: httpx.Client, url: str, path: Path, sop_uid: str) -> None:
    boundary = secrets.token_hex(16)
    opening, closing = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n", f"\r\n--{boundary}--\r\n"
    media_type = f'multipart/related; type="application/dicom"; boundary={boundary}'
    body = opening.encode() + path.read_bytes() + closing.encode()
    try:
        response = client.post(url, content=body, headers={"Content-Type": media_type})
    except httpx.ConnectError as error:
        raise UnreachableError(f"no connection: {error}") from None
    except httpx.HTTPError as error:  # Its message may quote the answer.
        raise UnreachableError(f"the destination gave no answer ({type(error).__name__})") from None
    _check(response, sop_uid)


def _check(response: httpx.Response, sop_uid: str) -> None:
    """A 200 alone proves nothing: a login page answers so too."""
    if response.status_code in _ANSWERED:
        if reasons := _listed(response, FAILED_SOP_SEQUENCE, FAILURE_REASON):
            check_status(reasons[0] if isinstance(reasons[0], int) and reasons[0] else 0xC000)
            return
        if sop_uid in _listed(response, REFERENCED_SOP_SEQUENCE, REFERENCED_SOP_UID):
            return
    code = response.status_code
    answered = f"the destination answered HTTP {code} {httpx.codes.get_reason_phrase(code)}".rstrip()
    if response.is_success:
        raise DeliveryError(f"{answered}, but did not list the object as stored")
    raise (UndeliverableError if code in _ABOUT_THE_OBJECT else DeliveryError)(answered)


def _listed(response: httpx.Response, sequence: str, attribute: str) -> list[object]:
    try:
        return [item[attribute]["Value"][0] for item in response.json()[sequence]["Value"]]
    except (ValueError, LookupError, TypeError):
        return []
