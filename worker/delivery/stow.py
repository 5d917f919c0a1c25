"""Sends by DICOMweb STOW-RS, one object a request."""

import secrets
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path

import httpx2

from worker.common.errors import DeliveryError, UndeliverableError, UnreachableError
from worker.delivery.statuses import check_status
from worker.delivery.transport import Store
from worker.settings.delivery import Address

FAILED_SOP_SEQUENCE, FAILURE_REASON = "00081198", "00081197"
REFERENCED_SOP_SEQUENCE, REFERENCED_SOP_UID = "00081199", "00081155"
_ANSWERED = {HTTPStatus.OK, HTTPStatus.ACCEPTED, HTTPStatus.CONFLICT}
_ABOUT_THE_OBJECT = {400, 409, 413, 415, 422}


@contextmanager
def stow_session(
    address: Address, token: str | None, tls: ssl.SSLContext | None, seconds: float
) -> Iterator[Store]:
    with _client(token, tls, seconds) as client:
        yield partial(_store, client, address)


def probe(address: Address, token: str | None, tls: ssl.SSLContext | None, seconds: float) -> None:
    """Posts an empty part, which a STOW-RS service reads, once it has let the caller in, and refuses."""
    with _client(token, tls, seconds) as client:
        response = _post(client, address, b"")
    as_dicomweb = response.is_success and "dicom" in response.headers.get("Content-Type", "")
    if not (as_dicomweb or response.status_code in _ABOUT_THE_OBJECT):
        raise DeliveryError(_answered(response) + (", but not in DICOMweb" if response.is_success else ""))


def _client(token: str | None, tls: ssl.SSLContext | None, seconds: float) -> httpx2.Client:
    headers = {"Accept": "application/dicom+json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    # No proxy from the environment and no redirect: a report goes to the configured host or nowhere.
    return httpx2.Client(headers=headers, verify=tls or True, timeout=seconds, trust_env=False)


def _store(client: httpx2.Client, address: Address, path: Path, sop_uid: str) -> None:
    _check(_post(client, address, path.read_bytes()), sop_uid)


def _post(client: httpx2.Client, address: Address, content: bytes) -> httpx2.Response:
    url = f"{address.url.rstrip('/').removesuffix('/studies')}/studies"
    boundary = secrets.token_hex(16)
    opening, closing = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n", f"\r\n--{boundary}--\r\n"
    media_type = f'multipart/related; type="application/dicom"; boundary={boundary}'
    body = opening.encode() + content + closing.encode()
    try:
        return client.post(url, content=body, headers={"Content-Type": media_type})
    except httpx2.ConnectError as error:
        raise UnreachableError(f"no connection: {error}") from None
    except httpx2.HTTPError as error:  # Its message may quote the answer.
        raise UnreachableError(f"the destination gave no answer ({type(error).__name__})") from None


def _answered(response: httpx2.Response) -> str:
    code = response.status_code
    return f"the destination answered HTTP {code} {httpx2.codes.get_reason_phrase(code)}".rstrip()


def _check(response: httpx2.Response, sop_uid: str) -> None:
    """A 200 alone proves nothing: a login page answers so too."""
    if response.status_code in _ANSWERED:
        if reasons := _listed(response, FAILED_SOP_SEQUENCE, FAILURE_REASON):
            check_status(reasons[0] if isinstance(reasons[0], int) and reasons[0] else 0xC000)
            return
        if sop_uid in _listed(response, REFERENCED_SOP_SEQUENCE, REFERENCED_SOP_UID):
            return
    code, answered = response.status_code, _answered(response)
    if response.is_success:
        raise DeliveryError(f"{answered}, but did not list the object as stored")
    raise (UndeliverableError if code in _ABOUT_THE_OBJECT else DeliveryError)(answered)


def _listed(response: httpx2.Response, sequence: str, attribute: str) -> list[object]:
    try:
        return [item[attribute]["Value"][0] for item in response.json()[sequence]["Value"]]
    except (ValueError, LookupError, TypeError):
        return []
