import os
from pathlib import Path

from pipeline.backends.backend import Graph
from pipeline.bundle.bundle import load_bundle
from pipeline.inference.prefilter import gpu_sieve


def graphs_under_test():
    """All that a worker runs on a GPU, from THYRAD_BUNDLE or the starter."""
    bundle = load_bundle(Path(path) if (path := os.environ.get("THYRAD_BUNDLE")) else None)
    exact = {str(graph): (graph, content) for graph, content in bundle.graphs.items()}
    return {"sieve": (Graph.FIND, gpu_sieve(bundle)), **exact}
