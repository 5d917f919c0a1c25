"""The textbook's way: eager PyTorch in FP32 at batch 1, PyRadiomics on the frame, XGBoost's predictor."""

import cv2
import numpy as np
import onnx
import torch
import xgboost
from onnx.utils import Extractor

from pipeline.backends.torch_module import OnnxModule
from pipeline.core.graphs import Graph
from tests.benchmarks.baseline import Baseline
from tests.benchmarks.sides import BOOSTER, TEXTBOOK

# The exporter names each node after its module: the first voter selects columns, then runs the trees.
SELECTION, TREES = "/voters.0/voters.0.0/", "/voters.0/voters.0.1/"


class Textbook(Baseline):
    batch_size = TEXTBOOK.batch_size

    def __init__(self, bundle):
        super().__init__(bundle)
        grade = onnx.shape_inference.infer_shapes(onnx.load_from_string(bundle.graph(Graph.GRADE)))
        selection, last_of_trees = (
            [node for node in grade.graph.node if node.name.startswith(scope)][-1]
            for scope in (SELECTION, TREES)
        )
        self._columns, self._selected = selection.input[0], selection.output[0]
        self._margins = last_of_trees.output[0]
        part = Extractor(grade).extract_model
        self._find = OnnxModule(onnx.load_from_string(bundle.graph(Graph.FIND)))
        self._before_trees = OnnxModule(part(["crops", "features"], [self._columns, self._selected]))
        self._after_trees = OnnxModule(part([self._columns, self._margins], ["scores", "descriptors"]))
        self._booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(bundle.files[BOOSTER]))

    def run(self, graph, inputs):
        if graph is Graph.FIND:
            return _eager(self._find, inputs)
        fused = _eager(self._before_trees, inputs)
        selected = fused[self._selected]
        margins = self._booster.inplace_predict(selected, predict_type="margin").reshape(len(selected), -1)
        return _eager(self._after_trees, {self._columns: fused[self._columns], self._margins: margins})

    def radiomic_input(self, frame, candidate):
        pixels = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.ndim == 3 else frame.copy()
        view, mask = candidate.view, np.zeros(pixels.shape, bool)
        rows, columns = view.pixels.shape
        window = np.s_[view.top : view.top + rows, view.left : view.left + columns]
        pixels[window], mask[window] = view.pixels, candidate.mask & ~view.marks
        return pixels, mask


@torch.inference_mode()
def _eager(module, inputs):
    outputs = module({name: torch.from_numpy(array) for name, array in inputs.items()})
    return {name: tensor.numpy() for name, tensor in outputs.items()}
