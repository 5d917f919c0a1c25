"""A bundle's golden phantoms: pixels with the findings that any sound installation must reproduce."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import TypeAdapter

from pipeline.bundle.bundle import Bundle
from pipeline.core.errors import BundleError
from pipeline.core.findings import Detection, ImageFindings
from pipeline.nodules.overlap import dice, fill_outlines

FINDINGS = "golden/findings.json"
GOLDEN = TypeAdapter(dict[str, ImageFindings])

# The findings are FP32's. There is room for INT8, FP16 and another processor's rounding.
MIN_DICE = 0.97
PROBABILITY_TOLERANCE = 0.08
SIZE_TOLERANCE_MM = 0.5

Analyse = Callable[[Sequence[Path]], list[ImageFindings]]


def check_golden(bundle: Bundle, analyse: Analyse, backend: str) -> None:
    expected = GOLDEN.validate_json(bundle.files.get(FINDINGS, b"{}"))
    if not any(findings.detections for findings in expected.values()):
        raise BundleError(f"Bundle {bundle.id} has no golden nodule to be checked by. Export it again.")
    found = analyse_images({name: bundle.files[name] for name in expected}, analyse)
    for name in expected:
        if difference := next(differences(expected[name], found[name]), None):
            raise BundleError(
                f"Bundle {bundle.id} does not reproduce its golden findings on {backend}: in {name}, "
                f"{difference}. Its results could not be trusted here. Reinstall thyrad with its pinned "
                "versions, or try THYRAD_PRECISION=fp32 or another backend."
            )


def analyse_images(images: Mapping[str, bytes], analyse: Analyse) -> dict[str, ImageFindings]:
    with TemporaryDirectory(prefix="thyrad-golden-") as folder:
        paths = [Path(folder, str(number)) for number in range(len(images))]
        for path, content in zip(paths, images.values(), strict=True):
            path.write_bytes(content)
        return dict(zip(images, analyse(paths), strict=True))


def differences(expected: ImageFindings, found: ImageFindings, tolerance: float = 1.0) -> Iterator[str]:
    """Yield each difference that is too large. `tolerance` scales the limits."""
    if found.reason != expected.reason:
        yield f"the image was {found.outcome} ({found.detail or 'with no complaint'})"
    if len(found.detections) != len(expected.detections):
        yield f"{len(found.detections)} nodules were found instead of {len(expected.detections)}"
        return
    for golden, detection in zip(expected.detections, found.detections, strict=True):
        if (agreement := outline_dice(golden, detection)) < 1 - tolerance * (1 - MIN_DICE):
            yield f"an outline moved (Dice {agreement:.3f})"
        if abs(_size_mm(golden) - _size_mm(detection)) > tolerance * SIZE_TOLERANCE_MM:
            yield f"a nodule measures {_size_mm(detection)} mm instead of {_size_mm(golden)}"
        for name, gap in probability_gaps(golden, detection).items():
            if gap > tolerance * PROBABILITY_TOLERANCE:
                yield f"the probability of {name} is off by {gap:.3f}"


def outline_dice(first: Detection, second: Detection) -> float:
    _, _, columns, rows = map(max, first.view_box, second.view_box)
    return dice(fill_outlines([first.outline], rows, columns), fill_outlines([second.outline], rows, columns))


def probability_gaps(first: Detection, second: Detection) -> dict[str, float]:
    """By class and descriptor. One that is missing on one side, or is not a number, is off by 1."""
    ours, theirs = _probabilities(first), _probabilities(second)
    gaps = {name: abs(ours.get(name, math.nan) - theirs.get(name, math.nan)) for name in ours | theirs}
    return {name: 1.0 if math.isnan(gap) else gap for name, gap in gaps.items()}


def _size_mm(detection: Detection) -> float:
    return detection.size.largest_mm if detection.size else 0.0


def _probabilities(detection: Detection) -> dict[str, float]:
    groups = (detection.scores, *astuple(detection.descriptors), {"a nodule": detection.confidence})
    return {str(name): probability for group in groups for name, probability in group.items()}
