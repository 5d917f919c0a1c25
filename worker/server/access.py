"""Checks the access settings of `thyrad serve`, and builds its TLS contexts."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from worker.common.errors import SettingsError
from worker.settings import Settings
from worker.settings.web import is_loopback


def check_access(settings: Settings) -> None:
    """Raise SettingsError if the settings would let other machines in without authentication.

    Only `serve` calls this, so that a worker can share its environment.
    """
    guards = {"THYRAD_DICOM_CALLERS": settings.dicom_callers, "THYRAD_HTTP_TOKEN": settings.http_token}
    missing = [name for name, value in guards.items() if not value]
    if missing and not settings.host.is_loopback:
        raise SettingsError(
            f"THYRAD_HOST is {settings.host}, which other machines can reach, so thyrad needs an allow-list "
            f"of DICOM callers and a token for HTTP. Set {' and '.join(missing)}."
        )
    proxied = settings.public_url and not is_loopback(urlsplit(settings.public_url).hostname)
    if proxied and not settings.http_token:
        raise SettingsError(
            "THYRAD_PUBLIC_URL is set, and through a proxy any caller may look local. Set THYRAD_HTTP_TOKEN."
        )
    if settings.oidc_issuer and not settings.public_url:
        raise SettingsError(
            "THYRAD_OIDC_ISSUER needs THYRAD_PUBLIC_URL, for the provider to send browsers back to."
        )


def tls_context(settings: Settings, *, for_dicom: bool) -> ssl.SSLContext | None:
    """Build a listener's TLS context, or return None if TLS is off.

    Only DICOM and HL7 callers are asked for a certificate. HTTP callers send the token.
    """
    if not settings.tls_certificate:
        if settings.tls_key or settings.tls_client_ca:
            raise SettingsError("THYRAD_TLS_KEY and THYRAD_TLS_CLIENT_CA need THYRAD_TLS_CERTIFICATE.")
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    with _loading("THYRAD_TLS_CERTIFICATE and THYRAD_TLS_KEY", "a PEM certificate and its unencrypted key"):
        # With no password given, OpenSSL would prompt for one.
        context.load_cert_chain(settings.tls_certificate, settings.tls_key, password="")
    if settings.tls_client_ca and for_dicom:
        with _loading("THYRAD_TLS_CLIENT_CA", "PEM certificates"):
            context.load_verify_locations(settings.tls_client_ca)
        context.verify_mode = ssl.CERT_REQUIRED
    return context


@contextmanager
def _loading(variables: str, wanted: str) -> Iterator[None]:
    try:
        yield
    except ssl.SSLError:
        raise SettingsError(f"{variables} should name {wanted}.") from None
    except OSError as error:
        raise SettingsError(f"Cannot read {variables}: {error.strerror}.") from None
