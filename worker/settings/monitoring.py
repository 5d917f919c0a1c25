"""The settings of metrics and health checks."""

from ipaddress import IPv4Address

from pydantic import BaseModel, Field, IPvAnyAddress


class MonitoringSettings(BaseModel):
    start_seconds: float | None = Field(
        default=None,
        ge=1,
        le=86_400,
        description="How long a process may take to load its bundle before it counts as hung. Unset, 300 on "
        "the CPU, and 1800 on a GPU, whose engines may have to be built",
    )
    metrics_port: int | None = Field(
        default=None,
        ge=0,
        le=65_535,
        description="Where `serve` and `worker` answer `/metrics`, `/healthz` and `/readyz`, in plain HTTP. "
        "`0` takes a free port, which `watching_started` logs. Unset, nothing is counted",
    )
    metrics_host: IPvAnyAddress = Field(
        default=IPv4Address("127.0.0.1"),
        description="The IP address of that port; `0.0.0.0` or `::` for all. It gives out no patient data",
    )
