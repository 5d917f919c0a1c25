"""Describes a running worker and the model that it serves."""

import os
import secrets
import socket
from dataclasses import dataclass, field

from pipeline.bundle.manifest import Manifest
from pipeline.core.errors import BundleError


@dataclass(frozen=True)
class Model:
    """A bundle that has reproduced its golden findings on a backend."""

    bundle_id: str
    manifest: Manifest = field(repr=False)
    backend: str

    def __str__(self) -> str:
        return f"Backend {self.backend}, bundle {self.bundle_id} ({self.manifest.status})."


def _new_id() -> str:
    return f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(2)}"


@dataclass(frozen=True)
class Worker:
    """One running command, with all of its processes."""

    model: Model
    processes: int
    id: str = field(default_factory=_new_id)
    scope: frozenset[int] | None = field(default=None, repr=False)
    """The only studies that it may analyse, aggregate or take over, if it is not to serve the whole site."""

    def require(self, model: Model) -> None:
        """Raise `BundleError` if a replacement process has loaded a different bundle from this worker's."""
        if model.bundle_id != self.model.bundle_id:
            raise BundleError("The bundle's files have changed since this worker started. Start it again.")
