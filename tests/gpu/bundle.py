import os
from pathlib import Path

from pipeline.bundle.bundle import load_bundle
from pipeline.core.graphs import Graph
from pipeline.inference.prefilter import gpu_prefilter


def graphs_under_test():
    """All that a worker runs on a GPU, from THYRAD_BUNDLE or the starter."""
    bundle = load_bundle(Path(path) if (path := os.environ.get("THYRAD_BUNDLE")) else None)
    exact = {str(graph): (graph, content) for graph, content in bundle.graphs.items()}
    return {"prefilter": (Graph.FIND, gpu_prefilter(bundle)), **exact}
