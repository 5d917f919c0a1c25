"""The report's pictures of patients: the worst cases, and where the network looked."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.dicom.image import open_image
from training.evaluation.cases import Answers, Case
from training.evaluation.grades import said
from training.evaluation.images import JudgedImage
from training.evaluation.report.plots import Picture, data_address

SHOWN = 8
SIDE = 320
SURROUNDINGS = 0.35
READER, MODEL = (140, 230, 90), (40, 160, 255)
"""Blue, green and red, as OpenCV draws."""


def worst_outlines(images: Sequence[JudgedImage]) -> Iterator[Picture]:
    """Half are misses at most, since those all look alike and would fill the page."""
    ranked = sorted((image for image in images if image.sample.nodules), key=lambda image: image.dice)
    missed = [image for image in ranked if not image.reported][: SHOWN // 2]
    for image in [*missed, *(image for image in ranked if image.reported)][:SHOWN]:
        yield _picture(image, f"Dice {image.dice:.2f}" if image.reported else _why_nothing(image))


def missed_without_outline(images: Sequence[JudgedImage]) -> Iterator[Picture]:
    showing = [image for image in images if image.sample.has_nodule and not image.sample.nodules]
    for image in [image for image in showing if not image.labelled_findings.detections][:SHOWN]:
        yield _picture(image, "Reported outside its box" if image.reported else _why_nothing(image))


def false_alarms(images: Sequence[JudgedImage]) -> Iterator[Picture]:
    flagged = [image for image in images if image.reported and not image.sample.has_nodule]
    for image in sorted(flagged, key=_confidence, reverse=True)[:SHOWN]:
        yield _picture(image, f"Confidence {_confidence(image):.2f}")


def worst_grades(answers: Answers) -> Iterator[Picture]:
    found = answers.found
    names, categories = found.question.classes.names, said(found)
    errors = abs(found.probabilities @ np.arange(len(names)) - found.truth)
    for row in [row for row in np.argsort(-errors) if categories[row] != found.truth[row]][:SHOWN]:
        caption = f"Label {names[found.truth[row]]}, reported {names[categories[row]]}"
        yield _picture(_key_image(found.cases[row], answers), caption)


def attention_maps(paths: Sequence[Path]) -> Iterator[Picture]:
    """The first of each fold's maps, then the second of each: none is chosen for how it looks."""
    maps = []
    for path in paths:
        with np.load(path) as saved:
            maps += list(enumerate(zip(saved["ids"], saved["crops"], saved["heat"], strict=True)))
    for _, (name, crop, heat) in sorted(maps, key=lambda entry: entry[0])[:SHOWN]:
        pixels, outline, weight = (
            cv2.resize(each, (SIDE, SIDE)) for each in (*crop, heat.astype(np.float32))
        )
        colours = cv2.applyColorMap((255 * weight).astype(np.uint8), cv2.COLORMAP_INFERNO)
        opacity = 0.55 * weight[..., None]
        blended = ((1 - opacity) * pixels[..., None] + opacity * colours).astype(np.uint8)
        cv2.polylines(blended, _contours(outline > 127), True, (255, 255, 255), 1, cv2.LINE_AA)
        yield Picture(str(name), "", _jpeg(blended))


def _key_image(case: Case, answers: Answers) -> JudgedImage:
    answer = answers.question.answer
    nodule = next(each for each in case.nodules if answer([each]) == answer(case.nodules))
    return next(image for image in case.images if image.sample.id == nodule.key_view.sop_uid)


def _confidence(image: JudgedImage) -> float:
    return max(detection.confidence for detection in image.findings.detections)


def _why_nothing(image: JudgedImage) -> str:
    return f"Refused: {image.findings.detail}" if image.refused else "No nodule reported"


def _picture(image: JudgedImage, caption: str) -> Picture:
    detections = image.findings.detections
    number = max(detections, key=lambda detection: detection.confidence).frame if detections else 1
    with open_image(image.sample.image) as opened:
        (frame,) = opened.frames([number - 1])
    drawn = [
        line
        for each in (*image.sample.nodules, *image.sample.boxes)
        for line in _contours(each.mask(*frame.shape[:2]))
    ]
    reported = [np.array(each.outline) for each in detections if each.frame == number]
    transform = _framing([*drawn, *reported] or [np.array([(0, 0), frame.shape[1::-1]])], frame.shape)
    colour = cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR if frame.ndim == 2 else cv2.COLOR_RGB2BGR)
    pixels = cv2.warpAffine(colour, transform, (SIDE, SIDE), flags=cv2.INTER_LINEAR)
    for outlines, ink in ((drawn, READER), (reported, MODEL)):
        moved = [np.rint(each * transform[0, 0] + transform[:, 2]).astype(np.int32) for each in outlines]
        cv2.polylines(pixels, moved, True, ink, 1, cv2.LINE_AA)
    return Picture(image.sample.id, caption, _jpeg(pixels))


def _framing(outlines: Sequence[NDArray[Any]], shape: tuple[int, ...]) -> NDArray[Any]:
    """Close round the outlines, which mostly leaves the screen's banner out."""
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
    return data_address(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes(), "jpeg")
