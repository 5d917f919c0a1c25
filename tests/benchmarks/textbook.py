"""The same analysis as a textbook would build it, one image at a time from the usual libraries.

Where no library does a step (scan area, marks, outlines, the sonographic features), thyrad's own code does
it, which can only flatter this side.
"""

import logging
from dataclasses import replace

import cv2
import numpy as np
import onnx
import pydicom
import SimpleITK as sitk  # noqa: N813
import torch
import xgboost
from onnx.utils import Extractor
from radiomics.featureextractor import RadiomicsFeatureExtractor

from pipeline.analysis import pixel_aspect
from pipeline.backends.backend import Graph
from pipeline.backends.torch_module import OnnxModule
from pipeline.errors import RefusalError
from pipeline.findings import ImageFindings
from pipeline.nodules.cine import Glimpse
from pipeline.nodules.maps import map_views
from pipeline.nodules.outlines import find_candidates
from pipeline.nodules.sightings import Measured
from pipeline.outcomes import Outcome, Reason
from pipeline.reading.image import read_header
from pipeline.views.split import views_of

BOOSTER = "boosters/0.json"
RADIOMICS = "radiomics."
# The exporter names each node after its module: the first voter selects columns, then runs the trees.
SELECTION, TREES = "/voters.0/voters.0.0/", "/voters.0/voters.0.1/"


class Networks:
    """A bundle's networks in eager FP32 PyTorch, with XGBoost's own predictor for the trees."""

    def __init__(self, bundle):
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


class Radiomics:
    """PyRadiomics with its default settings, for the classes of feature that the bundle reads."""

    def __init__(self, names):
        logging.getLogger("radiomics").setLevel(logging.ERROR)
        self._names = names
        self._extractor = RadiomicsFeatureExtractor()
        self._extractor.disableAllFeatures()
        for kind in {name.split(".")[1] for name in names}:
            self._extractor.enableFeatureClassByName(kind)

    def measure(self, frame, candidate):
        if not self._names:
            return {}
        view = candidate.view
        # With uint8 pixels and NumPy 2, PyRadiomics's bin edges overflow.
        image = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.ndim == 3 else frame).astype(np.float32)
        mask = np.zeros(image.shape, np.uint8)
        window = np.s_[
            view.top : view.top + view.pixels.shape[0], view.left : view.left + view.pixels.shape[1]
        ]
        image[window], mask[window] = view.pixels, candidate.mask & ~view.marks
        values = self._extractor.execute(sitk.GetImageFromArray(image), sitk.GetImageFromArray(mask))
        return {name: values[name.replace(RADIOMICS, "original_").replace(".", "_")] for name in self._names}


class Textbook:
    def __init__(self, bundle):
        self._manifest = manifest = bundle.manifest
        self._networks = Networks(bundle)
        self._radiomics = Radiomics([name for name in manifest.grade.features if name.startswith(RADIOMICS)])
        others = tuple(name for name in manifest.grade.features if not name.startswith(RADIOMICS))
        grade = manifest.grade.model_copy(update={"features": others})
        self._without_radiomics = manifest.model_copy(update={"grade": grade})

    def analyse(self, path):
        """The SOP Instance UID of a still, and its findings."""
        header, settings = read_header(path), self._manifest.find
        frame = pydicom.dcmread(path).pixel_array
        try:
            views = views_of(frame, header)
        except RefusalError as refusal:
            return header.sop_uid, ImageFindings.refused(refusal)
        mapped = [(view, *map_views(self._networks, [view], settings.view)) for view in views]
        necks = [(view, maps) for view, maps in mapped if maps.neck >= settings.neck_threshold]
        if not necks:
            return header.sop_uid, ImageFindings(Outcome.SKIPPED, Reason.NOT_A_NECK)
        sightings = tuple(
            self._grade(frame, candidate, header.plane)
            for view, maps in necks
            for candidate in find_candidates(view, maps, settings, pixel_aspect(view, header.pixel_aspect))
        )
        numbered = tuple(replace(sighting, track=track) for track, sighting in enumerate(sightings))
        return header.sop_uid, ImageFindings(Outcome.ANALYSED, frames_analysed=1, sightings=numbered)

    def _grade(self, frame, candidate, plane):
        nodule = Measured.of(Glimpse(0, candidate, candidate.mask.sum()), 0, plane, self._without_radiomics)
        values = dict(zip(self._without_radiomics.grade.features, nodule.features, strict=True))
        values |= self._radiomics.measure(frame, candidate)
        features = np.array([values[name] for name in self._manifest.grade.features], np.float32)
        answer = self._networks.run(Graph.GRADE, {"crops": nodule.crop[None], "features": features[None]})
        return nodule.graded(answer["scores"][0], answer["descriptors"][0], self._manifest)


@torch.inference_mode()
def _eager(module, inputs):
    outputs = module({name: torch.from_numpy(array) for name, array in inputs.items()})
    return {name: tensor.numpy() for name, tensor in outputs.items()}
