"""A study's truth as JSON, in the terms of thyrad's own results."""

from typing import Any

import cv2
import numpy as np

from pipeline.core.anatomy import Axis, Side
from pipeline.core.arrays import Mask
from pipeline.phantoms.frame import NoduleTruth
from pipeline.phantoms.study import PhantomStudy, Record


def truth_of(study: PhantomStudy) -> dict[str, Any]:
    recorded = {record.nodule: _recorded(record) for record in study.records}
    return {
        "study_uid": study.exam.study_uid,
        "synthetic": True,
        "nodules": [
            {
                "side": nodule.side.name.lower(),
                "size_mm": nodule.largest_mm,
                "composition": nodule.composition,
                "echogenicity": nodule.echogenicity,
                "shape": nodule.shape,
                "margin": nodule.margin,
                "foci": sorted(nodule.foci),
                **recorded.get(index, {}),
                "views": _views(study, index),
            }
            for index, nodule in enumerate(study.neck.nodules)
        ],
        "structures": [
            {
                "structure": "isthmus" if record.label.side is Side.ISTHMUS else record.label.structure,
                "neck_level": record.label.neck_level,
                **_recorded(record),
            }
            for record in study.records
            if record.nodule is None
        ],
    }


def _recorded(record: Record) -> dict[str, Any]:
    label = record.label
    return {
        "side": label.side,
        "level": label.level,
        "sonographer_number": label.number,
        "dimensions_mm": [record.dimensions_mm[axis] for axis in Axis if axis in record.dimensions_mm],
    }


def _views(study: PhantomStudy, nodule: int) -> list[dict[str, Any]]:
    views = []
    for image_number, frames in enumerate(study.images, start=1):
        for frame_number, frame in enumerate(frames, start=1):
            image = {"sop_uid": study.exam.sop_uid(image_number), "frame": frame_number}
            views += [image | _section(cut) for cut in frame.nodules if cut.nodule == nodule]
    return views


def _section(cut: NoduleTruth) -> dict[str, Any]:
    return {
        "plane": cut.plane,
        "width_mm": round(cut.width_mm, 1),
        "height_mm": round(cut.height_mm, 1),
        "outline": _outline(cut.mask),
    }


def _outline(mask: Mask) -> list[list[int]]:
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    points: list[list[int]] = max(contours, key=cv2.contourArea).reshape(-1, 2).astype(int).tolist()
    return points
