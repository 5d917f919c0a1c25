"""Opens a chain, and checks it against its bundle's golden findings."""

from pathlib import Path

import cv2

from pipeline.backends.backend import BackendChoice
from pipeline.backends.select import open_backend
from pipeline.bundle.bundle import load_bundle
from pipeline.inference.chain import Chain
from pipeline.inference.golden import check_golden
from pipeline.inference.prefilter import open_prefilter


def open_local_chain(bundle: Path | None, choice: BackendChoice, *, cache: Path, threads: int) -> Chain:
    """Load a bundle (the starter by default) onto a backend in this process."""
    loaded = load_bundle(bundle)
    backend = open_backend(choice, loaded.graphs, cache=cache, threads=threads)
    return checked(Chain(loaded, backend, open_prefilter(loaded, backend.name, cache=cache, threads=threads)))


def checked(chain: Chain) -> Chain:
    """Return the chain if it reproduces its bundle's golden findings. Otherwise raise BundleError."""
    # A frame is too small to share between cores, and the other cores have frames of their own.
    cv2.setNumThreads(0)
    check_golden(chain.bundle, chain.analyse, chain.backend.description)
    return chain
