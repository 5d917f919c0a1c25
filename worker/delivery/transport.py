"""The way to the destination, by either protocol."""

import ssl
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from worker.common.errors import SettingsError
from worker.settings.delivery import Address
from worker.settings.settings import Settings

Store = Callable[[Path, str], None]
"""Sends a file with this SOP Instance UID, and raises DeliveryError unless it is confirmed as stored."""
Connect = Callable[[], AbstractContextManager[Store]]


def transport_to(address: Address, settings: Settings) -> Connect:
    tls, token = _tls(address, settings), _token(address, settings)
    seconds = settings.delivery_timeout_seconds
    if not address.title:
        from worker.delivery.stow import stow_session

        return partial(stow_session, address, token, tls, seconds)
    from worker.delivery.cstore import association

    return partial(association, address, settings.ae_title, tls, seconds)


def probe(address: Address, settings: Settings) -> None:
    """Raises DeliveryError unless the destination would take a report. It is sent none."""
    from worker.delivery import cstore, stow

    tls, token = _tls(address, settings), _token(address, settings)
    seconds = settings.delivery_timeout_seconds
    if address.title:
        cstore.probe(address, settings.ae_title, tls, seconds)
    else:
        stow.probe(address, token, tls, seconds)


def _token(address: Address, settings: Settings) -> str | None:
    if settings.destination_token and address.title:
        raise SettingsError("THYRAD_DESTINATION_TOKEN is set, but only a DICOMweb destination takes one.")
    return settings.destination_token.get_secret_value() if settings.destination_token else None


def _tls(address: Address, settings: Settings) -> ssl.SSLContext | None:
    if not address.encrypted:
        if settings.destination_ca or settings.destination_certificate or settings.destination_key:
            raise SettingsError(
                "A certificate is set for THYRAD_DESTINATION, but it is not dicom+tls:// or https://."
            )
        return None
    if settings.destination_key and not settings.destination_certificate:
        raise SettingsError("THYRAD_DESTINATION_KEY needs THYRAD_DESTINATION_CERTIFICATE.")
    try:
        context = ssl.create_default_context(cafile=settings.destination_ca)
        if settings.destination_certificate:
            # With no password at all, OpenSSL would wait for one at the terminal.
            context.load_cert_chain(settings.destination_certificate, settings.destination_key, password="")
    except OSError as error:
        raise SettingsError(
            f"THYRAD_DESTINATION_CA, _CERTIFICATE or _KEY cannot be used: {error.strerror}. "
            "Each should name a readable PEM file with no password."
        ) from None
    return context
