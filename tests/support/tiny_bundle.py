"""A bundle of a few kilobytes that outlines dark patches and grades them by shape, and phantoms for it."""

import cv2
import numpy as np
import onnx.parser

from pipeline.backends.backend import BackendChoice
from pipeline.backends.select import open_backend
from pipeline.bundle.bundle import assemble_bundle, graph_file, save_bundle
from pipeline.bundle.manifest import Enhancement, FindSettings, GradeSettings, Manifest
from pipeline.core.graphs import Graph
from pipeline.dicom.header import Region, RegionKind
from pipeline.inference.chain import Chain
from pipeline.inference.golden import FINDINGS, GOLDEN, analyse_images
from pipeline.phantoms.dicom import Exam, save, to_dicom
from tests.support.detections import KWAK

ROWS, COLUMNS = 128, 160

FIND = """
<ir_version: 9, opset_import: ["": 18]>
find (uint8[N, 1, 64, 64] views)
    => (float[N, 64, 64] nodule, float[N, 64, 64] gland, float[N, 1] presence, float[N, 1] neck)
<float dark = {80}, int64[1] channel = {1}, int64[8] border = {0, 0, 1, 1, 0, 0, 1, 1},
 float[1, 1, 3, 3] blur = {0.1, 0.1, 0.1, 0.1, 0.2, 0.1, 0.1, 0.1, 0.1}> {
    grey = Cast<to = 1>(views)
    smooth = Conv<kernel_shape = [3, 3]>(grey, blur)
    padded = Pad<mode = "edge">(smooth, border)
    darkness = Sub(dark, padded)
    likely = Sigmoid(darkness)
    nodule = Squeeze(likely, channel)
    bright = Sigmoid(padded)
    gland = Squeeze(bright, channel)
    likeliest = GlobalMaxPool(likely)
    presence = Flatten(likeliest)
    brightest = GlobalMaxPool(bright)
    neck = Flatten(brightest)
}
"""
GRADE = """
<ir_version: 9, opset_import: ["": 18]>
grade (uint8[N, 2, 32, 32] crops, float[N, 1] features) => (float[N, 6] scores, float[N, 2] descriptors)
<float[1, 6] slopes = {0, 2, 4, 6, 8, 10}, float[6] offsets = {0, -1, -2.5, -4.5, -7, LAST},
 float[2, 2] mixture = {0, 0.01, 0, 0.01}> {
    logits = Gemm(features, slopes, offsets)
    scores = Softmax(logits)
    grey = Cast<to = 1>(crops)
    pooled = GlobalAveragePool(grey)
    means = Flatten(pooled)
    solidity = MatMul(means, mixture)
    descriptors = Softmax(solidity)
}
"""


def speckle(exam, number=1, radii=None):
    """Layers of tissue, with a dark ellipse if given its radii across and down."""
    down, across = np.ogrid[:ROWS, :COLUMNS]
    tissue = (140 + 25 * np.sin(down / 7 + across / 15)).astype(np.uint8)
    if radii:
        cv2.ellipse(tissue, (80, 64), radii, 0, 0, 360, 40, cv2.FILLED)
    grain = cv2.blur(np.random.default_rng(number).normal(1, 0.25, tissue.shape), (3, 2))
    pixels = (tissue * grain).clip(0, 255).astype(np.uint8)
    return to_dicom(
        pixels, exam, number, regions=[Region(RegionKind.TISSUE, 0, 0, COLUMNS, ROWS, (0.25, 0.25))]
    )


def write_tiny_bundle(folder, scratch, *, alarmist=False):
    """An `alarmist` gives every nodule the highest category."""
    manifest = Manifest(
        name="tiny",
        labels=KWAK,
        find=FindSettings(view=Enhancement(rows=64, columns=64)),
        grade=GradeSettings(
            crop=Enhancement(rows=32, columns=32),
            features=("sono.height_over_width",),
            descriptors=("composition.mixed", "composition.solid"),
        ),
    )
    texts = {Graph.FIND: FIND, Graph.GRADE: GRADE.replace("LAST", "20" if alarmist else "-10")}
    graphs = {graph: onnx.parser.parse_model(text).SerializeToString() for graph, text in texts.items()}
    files = {graph_file(graph): content for graph, content in graphs.items()}
    phantoms = {"golden/1.dcm": save(speckle(Exam("golden"), 1, (30, 22)), scratch / "1.dcm").read_bytes()}
    backend = open_backend(BackendChoice.CPU, graphs, cache=scratch, threads=1)
    findings = analyse_images(phantoms, Chain(assemble_bundle(manifest, files), backend).analyse)
    bundle = assemble_bundle(manifest, files | phantoms | {FINDINGS: GOLDEN.dump_json(findings)})
    save_bundle(bundle, folder)
    return bundle.id
