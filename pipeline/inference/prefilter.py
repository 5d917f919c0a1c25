"""A fast INT8 or FP16 pre-filter that skips clearly healthy views. Every finding comes from FP32."""

from pathlib import Path

import numpy as np
from onnx import ModelProto

from pipeline.backends.backend import Backend, BackendChoice, run_finite
from pipeline.backends.fp16 import convert_to_fp16
from pipeline.backends.int8 import quantise_int8, range_probe
from pipeline.backends.onnx_edit import keep_outputs
from pipeline.backends.select import open_backend
from pipeline.backends.signature import parse_graph
from pipeline.bundle.bundle import Bundle
from pipeline.bundle.manifest import FindSettings
from pipeline.core.arrays import Mask, Pixels
from pipeline.core.graphs import Graph
from pipeline.nodules.maps import MIN_DOUBTFUL, UPSIDE_DOWN_THRESHOLD
from pipeline.phantoms.tissue import random_scan
from pipeline.views.enhance import enhance

MARGIN = 5.0
"""The pre-filter's odds must miss each threshold by this factor."""
EXAMPLES = 4


def screened_out(prefilter: Backend, views: Pixels, settings: FindSettings) -> Mask:
    """Return which of the enhanced views clearly show a neck, and clearly no nodule."""
    answer = run_finite(prefilter, Graph.FIND, {"views": views})
    lowest = min(settings.detection_threshold, MIN_DOUBTFUL if settings.second_look else 1)
    healthy = answer["presence"][:, 0] < _at_odds(lowest, 1 / MARGIN)
    if "upside_down" in answer:
        healthy &= answer["upside_down"][:, 0] < _at_odds(UPSIDE_DOWN_THRESHOLD, 1 / MARGIN)
    return healthy & (answer["neck"][:, 0] >= _at_odds(settings.neck_threshold, MARGIN))


def open_prefilter(bundle: Bundle, choice: BackendChoice, *, cache: Path, threads: int) -> Backend:
    """On the backend that runs the bundle, so `choice` is not `auto`."""
    if choice is not BackendChoice.CPU:
        return open_backend(choice, {Graph.FIND: gpu_prefilter(bundle)}, cache=cache, threads=threads)
    triage = _triage(bundle)
    probe = open_backend(choice, {Graph.FIND: _saved(range_probe(triage))}, cache=cache, threads=1)
    ranges = run_finite(probe, Graph.FIND, {"views": _examples(bundle.manifest.find)})
    return open_backend(
        choice, {Graph.FIND: _saved(quantise_int8(triage, ranges))}, cache=cache, threads=threads
    )


def gpu_prefilter(bundle: Bundle) -> bytes:
    return _saved(convert_to_fp16(_triage(bundle)))


def _triage(bundle: Bundle) -> ModelProto:
    """The find graph without its maps. No nodule's confidence exceeds its view's presence."""
    model = parse_graph(Graph.FIND, bundle.graph(Graph.FIND))
    keep_outputs(model.graph, {"presence", "neck", "upside_down"})
    return model


def _examples(settings: FindSettings) -> Pixels:
    view = settings.view
    scans = (random_scan(seed, view.rows, view.columns, nodules=seed % 2) for seed in range(EXAMPLES))
    return np.stack([enhance(scan.pixels, view) for scan in scans])[:, None]


def _at_odds(probability: float, times: float) -> float:
    return probability * times / (probability * times + 1 - probability)


def _saved(model: ModelProto) -> bytes:
    return bytes(model.SerializeToString(deterministic=True))
