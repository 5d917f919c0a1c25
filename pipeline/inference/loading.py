"""Opens a chain, and checks it against its bundle's golden findings."""

from dataclasses import replace
from pathlib import Path

import cv2

from pipeline.annotations.reader import ScreenReader, compile_kernels
from pipeline.annotations.recogniser import Recogniser, checked_text_backend
from pipeline.annotations.text_graph import text_graphs
from pipeline.annotations.vocabulary import Vocabulary
from pipeline.backends.backend import Backend, BackendChoice, Precision
from pipeline.backends.select import open_backend, resolve
from pipeline.bundle.bundle import load_bundle
from pipeline.inference.chain import Chain
from pipeline.inference.golden import check_golden
from pipeline.inference.precision import graphs_for


def open_local_chain(
    bundle: Path | None,
    choice: BackendChoice,
    *,
    cache: Path,
    threads: int,
    precision: Precision = Precision.AUTO,
    vocabulary: Vocabulary | None = None,
) -> Chain:
    """Load a bundle (the starter by default) onto a backend. With a vocabulary, the chain reads screens."""
    loaded, choice = load_bundle(bundle), resolve(choice)
    backend = open_backend(choice, graphs_for(loaded, choice, precision), cache=cache, threads=threads)
    chain = checked(Chain(loaded, backend))
    if vocabulary is None:
        return chain
    return with_reader(chain, open_text_backend(choice, cache=cache), vocabulary)


def open_text_backend(choice: BackendChoice, *, cache: Path, shared_memory: bool = False) -> Backend:
    """Open and check the text recogniser. A GPU needs fixed widths, and so do batches in shared memory."""
    graphs = text_graphs(fixed_widths=shared_memory or resolve(choice) is not BackendChoice.CPU)
    return checked_text_backend(open_backend(choice, graphs, cache=cache, threads=1))


def with_reader(chain: Chain, text_backend: Backend, vocabulary: Vocabulary | None) -> Chain:
    """Add screen reading to a chain, if there is a vocabulary."""
    if vocabulary is None:
        return chain
    compile_kernels()
    return replace(chain, reader=ScreenReader(Recogniser(text_backend), vocabulary))


def checked(chain: Chain) -> Chain:
    """Return the chain if it reproduces its bundle's golden findings. Otherwise raise BundleError."""
    # A frame is too small to share between cores, and the other cores have frames of their own.
    cv2.setNumThreads(0)
    check_golden(chain.bundle, chain.analyse, chain.description)
    return chain
