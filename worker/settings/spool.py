"""The settings of a spool on S3."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, SecretStr, field_validator

from worker.common.errors import SettingsError

_PATH = re.compile(r"/([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])((?:/[\w-][\w.-]*)*)/?", re.ASCII)


class Location(NamedTuple):
    """An S3 endpoint, a bucket's name, and a key prefix."""

    endpoint: str
    name: str
    prefix: str
    """Empty, or ending in a slash."""

    @classmethod
    def parse(cls, url: str) -> Self:
        try:
            parts = urlsplit(url)
            plain = parts.port != 0 and "@" not in parts.netloc and not (parts.query or parts.fragment)
        except ValueError:  # Its message quotes the URL, which may hold a password.
            plain = False
        if (
            plain
            and parts.scheme in {"http", "https"}
            and parts.hostname
            and (path := _PATH.fullmatch(parts.path))
        ):
            return cls(f"{parts.scheme}://{parts.netloc}", path[1], f"{path[2]}/".lstrip("/"))
        raise ValueError(
            "it should look like https://s3.example.org/bucket or https://host:9000/bucket/prefix"
        )

    def __str__(self) -> str:
        return f"{self.endpoint}/{self.name}/{self.prefix}".rstrip("/")


@dataclass(frozen=True)
class Bucket:
    """All that is needed to connect to the spool's bucket."""

    location: Location
    region: str
    ca_file: Path | None
    keys: tuple[str, str] | None = field(repr=False)
    """None where the operator has chosen the machine's role instead."""


class SpoolSettings(BaseModel):
    spool_url: str | None = Field(
        default=None,
        description="Keeps the spool on S3, at https://host/bucket or https://host/bucket/prefix. "
        "Unset, the spool is the folder `spool` in THYRAD_HOME.",
    )
    s3_access_key: SecretStr | None = Field(default=None, description="The id of the spool's S3 access key.")
    s3_secret_key: SecretStr | None = Field(default=None, description="The secret of that access key.")
    s3_use_role: bool = Field(
        default=False,
        description="Without an access key, use the AWS SDK's own search for credentials, such as a pod's or "
        "an instance's role. It may call STS and the instance metadata service.",
    )
    s3_region: str = Field(
        default="us-east-1",
        pattern=r"^[A-Za-z0-9-]+$",
        description="The region that S3 requests are signed for.",
    )
    s3_ca_file: Path | None = Field(
        default=None, description="A PEM file of the authorities to trust for the S3 server's certificate."
    )

    @field_validator("spool_url")
    @classmethod
    def _known_location(cls, url: str | None) -> str | None:
        return url and str(Location.parse(url))

    @property
    def bucket(self) -> Bucket | None:
        if self.spool_url is None:
            return None
        keys = None
        if self.s3_access_key and self.s3_secret_key:
            keys = (
                self.s3_access_key.get_secret_value().strip(),
                self.s3_secret_key.get_secret_value().strip(),
            )
        elif self.s3_access_key or self.s3_secret_key or not self.s3_use_role:
            raise SettingsError(
                "THYRAD_SPOOL_URL needs both THYRAD_S3_ACCESS_KEY and THYRAD_S3_SECRET_KEY, "
                "or neither and THYRAD_S3_USE_ROLE=true."
            )
        return Bucket(Location.parse(self.spool_url), self.s3_region, self.s3_ca_file, keys)
