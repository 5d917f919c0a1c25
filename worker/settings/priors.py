"""The settings for fetching a patient's earlier studies from the PACS."""

from pathlib import Path

from pydantic import BaseModel, Field, SecretStr, field_validator

from worker.settings.delivery import Address, check_token
from worker.settings.server import Title


class PriorSettings(BaseModel):
    priors_source: SecretStr | None = Field(
        default=None,
        description="The PACS, written like THYRAD_DESTINATION: `dicom://` for C-FIND and C-MOVE, or a "
        "DICOMweb root. Give `enqueue` the same. Unset, nothing is fetched",
    )
    priors_source_token: SecretStr | None = Field(default=None, description="A bearer token for DICOMweb")
    priors_source_ca: Path | None = Field(default=None, description="As THYRAD_DESTINATION_CA")
    priors_source_certificate: Path | None = Field(
        default=None, description="As THYRAD_DESTINATION_CERTIFICATE"
    )
    priors_source_key: Path | None = Field(default=None, description="As THYRAD_DESTINATION_KEY")
    priors_ae_title: Title = Field(
        default="THYRAD-PRIORS", description="The C-MOVE destination. It takes only requested studies"
    )
    priors_limit: int = Field(
        default=3, ge=1, le=50, description="How many priors a study gets: the oldest, then the newest ones"
    )
    priors_years: int = Field(default=10, ge=1, le=100, description="How far back to search")
    priors_descriptions: str | None = Field(
        default=None, description="More study descriptions that mean the thyroid, such as `UTHY,US-07*`"
    )
    priors_timeout_seconds: float = Field(
        default=120, gt=0, le=3600, description="How long the PACS may be silent"
    )
    priors_retry_seconds: float = Field(
        default=15, ge=0, le=3600, description="The first wait. It doubles up to 64 times this"
    )

    @field_validator("priors_source")
    @classmethod
    def _known_source(cls, url: SecretStr | None) -> SecretStr | None:
        if url:
            Address.parse(url.get_secret_value())
        return url

    _token_fits_a_header = field_validator("priors_source_token")(check_token)

    @property
    def priors_address(self) -> Address | None:
        return Address.parse(self.priors_source.get_secret_value()) if self.priors_source else None

    def is_priors_title(self, title: str) -> bool:
        """Return whether an association that calls this AE title is the answer to a C-MOVE."""
        return title == self.priors_ae_title and bool((address := self.priors_address) and address.title)
