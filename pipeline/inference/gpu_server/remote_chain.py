"""Opens a chain whose graphs run in GPU server processes."""

from pathlib import Path

from pipeline.annotations.vocabulary import Vocabulary
from pipeline.bundle.bundle import load_bundle
from pipeline.inference.chain import Chain
from pipeline.inference.gpu_server.client import RemoteBackend
from pipeline.inference.gpu_server.supervisor import GpuServers
from pipeline.inference.loading import checked, with_reader


def open_remote_chain(
    bundle: Path | None, servers: GpuServers, vocabulary: Vocabulary | None = None
) -> Chain:
    """Load a bundle (the starter by default). The servers must hold the same one."""
    loaded = load_bundle(bundle)
    backend = RemoteBackend(servers, loaded.id)
    return with_reader(checked(Chain(loaded, backend)), backend, vocabulary)
