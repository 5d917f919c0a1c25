"""Gives a new bundle its golden phantoms."""

from collections.abc import Iterator
from io import BytesIO

from pydicom.uid import DeflatedExplicitVRLittleEndian

from pipeline.backends.backend import BackendChoice
from pipeline.backends.cpu import CpuBackend
from pipeline.bundle.bundle import Bundle, assemble_bundle
from pipeline.core.errors import BundleError
from pipeline.core.findings import ImageFindings
from pipeline.inference.chain import Chain
from pipeline.inference.golden import FINDINGS, GOLDEN, analyse_images, differences
from pipeline.inference.precision import graphs_for
from pipeline.phantoms.screen import ScreenStyle
from pipeline.phantoms.study import random_study

NODULES = 2
MAX_TRIES = 12
CLEAR_MARGIN = 0.08
"""How far a golden nodule's confidence must exceed the threshold, so that no rounding can lose it."""
TOLERANCE = 0.5
"""The share of the golden check's limits that INT8 may use here. The rest is for other processors."""


class QuantisationError(BundleError):
    """A bundle's findings change too much in INT8."""


def with_goldens(bundle: Bundle) -> Bundle:
    """Add golden phantoms with their FP32 findings. INT8 must reproduce them with room to spare."""
    exact = reduced = Chain(bundle, CpuBackend(bundle.graphs, threads=1))
    if bundle.ranges:
        reduced = Chain(bundle, CpuBackend(graphs_for(bundle, BackendChoice.CPU), threads=1))
    threshold = bundle.manifest.find.detection_threshold
    images: dict[str, bytes] = {}
    golden: dict[str, ImageFindings] = {}
    clear = 0
    for phantom in _candidates(bundle):
        name = f"golden/{len(images) + 1}.dcm"
        findings = analyse_images({name: phantom}, exact.analyse)[name]
        if phantom in images.values() or not _is_clear(findings, threshold):
            continue
        clear += 1
        if not any(differences(findings, analyse_images({name: phantom}, reduced.analyse)[name], TOLERANCE)):
            images[name], golden[name] = phantom, findings
        if len(images) == NODULES:
            files = {**bundle.files, **images, FINDINGS: GOLDEN.dump_json(golden) + b"\n"}
            return assemble_bundle(bundle.manifest, files)
    if clear >= NODULES:
        raise QuantisationError("INT8 changes the findings of the golden phantoms too much.")
    raise BundleError(
        "The outline network finds no clear nodule in the golden phantoms, so a worker could not check it. "
        "Train it for longer, or borrow a trained one with --outline-from."
    )


def _candidates(bundle: Bundle) -> Iterator[bytes]:
    """Yield the phantoms that the bundle has already, and then new ones."""
    yield from (bundle.files[name] for name in GOLDEN.validate_json(bundle.files.get(FINDINGS, b"{}")))
    yield from map(_phantom, range(MAX_TRIES))


def _phantom(seed: int) -> bytes:
    dataset = random_study(seed, healthy=0, screen=ScreenStyle(rows=360, columns=480)).datasets()[seed % 2]
    dataset.file_meta.TransferSyntaxUID = DeflatedExplicitVRLittleEndian
    dataset.save_as(file := BytesIO(), enforce_file_format=True)
    return file.getvalue()


def _is_clear(findings: ImageFindings, threshold: float) -> bool:
    return len(findings.detections) == 1 and findings.detections[0].confidence > threshold + CLEAR_MARGIN
