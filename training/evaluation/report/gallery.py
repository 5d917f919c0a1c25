"""The report's patient images: the worst cases and the Grad-CAM maps."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.dicom.image import open_image
from training.evaluation.cases import Case, Predictions
from training.evaluation.grades import predicted_classes
from training.evaluation.images import EvaluatedImage
from training.evaluation.report.plots import ReportImage, data_url

SHOWN = 8
SIDE = 320
SURROUNDINGS = 0.35
READER, MODEL = (140, 230, 90), (40, 160, 255)
"""Blue, green and red, as OpenCV draws."""


def worst_outlines(images: Sequence[EvaluatedImage]) -> Iterator[ReportImage]:
    """Yield the images with the lowest Dice. At most half are misses, which would otherwise fill the page."""
    ranked = sorted((image for image in images if image.sample.nodules), key=lambda image: image.dice)
    missed = [image for image in ranked if not image.reported][: SHOWN // 2]
    for image in [*missed, *(image for image in ranked if image.reported)][:SHOWN]:
        yield _picture(image, f"Dice {image.dice:.2f}" if image.reported else _why_nothing(image))


def missed_without_outline(images: Sequence[EvaluatedImage]) -> Iterator[ReportImage]:
    showing = [image for image in images if image.sample.has_nodule and not image.sample.nodules]
    for image in [image for image in showing if not image.labelled_findings.detections][:SHOWN]:
        yield _picture(image, "Reported outside its box" if image.reported else _why_nothing(image))


def false_alarms(images: Sequence[EvaluatedImage]) -> Iterator[ReportImage]:
    flagged = [image for image in images if image.reported and not image.sample.has_nodule]
    for image in sorted(flagged, key=_confidence, reverse=True)[:SHOWN]:
        yield _picture(image, f"Confidence {_confidence(image):.2f}")


def worst_grades(answers: Predictions) -> Iterator[ReportImage]:
    found = answers.found
    names, categories = found.question.classes.names, predicted_classes(found)
    errors = abs(found.probabilities @ np.arange(len(names)) - found.truth)
    for row in [row for row in np.argsort(-errors) if categories[row] != found.truth[row]][:SHOWN]:
        caption = f"Label {names[found.truth[row]]}, reported {names[categories[row]]}"
        yield _picture(_key_image(found.cases[row], answers), caption)


def attention_maps(paths: Sequence[Path]) -> Iterator[ReportImage]:
    """Yield Grad-CAM overlays, taking from each fold in turn, so that none is chosen for how it looks."""
    maps = []
    for path in paths:
        with np.load(path) as saved:
            maps += list(enumerate(zip(saved["ids"], saved["crops"], saved["heat"], strict=True)))
    for _, (name, crop, heat) in sorted(maps, key=lambda entry: entry[0])[:SHOWN]:
        pixels, outline, weight = (
            cv2.resize(layer, (SIDE, SIDE)) for layer in (*crop, heat.astype(np.float32))
        )
        colours = cv2.applyColorMap((255 * weight).astype(np.uint8), cv2.COLORMAP_INFERNO)
        opacity = 0.55 * weight[..., None]
        blended = ((1 - opacity) * pixels[..., None] + opacity * colours).astype(np.uint8)
        cv2.polylines(blended, _contours(outline > 127), True, (255, 255, 255), 1, cv2.LINE_AA)
        yield ReportImage(str(name), "", _jpeg(blended))


def _key_image(case: Case, answers: Predictions) -> EvaluatedImage:
    answer = answers.question.answer
    nodule = next(nodule for nodule in case.nodules if answer([nodule]) == answer(case.nodules))
    return next(
        image for image in case.images if nodule.key_view and image.sample.id == nodule.key_view.sop_uid
    )


def _confidence(image: EvaluatedImage) -> float:
    return max(detection.confidence for detection in image.findings.detections)


def _why_nothing(image: EvaluatedImage) -> str:
    return f"Refused: {image.findings.detail}" if image.refused else "No nodule reported"


def _picture(image: EvaluatedImage, caption: str) -> ReportImage:
    detections = image.findings.detections
    number = max(detections, key=lambda detection: detection.confidence).frame if detections else 1
    with open_image(image.sample.image) as opened:
        (frame,) = opened.frames([number - 1])
    drawn = [
        line
        for drawing in (*image.sample.nodules, *image.sample.boxes)
        for line in _contours(drawing.mask(*frame.shape[:2]))
    ]
    reported = [np.array(detection.outline) for detection in detections if detection.frame == number]
    transform = _framing([*drawn, *reported] or [np.array([(0, 0), frame.shape[1::-1]])], frame.shape)
    colour = cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR if frame.ndim == 2 else cv2.COLOR_RGB2BGR)
    pixels = cv2.warpAffine(colour, transform, (SIDE, SIDE), flags=cv2.INTER_LINEAR)
    for outlines, ink in ((drawn, READER), (reported, MODEL)):
        moved = [
            np.rint(outline * transform[0, 0] + transform[:, 2]).astype(np.int32) for outline in outlines
        ]
        cv2.polylines(pixels, moved, True, ink, 1, cv2.LINE_AA)
    return ReportImage(image.sample.id, caption, _jpeg(pixels))


def _framing(outlines: Sequence[NDArray[Any]], shape: tuple[int, ...]) -> NDArray[Any]:
    """Return an affine transform that zooms in on the outlines. It usually crops out the screen's banner."""
    points = np.concatenate(outlines)
    first, last = points.min(axis=0), points.max(axis=0)
    extent = (last - first).max()
    side = min(max(extent * (1 + 2 * SURROUNDINGS), min(shape[:2]) / 2), max(extent * 1.02, min(shape[:2])))
    zoom = SIDE / side
    return np.column_stack([zoom * np.eye(2), SIDE / 2 - zoom * (first + last) / 2])


def _contours(mask: NDArray[Any]) -> list[NDArray[Any]]:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [contour[:, 0] for contour in contours]


def _jpeg(pixels: NDArray[Any]) -> str:
    return data_url(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes(), "jpeg")
