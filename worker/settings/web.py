"""The settings of the web page and its logins."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, SecretStr, field_validator


class WebSettings(BaseModel):
    public_url: str | None = Field(
        default=None,
        description="Where browsers reach the page, such as `https://thyrad.example.org`. "
        "OpenID Connect needs it",
    )
    oidc_issuer: str | None = Field(
        default=None, description="The OpenID Connect provider. Once it is set, private links no longer work"
    )
    oidc_client_id: str = Field(default="thyrad", description="The client's id at the provider")
    oidc_client_secret: SecretStr | None = Field(
        default=None, description="The client's secret, unless it is a public client"
    )
    oidc_scopes: str = Field(default="profile", description="Scopes to ask for besides `openid`, with spaces")
    oidc_roles_claim: str = Field(
        default="roles", description="The claim that lists a user's roles or groups. Dots reach into objects"
    )
    oidc_viewers: str = Field(
        default="thyrad-viewer", description="Values of that claim which make a viewer, with `;` between"
    )
    oidc_readers: str = Field(default="thyrad-reader", description="Values which make a reader")
    oidc_operators: str = Field(default="thyrad-operator", description="Values which make an operator")
    session_hours: float = Field(default=12, gt=0, le=168, description="A login ends after this long")
    idle_minutes: float = Field(
        default=60, ge=5, le=10_080, description="A login also ends after this long without a request"
    )
    blinded_share: float = Field(
        default=0,
        ge=0,
        le=1,
        description="The share of arriving studies that is drawn for blinded reads, such as `0.1`. Give "
        "`serve` and `enqueue` the same",
    )

    @field_validator("public_url", "oidc_issuer")
    @classmethod
    def _encrypted(cls, url: str | None) -> str | None:
        if url is None:
            return None
        try:
            parts = urlsplit(url)
            safe = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))
            usable = safe and parts.hostname and parts.port != 0 and not (parts.query or parts.fragment)
        except ValueError:
            usable = False
        if not usable:
            raise ValueError("it should look like https://host.example.org; only localhost may use http")
        return url

    @field_validator("public_url")
    @classmethod
    def _a_whole_host(cls, url: str | None) -> str | None:
        if url and urlsplit(url).path.strip("/"):
            raise ValueError("it should have no path: the page needs a host name of its own")
        return url and url.rstrip("/")


def is_loopback(host: str | None) -> bool:
    """Whether the host is `localhost` or a loopback address."""
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False
