"""Connects to a destination by C-STORE, STOW-RS or MLLP, as its address says."""

import ssl
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from worker.common.errors import SettingsError
from worker.delivery import cstore, mllp, stow
from worker.delivery.statuses import SendFile
from worker.settings import Settings
from worker.settings.delivery import Address, Channel

Connect = Callable[[], AbstractContextManager[SendFile]]
"""Opens a connection to the destination, over which files can be sent until the block ends."""


def connector_for(address: Address, settings: Settings) -> Connect:
    """Check the TLS and token settings, and return the function that connects to `address`."""
    tls, token = _tls(address, settings), _token(address, settings)
    seconds = settings.delivery_timeout_seconds
    if address.channel is Channel.RIS:
        return partial(mllp.connection, address, tls, seconds)
    if address.title:
        return partial(cstore.association, address, settings.ae_title, tls, seconds)
    return partial(stow.stow_session, address, token, tls, seconds)


def probe(address: Address, settings: Settings) -> None:
    """Raise DeliveryError unless the destination would accept a report. Nothing is stored."""
    tls, token = _tls(address, settings), _token(address, settings)
    seconds = settings.delivery_timeout_seconds
    if address.channel is Channel.RIS:
        mllp.probe(address, tls, seconds)
    elif address.title:
        cstore.probe(address, settings.ae_title, tls, seconds)
    else:
        stow.probe(address, token, tls, seconds)


def _token(address: Address, settings: Settings) -> str | None:
    if settings.destination_token and address.title:
        raise SettingsError("THYRAD_DESTINATION_TOKEN is set, but only a DICOMweb destination takes one.")
    return settings.destination_token.get_secret_value() if settings.destination_token else None


def _tls(address: Address, settings: Settings) -> ssl.SSLContext | None:
    if address.channel is Channel.RIS:
        files = (
            settings.hl7_destination_ca,
            settings.hl7_destination_certificate,
            settings.hl7_destination_key,
        )
        return client_tls(address, "THYRAD_HL7_DESTINATION", *files)
    files = settings.destination_ca, settings.destination_certificate, settings.destination_key
    return client_tls(address, "THYRAD_DESTINATION", *files)


def client_tls(
    address: Address, name: str, ca: Path | None, certificate: Path | None, key: Path | None
) -> ssl.SSLContext | None:
    """Build the TLS context for an address, or None if it needs none. `name` is the address's variable."""
    if not address.encrypted:
        if ca or certificate or key:
            schemes = "mllp+tls://" if address.scheme == "mllp" else "dicom+tls:// or https://"
            raise SettingsError(f"A certificate is set for {name}, but it is not {schemes}.")
        return None
    if key and not certificate:
        raise SettingsError(f"{name}_KEY needs {name}_CERTIFICATE.")
    try:
        context = ssl.create_default_context(cafile=ca)
        if certificate:
            # With no password at all, OpenSSL would wait for one at the terminal.
            context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise SettingsError(
            f"{name}_CA, _CERTIFICATE or _KEY cannot be used: {error.strerror}. "
            "Each should name a readable PEM file with no password."
        ) from None
    return context
