"""Sends objects by DICOMweb STOW-RS, one per request."""

import secrets
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path

import httpx2

from worker.common.errors import DeliveryError, UndeliverableError, UnreachableError
from worker.delivery.statuses import SendFile, check_status
from worker.settings.delivery import Address

FAILED_SOP_SEQUENCE, FAILURE_REASON = "00081198", "00081197"
REFERENCED_SOP_SEQUENCE, REFERENCED_SOP_UID = "00081199", "00081155"
_STOW_RESPONSES = {HTTPStatus.OK, HTTPStatus.ACCEPTED, HTTPStatus.CONFLICT}
_OBJECT_REFUSED = {400, 409, 413, 415, 422}


@contextmanager
def stow_session(
    address: Address, token: str | None, tls: ssl.SSLContext | None, seconds: float
) -> Iterator[SendFile]:
    """Open an HTTP session, and yield a function that sends one file over it."""
    with dicomweb_client(token, tls, seconds) as client:
        yield partial(_store, client, address)


def probe(address: Address, token: str | None, tls: ssl.SSLContext | None, seconds: float) -> None:
    """Raise DeliveryError unless the address is a STOW-RS service that lets thyrad in.

    It posts an empty part. A STOW-RS service authenticates the caller first, and then refuses the part.
    """
    with dicomweb_client(token, tls, seconds) as client:
        response = _post(client, address, b"")
    as_dicomweb = response.is_success and "dicom" in response.headers.get("Content-Type", "")
    if not (as_dicomweb or response.status_code in _OBJECT_REFUSED):
        raise DeliveryError(_describe(response) + (", but not in DICOMweb" if response.is_success else ""))


def dicomweb_client(token: str | None, tls: ssl.SSLContext | None, seconds: float) -> httpx2.Client:
    headers = {"Accept": "application/dicom+json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    # No proxy from the environment and no redirect: a report goes to the configured host or nowhere.
    return httpx2.Client(headers=headers, verify=tls or True, timeout=seconds, trust_env=False)


def studies_url(address: Address) -> str:
    return f"{address.url.rstrip('/').removesuffix('/studies')}/studies"


def _store(client: httpx2.Client, address: Address, path: Path, sop_uid: str) -> None:
    _check(_post(client, address, path.read_bytes()), sop_uid)


def _post(client: httpx2.Client, address: Address, content: bytes) -> httpx2.Response:
    boundary = secrets.token_hex(16)
    opening, closing = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n", f"\r\n--{boundary}--\r\n"
    media_type = f'multipart/related; type="application/dicom"; boundary={boundary}'
    body = opening.encode() + content + closing.encode()
    try:
        return client.post(studies_url(address), content=body, headers={"Content-Type": media_type})
    except httpx2.ConnectError as error:
        raise UnreachableError(f"no connection: {error}") from None
    except httpx2.HTTPError as error:  # Its message may quote the answer.
        raise UnreachableError(f"the destination gave no answer ({type(error).__name__})") from None


def _describe(response: httpx2.Response) -> str:
    code = response.status_code
    return f"the destination answered HTTP {code} {httpx2.codes.get_reason_phrase(code)}".rstrip()


def _check(response: httpx2.Response, sop_uid: str) -> None:
    """Raise unless the response lists the object as stored. A login page also answers 200."""
    if response.status_code in _STOW_RESPONSES:
        if reasons := _listed(response, FAILED_SOP_SEQUENCE, FAILURE_REASON):
            check_status(reasons[0] if isinstance(reasons[0], int) and reasons[0] else 0xC000)
            return
        if sop_uid in _listed(response, REFERENCED_SOP_SEQUENCE, REFERENCED_SOP_UID):
            return
    code, answered = response.status_code, _describe(response)
    if response.is_success:
        raise DeliveryError(f"{answered}, but did not list the object as stored")
    if code in _OBJECT_REFUSED:
        raise UndeliverableError(answered)
    raise DeliveryError(answered)


def _listed(response: httpx2.Response, sequence: str, attribute: str) -> list[object]:
    try:
        return [item[attribute]["Value"][0] for item in response.json()[sequence]["Value"]]
    except (ValueError, LookupError, TypeError):
        return []
