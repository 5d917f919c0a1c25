"""The settings of the DICOM and HTTP listeners of `thyrad serve`."""

from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, Field, SecretStr, field_validator

from worker.settings.delivery import AE_TITLE_CHARACTERS, is_ae_title

MIN_TOKEN_CHARACTERS = 16


def _title(text: str) -> str:
    title = text.strip()
    if not is_ae_title(title):
        raise ValueError(f"an AE title has 1 to {AE_TITLE_CHARACTERS} ASCII characters, and no backslash")
    return title


Title = Annotated[str, AfterValidator(_title)]


class Caller(NamedTuple):
    """An entry of the allow-list: a calling AE title, and the network that it may call from."""

    title: str
    network: IPv4Network | IPv6Network | None

    @classmethod
    def parse(cls, entry: str) -> Self:
        title, at, network = entry.partition("@")
        try:
            return cls(_title(title), ip_network(network.strip()) if at else None)
        except ValueError:
            raise ValueError("it should look like PACS@10.0.0.5,SCANNER@10.1.0.0/16,ROUTER") from None

    def may_call_from(self, address: str) -> bool:
        return self.network is None or ip_address(address) in self.network


class ServerSettings(BaseModel):
    host: IPv4Address | IPv6Address = Field(
        default=IPv4Address("127.0.0.1"),
        description="The IP address to listen on; `0.0.0.0` or `::` for all. Any but loopback needs the "
        "allow-list and the token",
    )
    dicom_port: int = Field(
        default=11112,
        ge=0,
        le=65_535,
        description="For C-STORE and C-ECHO. `0` takes a free port, which `serve_started` logs",
    )
    http_port: int = Field(
        default=8104,
        ge=0,
        le=65_535,
        description="For the web page, STOW-RS and results. `0` takes a free port",
    )
    ae_title: Title = Field(default="THYRAD", description="The title that thyrad answers to, and calls as")
    routes: Path | None = Field(
        default=None, description="A TOML file of [routing rules](dicom-conformance.md#routing-rules)"
    )

    dicom_callers: str | None = Field(
        default=None,
        description="The allow-list: `TITLE@address`, `TITLE@network/bits` or `TITLE`, with commas between",
    )
    http_token: SecretStr | None = Field(
        default=None, description="What a router shows over HTTP; at least 16 characters"
    )
    tls_certificate: Path | None = Field(
        default=None, description="A PEM certificate with its chain. All ports then speak only TLS"
    )
    tls_key: Path | None = Field(
        default=None, description="Its unencrypted key, if that is a file of its own"
    )
    tls_client_ca: Path | None = Field(
        default=None,
        description="A PEM file of the authorities whose certificates DICOM and HL7 callers must show",
    )

    max_associations: int = Field(default=32, ge=1, le=256, description="DICOM associations at once")
    max_file_mb: int = Field(
        default=8192,
        ge=1,
        le=8192,
        description="The largest file that is taken. Memory does not grow with it",
    )
    min_free_mb: int = Field(
        default=500, ge=0, description="With less free in the spool, senders are told to retry"
    )

    @field_validator("host", mode="before")
    @classmethod
    def _an_address(cls, host: object) -> IPv4Address | IPv6Address:
        try:
            return ip_address("127.0.0.1" if host == "localhost" else str(host))
        except ValueError:
            raise ValueError("it should be one of this machine's IP addresses, or 0.0.0.0 for all") from None

    @field_validator("dicom_callers")
    @classmethod
    def _known_callers(cls, callers: str | None) -> str | None:
        _parse_callers(callers)
        return callers

    @field_validator("http_token")
    @classmethod
    def _hard_to_guess(cls, token: SecretStr | None) -> SecretStr | None:
        secret = token and token.get_secret_value()
        if secret and (len(secret) < MIN_TOKEN_CHARACTERS or not all("!" <= char <= "~" for char in secret)):
            raise ValueError(
                f"it should have at least {MIN_TOKEN_CHARACTERS} ASCII characters and no spaces; "
                "`openssl rand -hex 24` makes one"
            )
        return token

    @property
    def callers(self) -> list[Caller]:
        return _parse_callers(self.dicom_callers)


def _parse_callers(callers: str | None) -> list[Caller]:
    return [Caller.parse(entry) for entry in callers.split(",")] if callers else []
