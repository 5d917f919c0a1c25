"""Every setting, read from `THYRAD_*` environment variables."""

import os
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from pipeline.backends.backend import BackendChoice, Precision
from pipeline.core.descriptors import System
from pipeline.study.risk import DEFAULT_PREVALENCE
from worker.common.errors import SettingsError
from worker.settings.delivery import DeliverySettings
from worker.settings.hl7 import Hl7Settings
from worker.settings.monitoring import MonitoringSettings
from worker.settings.priors import PriorSettings
from worker.settings.report import ReportSettings
from worker.settings.retention import RetentionSettings
from worker.settings.server import ServerSettings
from worker.settings.spool import SpoolSettings
from worker.settings.web import WebSettings

PREFIX = "THYRAD_"

Place = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
LogLevel = Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)]


class Settings(
    BaseSettings,
    ServerSettings,
    WebSettings,
    ReportSettings,
    MonitoringSettings,
    SpoolSettings,
    RetentionSettings,
    PriorSettings,
    DeliverySettings,
    Hl7Settings,
):
    """All of thyrad's settings. The field `home` is read from `THYRAD_HOME`, and so on."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    home: Place = Field(
        default_factory=lambda: platformdirs.user_data_path("thyrad"),
        description="Holds the spool (`spool/`) and the SQLite database (`thyrad.db`). Both are patient data",
    )
    cache: Place = Field(
        default_factory=lambda: platformdirs.user_cache_path("thyrad"),
        description="Holds TensorRT engines. No patient data; safe to delete",
    )
    database_url: SecretStr | None = Field(
        default=None,
        description="`postgresql://user:password@host/database`, with libpq's options such as "
        "`?sslmode=verify-full` or a list of hosts for failover, or `sqlite:////path/file.db`. It must be "
        "UTF-8. Unset, SQLite in `THYRAD_HOME`",
    )
    broker_url: SecretStr | None = Field(
        default=None,
        description="`redis://host:6379/0`, or `rediss://` for TLS, with `?ssl_ca_certs=FILE` for a private "
        "authority. Unset, workers watch the database",
    )

    bundle: Place | None = Field(
        default=None, description="A bundle's folder or zip archive. Unset, the starter bundle"
    )
    backend: BackendChoice = Field(
        default=BackendChoice.AUTO, description="`auto` takes the first of the others that is present"
    )
    precision: Precision = Field(
        default=Precision.AUTO,
        description="`auto` is INT8 on a CPU and FP16 on a GPU",
    )
    system: System | None = Field(
        default=None,
        description="The site's primary grading system; the others are stored too. Unset, `acr`",
    )
    read_screen: bool = Field(
        default=True,
        description="Read captions, calipers and result boxes from the images",
    )
    vocabulary: Place | None = Field(
        default=None,
        description="A TOML file with the site's own words and codes for captions and measurements",
    )
    prevalence: float = Field(
        default=DEFAULT_PREVALENCE,
        gt=0,
        lt=1,
        description="The share of cancers among the nodules that the site scans, such as `0.05`. Each risk "
        "of malignancy assumes it",
    )

    processes: int | None = Field(
        default=None,
        ge=1,
        le=1024,
        description="Processes that analyse at once. Unset, one for each core that CPU affinity and a "
        "cgroup v2 limit allow",
    )
    batch_size: int = Field(
        default=16,
        ge=1,
        le=1024,
        description="The most frames in a batch. A longer cine loop is a batch by itself",
    )
    flush_seconds: float = Field(
        default=0.05, ge=0, le=60, description="How long an image may wait for its batch to fill"
    )
    quiet_seconds: float = Field(
        default=60,
        ge=0,
        le=86_400,
        description="How long after its last image a study closes, unless its sender closes it. `grade` and "
        "`enqueue` close theirs as they end",
    )
    lease_seconds: float = Field(
        default=20,
        ge=1,
        le=86_400,
        description="How long a batch may go without progress before another worker takes it",
    )

    log_level: LogLevel | None = Field(
        default=None, description="Unset, `info` for `worker` and `serve`, and otherwise `warning`"
    )

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, url: SecretStr | None) -> SecretStr | None:
        schemes = {"postgresql", "postgres", "postgresql+psycopg", "sqlite"}
        return _checked(url, schemes, "postgresql://user:password@host/database or sqlite:////path/file.db")

    @field_validator("broker_url")
    @classmethod
    def _known_broker(cls, url: SecretStr | None) -> SecretStr | None:
        return _checked(url, {"redis", "rediss"}, "redis://host:6379/0")

    @property
    def spool(self) -> Path:
        return self.home / "spool"


def _checked(url: SecretStr | None, schemes: set[str], example: str) -> SecretStr | None:
    if url is None:
        return None
    try:
        text = url.get_secret_value()
        # PostgreSQL's may list servers, which `urlsplit` cannot read. The store checks those.
        listed = text.startswith("postgres") and "," in text.rpartition("@")[2]
        parts = urlsplit(text.partition("//")[0] if listed else text)
        usable = parts.scheme in schemes and parts.port != 0
    except ValueError:  # Its message quotes the URL, which may hold a password.
        usable = False
    if not usable or "://" not in url.get_secret_value():
        raise ValueError(f"it should look like {example}")
    return url


def load_settings() -> Settings:
    """Read the settings from the environment. A `SettingsError` names each variable that is not valid."""
    try:
        return Settings()
    except ValidationError as error:
        problems = (
            f"{PREFIX}{str(problem['loc'][0]).upper()} is not valid: "
            f"{problem['msg'].removeprefix('Value error, ').replace('Input should', 'it should')}."
            for problem in error.errors()
        )
        raise SettingsError(" ".join(problems)) from None


def usable_cores() -> int:
    """Return the number of cores that this process may use, within its container's CPU limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
    except (OSError, ValueError):  # No control group, or its limit reads "max".
        return cores
    return max(1, min(cores, round(quota / period)))
