import os
from pathlib import Path

import pipeline
from pipeline.backends.backend import Graph


def graphs_under_test():
    """From THYRAD_BUNDLE's folder or the starter. Read directly, to run on a bare PyTorch image."""
    folder = Path(os.environ.get("THYRAD_BUNDLE") or Path(pipeline.__file__).parent / "starter")
    return {graph: (folder / f"{graph}.onnx").read_bytes() for graph in Graph}
