"""The settings of delivery to the PACS, and those that delivery to the RIS shares."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, Field, SecretStr, field_validator

AE_TITLE_CHARACTERS = 16
_EXAMPLE = "it should look like dicom://TITLE@host:104, dicom+tls://TITLE@host:2762 or https://host/dicom-web"


def is_ae_title(text: str) -> bool:
    """Whether the text is a valid DICOM Application Entity title."""
    return 0 < len(text) <= AE_TITLE_CHARACTERS and text.isascii() and text.isprintable() and "\\" not in text


def check_token(token: SecretStr | None) -> SecretStr | None:
    """Refuse a bearer token that does not fit in an HTTP header."""
    if token and not all("!" <= character <= "~" for character in token.get_secret_value()):
        raise ValueError("it should be printable ASCII with no spaces")
    return token


class Channel(StrEnum):
    """The two destinations of reports. Each has its own queue in the outbox."""

    PACS = "pacs"
    RIS = "ris"


class DeliveryMode(StrEnum):
    """Which reports are sent: only signed ones, or preliminary ones too."""

    SIGNED_ONLY = "signed_only"
    ALL = "all"


@dataclass(frozen=True)
class Address:
    """The parsed URL of a destination."""

    url: str = field(repr=False)
    scheme: str
    host: str
    port: int
    title: str
    """The called AE title; empty for DICOMweb and MLLP."""

    @classmethod
    def parse(cls, url: str) -> Self:
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:  # Its message quotes the URL, which may hold a password.
            raise ValueError(_EXAMPLE) from None
        title = unquote(parts.username or "").strip()
        if parts.scheme in {"dicom", "dicom+tls"}:
            usable = is_ae_title(title) and bool(port) and not parts.password
        else:
            usable, title = parts.scheme in {"http", "https"} and port != 0, ""
        if not usable or not parts.hostname or parts.query or parts.fragment:
            raise ValueError(_EXAMPLE)
        return cls(url, parts.scheme, parts.hostname, port or 0, title)

    @classmethod
    def parse_mllp(cls, url: str) -> Self:
        problem = ValueError("it should look like mllp://host:2575 or mllp+tls://host:2575")
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            raise problem from None
        extras = parts.query or parts.fragment or parts.path.strip("/") or "@" in parts.netloc
        if parts.scheme not in {"mllp", "mllp+tls"} or not parts.hostname or not port or extras:
            raise problem
        return cls(url, parts.scheme, parts.hostname, port, "")

    def __str__(self) -> str:
        """Return the URL without any password."""
        parts = urlsplit(self.url)
        return self.url if self.title else parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

    @property
    def encrypted(self) -> bool:
        return self.scheme in {"dicom+tls", "https", "mllp+tls"}

    @property
    def channel(self) -> Channel:
        return Channel.RIS if self.scheme.startswith("mllp") else Channel.PACS


class DeliverySettings(BaseModel):
    destination: SecretStr | None = Field(
        default=None,
        description="`dicom://TITLE@host:port` or `dicom+tls://TITLE@host:port` for C-STORE. A DICOMweb "
        "root such as `https://host/dicom-web` for STOW-RS, with `user:password@` for basic "
        "authentication. Unset, nothing is sent",
    )
    destination_token: SecretStr | None = Field(default=None, description="A bearer token for STOW-RS")
    destination_ca: Path | None = Field(
        default=None,
        description="A PEM file of the authorities to trust; unset, the system's. The certificate and its "
        "host name are always checked",
    )
    destination_certificate: Path | None = Field(
        default=None, description="Our certificate, for a destination that asks for one"
    )
    destination_key: Path | None = Field(default=None, description="Its key, if that is a file of its own")

    delivery_mode: DeliveryMode | None = Field(
        default=None,
        description="Unset, `signed_only` for a `research` bundle and `all` for a `validated` one",
    )
    delivery_attempts: int = Field(
        default=300,
        ge=1,
        le=1_000_000,
        description="Before a delivery is `failed`; about a day at the default waits",
    )
    delivery_retry_seconds: float = Field(
        default=5, ge=0, le=3600, description="The first wait. It doubles up to 60 times this"
    )
    delivery_timeout_seconds: float = Field(
        default=30, gt=0, le=3600, description="For a connection, and for each status"
    )

    @field_validator("destination")
    @classmethod
    def _known_destination(cls, url: SecretStr | None) -> SecretStr | None:
        if url:
            Address.parse(url.get_secret_value())
        return url

    _fits_a_header = field_validator("destination_token")(check_token)

    @property
    def destination_address(self) -> Address | None:
        return Address.parse(self.destination.get_secret_value()) if self.destination else None
