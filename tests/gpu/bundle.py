import os
from functools import cache
from pathlib import Path

from pipeline.backends.backend import BackendChoice, Precision
from pipeline.bundle.bundle import load_bundle
from pipeline.inference.precision import graphs_for


@cache
def graphs_under_test(precision=Precision.AUTO):
    """The graphs of THYRAD_BUNDLE or the starter, as a worker runs them on a GPU."""
    bundle = load_bundle(Path(path) if (path := os.environ.get("THYRAD_BUNDLE")) else None)
    return graphs_for(bundle, BackendChoice.CUDA, precision)
