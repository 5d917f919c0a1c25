"""Each image's findings beside its reader's outlines, and the figures of finding nodules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from pipeline.core.arrays import Mask
from pipeline.core.findings import Detection, ImageFindings
from pipeline.core.outcomes import Outcome
from pipeline.nodules.overlap import LOCATED_IOU, box_iou, dice, filled
from training.data.pictures import first_frame
from training.data.sample import Sample
from training.evaluation.bootstrap import mean, share
from training.evaluation.figure import Table, table_of

DETECTED_FROM = 0.5
TOUCHING = 0.1
"""The share of the smaller outline that two must have in common to mean the same nodule."""


@dataclass(frozen=True)
class JudgedImage:
    sample: Sample
    findings: ImageFindings
    fold: int
    dice: float = 0.0
    extras: int = 0
    """Reported nodules that touch none of the reader's. Both mean something only where a reader drew."""
    located: tuple[Detection, ...] = ()
    """Those that lie in a reader's box."""

    @classmethod
    def of(cls, sample: Sample, findings: ImageFindings, fold: int) -> Self:
        if not ((sample.nodules or sample.boxes) and findings.detections):
            return cls(sample, findings, fold)
        rows, columns = first_frame(sample.image)[0].shape
        drawn = [drawing.mask(rows, columns) for drawing in sample.nodules]
        reported = [filled([each.outline], rows, columns) for each in findings.detections]
        if not drawn:
            boxes = [box.mask(rows, columns) for box in sample.boxes]
            overlaps = [max(box_iou(mask, box) for box in boxes) for mask in reported]
            located = compress(findings.detections, (overlap >= LOCATED_IOU for overlap in overlaps))
            return cls(sample, findings, fold, located=tuple(located))
        extras = sum(not any(_touch(mask, other) for other in drawn) for mask in reported)
        return cls(sample, findings, fold, dice(np.any(drawn, axis=0), np.any(reported, axis=0)), extras)

    @property
    def labelled_findings(self) -> ImageFindings:
        """A box's labels speak of the nodule in it, and not of its neighbours."""
        return replace(self.findings, detections=self.located) if self.sample.boxes else self.findings

    @property
    def reported(self) -> bool:
        return bool(self.findings.detections)

    @property
    def detected(self) -> bool:
        return self.dice >= DETECTED_FROM

    @property
    def refused(self) -> bool:
        return self.findings.outcome is not Outcome.ANALYSED


def _touch(first: Mask, second: Mask) -> bool:
    return bool((first & second).sum() > TOUCHING * min(first.sum(), second.sum()))


def groups_of(images: Sequence[JudgedImage]) -> list[str]:
    return [image.sample.group for image in images]


def finding_figures(images: Sequence[JudgedImage]) -> Table:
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
                share([bool(each.located) for each in cancers], groups_of(cancers)),
            ),
            "others_located": (
                "Other boxed nodules located",
                share([bool(each.located) for each in others], groups_of(others)),
            ),
            "dice": ("Dice", mean([each.dice for each in outlined], groups_of(outlined))),
            "detection": (
                f"Detected (Dice {DETECTED_FROM} or more)",
                share([each.detected for each in outlined], groups_of(outlined)),
            ),
            "extra_nodules": (
                "Extra nodules an image",
                mean([each.extras for each in outlined], groups_of(outlined)),
            ),
            "nodule_found": (
                "Nodule images with a nodule reported",
                share([each.reported for each in showing], groups_of(showing)),
            ),
            "nodule_refused": (
                "Nodule images refused",
                share([each.refused for each in showing], groups_of(showing)),
            ),
            "healthy_flagged": (
                "Analysed healthy frames with a nodule",
                share([each.reported for each in analysed], groups_of(analysed)),
            ),
            "healthy_refused": (
                "Healthy frames refused",
                share([each.refused for each in healthy], groups_of(healthy)),
            ),
        }
    )
