"""Findings of a study in which the sonographer captioned and measured everything."""

from pipeline.core.anatomy import Axis, Level, Plane, Side, Structure
from pipeline.core.annotations import Distance, Label, Measurement, Origin
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from tests.support.detections import certain, detection, image, size_of


def label(side, number=None, level=None, structure=Structure.NODULE, **more):
    return Label(Side(side), level and Level(level), structure=structure, number=number, **more)


def distances(*mm, origin=Origin.SCREEN, **doubts):
    """Length, width and depth; None for one that was not measured."""
    return tuple(
        Distance(value, origin, axis, **doubts) for value, axis in zip(mm, Axis, strict=True) if value
    )


def measured_view(where, length, width, depth, **looks):
    """An image of a nodule with its three dimensions on the screen."""
    return image(
        detection(
            label=where,
            distances=distances(length, width, depth),
            size=size_of(width, depth),
            descriptors=certain(**looks),
        )
    )


def result_box(where, *mm, **doubts):
    """An image in which the model outlined nothing."""
    found = Measurement(where, distances(*mm, **doubts), frame=1)
    return ImageFindings(Outcome.ANALYSED, frames_analysed=1, measurements=(found,))


def scanner_report(*entries):
    """Each entry is a label and three dimensions."""
    found = tuple(Measurement(where, distances(*mm, origin=Origin.SR)) for where, *mm in entries)
    return ImageFindings(Outcome.SKIPPED, Reason.NOT_A_NECK, "it is a report", measurements=found)


R1, R2, L1 = label("right", 1, "upper"), label("right", 2, "lower"), label("left", 1, "mid")
THREE = {
    1: measured_view(R1, 18.0, 12.0, 9.0),
    2: measured_view(R2, 11.0, 9.0, 7.0, composition="mixed", echogenicity="isoechoic"),
    3: measured_view(L1, 26.0, 20.0, 15.0, echogenicity="isoechoic"),
}
AROUND = {
    4: result_box(label("right", structure=Structure.LOBE), 48.0, 17.0, 15.0),
    5: result_box(label("isthmus", structure=Structure.LOBE), None, None, 3.2),
    6: result_box(label("left", structure=Structure.LYMPH_NODE, neck_level="3"), 14.0, 8.0, 6.0),
}
WEAK = image(detection(confidence=0.55, label=Label(Side.LEFT, plane=Plane.TRANSVERSE)))
UNSEEN = label("left", 2, "lower"), 16.0, 10.0, 8.0
"""A nodule that is in no image."""
