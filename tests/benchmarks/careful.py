"""A careful engineer's way: ONNX Runtime in FP32 and in batches, and PyRadiomics on crops."""

import importlib
import os

from pipeline.core.graphs import BUNDLE_GRAPHS
from pipeline.features.radiomics.region import cut_region
from tests.benchmarks.baseline import Baseline
from tests.benchmarks.sides import CAREFUL


class Careful(Baseline):
    batch_size = CAREFUL.batch_size

    def __init__(self, bundle):
        super().__init__(bundle)
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is on by default, and read as the library loads.
        runtime = importlib.import_module("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        self._sessions = {
            graph: runtime.InferenceSession(bundle.graph(graph), options, ["CPUExecutionProvider"])
            for graph in BUNDLE_GRAPHS
        }

    def run(self, graph, inputs):
        session = self._sessions[graph]
        names = [output.name for output in session.get_outputs()]
        return dict(zip(names, session.run(names, inputs), strict=True))

    def radiomic_input(self, _frame, candidate):
        """The very pixels that thyrad measures."""
        region = cut_region(candidate)
        return region.pixels, region.tissue
