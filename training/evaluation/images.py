"""Detection and segmentation metrics: each image's findings against the reader's annotations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pipeline.core.arrays import Mask
from pipeline.core.findings import Detection, ImageFindings
from pipeline.core.outcomes import Outcome
from pipeline.nodules.overlap import LOCATED_IOU, dice, fill_outlines
from training.data.matching import match_boxes
from training.data.pictures import first_frame
from training.data.sample import Sample
from training.evaluation.bootstrap import mean, proportion
from training.evaluation.figure import FigureTable, table_of

MIN_DETECTION_DICE = 0.5
MIN_OVERLAP = 0.1
"""The share of the smaller outline that two must have in common to mean the same nodule."""


@dataclass(frozen=True)
class EvaluatedImage:
    """One image's findings, matched to the reader's outlines or boxes."""

    sample: Sample
    findings: ImageFindings
    fold: int
    dice: float = 0.0
    extras: int = 0
    """Reported nodules that overlap none of the reader's. Like `dice`, valid only with outlines."""
    located: tuple[Detection, ...] = ()
    """The detections that match a reader's box."""

    @classmethod
    def of(cls, sample: Sample, findings: ImageFindings, fold: int) -> Self:
        if not ((sample.nodules or sample.boxes) and findings.detections):
            return cls(sample, findings, fold)
        rows, columns = first_frame(sample.image)[0].shape
        drawn = [drawing.mask(rows, columns) for drawing in sample.nodules]
        reported = [fill_outlines([detection.outline], rows, columns) for detection in findings.detections]
        if not drawn:
            boxes = [box.mask(rows, columns) for box in sample.boxes]
            located = tuple(findings.detections[index] for index in sorted(match_boxes(reported, boxes)))
            return cls(sample, findings, fold, located=located)
        extras = sum(not any(_touch(mask, other) for other in drawn) for mask in reported)
        return cls(sample, findings, fold, dice(np.any(drawn, axis=0), np.any(reported, axis=0)), extras)

    @property
    def labelled_findings(self) -> ImageFindings:
        """The findings that the labels describe: for a boxed image, only the detections in a box."""
        return replace(self.findings, detections=self.located) if self.sample.boxes else self.findings

    @property
    def reported(self) -> bool:
        return bool(self.findings.detections)

    @property
    def detected(self) -> bool:
        return self.dice >= MIN_DETECTION_DICE

    @property
    def refused(self) -> bool:
        return self.findings.outcome is not Outcome.ANALYSED


def _touch(first: Mask, second: Mask) -> bool:
    return bool((first & second).sum() > MIN_OVERLAP * min(first.sum(), second.sum()))


def groups_of(images: Sequence[EvaluatedImage]) -> list[str]:
    return [image.sample.group for image in images]


def finding_figures(images: Sequence[EvaluatedImage]) -> FigureTable:
    """Return the detection, segmentation, false positive and refusal figures."""
    outlined = [image for image in images if image.sample.nodules]
    showing = [image for image in images if image.sample.has_nodule]
    healthy = [image for image in images if not image.sample.has_nodule]
    analysed = [image for image in healthy if not image.refused]
    boxed = [image for image in images if image.sample.boxes]
    cancers = [image for image in boxed if image.sample.labels.malignant]
    others = [image for image in boxed if not image.sample.labels.malignant]
    return table_of(
        {
            "cancers_located": (
                f"Cancers located (box IoU {LOCATED_IOU})",
                proportion([bool(image.located) for image in cancers], groups_of(cancers)),
            ),
            "others_located": (
                "Other boxed nodules located",
                proportion([bool(image.located) for image in others], groups_of(others)),
            ),
            "dice": ("Dice", mean([image.dice for image in outlined], groups_of(outlined))),
            "detection": (
                f"Detected (Dice {MIN_DETECTION_DICE} or more)",
                proportion([image.detected for image in outlined], groups_of(outlined)),
            ),
            "extra_nodules": (
                "Extra nodules an image",
                mean([image.extras for image in outlined], groups_of(outlined)),
            ),
            "nodule_found": (
                "Nodule images with a nodule reported",
                proportion([image.reported for image in showing], groups_of(showing)),
            ),
            "nodule_refused": (
                "Nodule images refused",
                proportion([image.refused for image in showing], groups_of(showing)),
            ),
            "healthy_flagged": (
                "Analysed healthy frames with a nodule",
                proportion([image.reported for image in analysed], groups_of(analysed)),
            ),
            "healthy_refused": (
                "Healthy frames refused",
                proportion([image.refused for image in healthy], groups_of(healthy)),
            ),
        }
    )
