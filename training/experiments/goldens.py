"""Gives a new bundle its golden phantoms."""

from io import BytesIO
from pathlib import Path

from pydicom.uid import DeflatedExplicitVRLittleEndian

from pipeline.backends.backend import BackendChoice
from pipeline.backends.select import open_backend
from pipeline.bundle.bundle import Bundle, assemble_bundle
from pipeline.core.errors import BundleError
from pipeline.core.findings import ImageFindings
from pipeline.inference.chain import Chain
from pipeline.inference.golden import FINDINGS, GOLDEN, analyse_images
from pipeline.phantoms.screen import ScreenStyle
from pipeline.phantoms.study import random_study

NODULES = 2
MAX_TRIES = 12
CLEAR_MARGIN = 0.08
"""How far a golden nodule's confidence must exceed the threshold, so that no rounding can lose it."""


def with_goldens(bundle: Bundle, cache: Path) -> Bundle:
    """Add golden phantoms and their findings on the `cpu` backend, which every installation has."""
    analyse = Chain(bundle, open_backend(BackendChoice.CPU, bundle.graphs, cache=cache, threads=1)).analyse
    threshold = bundle.manifest.find.detection_threshold
    images: dict[str, bytes] = {}
    golden: dict[str, ImageFindings] = {}
    for seed in range(MAX_TRIES):
        name = f"golden/{len(images) + 1}.dcm"
        image = {name: _phantom(seed)}
        if _is_clear((findings := analyse_images(image, analyse))[name], threshold):
            images |= image
            golden |= findings
        if len(images) == NODULES:
            files = {**bundle.files, **images, FINDINGS: GOLDEN.dump_json(golden) + b"\n"}
            return assemble_bundle(bundle.manifest, files)
    raise BundleError(
        "The outline network finds no clear nodule in the golden phantoms, so a worker could not check it. "
        "Train it for longer, or borrow a trained one with --outline-from."
    )


def _phantom(seed: int) -> bytes:
    dataset = random_study(seed, healthy=0, screen=ScreenStyle(rows=360, columns=480)).datasets()[seed % 2]
    dataset.file_meta.TransferSyntaxUID = DeflatedExplicitVRLittleEndian
    dataset.save_as(file := BytesIO(), enforce_file_format=True)
    return file.getvalue()


def _is_clear(findings: ImageFindings, threshold: float) -> bool:
    return len(findings.detections) == 1 and findings.detections[0].confidence > threshold + CLEAR_MARGIN
