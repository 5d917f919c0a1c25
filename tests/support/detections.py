"""Findings made by hand, for tests of the fold and of what shows its result."""

from dataclasses import replace

from pipeline.bundle.manifest import LabelScale
from pipeline.core.anatomy import Plane
from pipeline.core.descriptors import (
    Composition,
    DescriptorProbabilities,
    Echogenicity,
    Focus,
    Margin,
    Shape,
    System,
)
from pipeline.core.findings import Detection, ImageFindings, ScaleSource, Size
from pipeline.core.outcomes import Outcome
from pipeline.study.aggregate import aggregate_study

KWAK = LabelScale(system=System.KWAK, classes=("2", "3", "4A", "4B", "4C", "5"), meaning="suspicion")
BIOPSIED = LabelScale(system=None, classes=("benign", "malignant"), meaning="malignancy", prevalence=0.5)
HEALTHY = ImageFindings(Outcome.ANALYSED, frames_analysed=1)


def certain(composition="solid", echogenicity="hypoechoic", shape="wider", margin="smooth", foci=()):
    """DescriptorProbabilities with every value assessed and no doubt."""
    return DescriptorProbabilities(
        {value: float(value == composition) for value in Composition},
        {value: float(value == echogenicity) for value in Echogenicity},
        {value: float(value == shape) for value in Shape},
        {value: float(value == margin) for value in Margin},
        {value: float(value in foci) for value in Focus},
    )


def kwak_scores(shares):
    return {name: shares.get(name, 0.0) for name in KWAK.classes}


def biopsy_scores(malignant):
    return {"benign": 1 - malignant, "malignant": malignant}


def size_of(largest_mm, height_mm=8.0, depth_mm=12.0):
    return Size(largest_mm, largest_mm, height_mm, depth_mm, ScaleSource.REGION)


def box(left, top, width, height):
    return (left, top), (left + width, top), (left + width, top + height), (left, top + height)


def detection(**changes):
    """A solid, hypoechoic nodule of 14 mm, which the model and the rules both grade Kwak 4B."""
    usual = Detection(
        frame=1,
        pane=0,
        track=0,
        outline=box(100, 80, 140, 80),
        view_box=(0, 0, 400, 300),
        confidence=0.9,
        clipped=False,
        plane=Plane.TRANSVERSE,
        size=size_of(14.0),
        scores=kwak_scores({"4B": 1.0}),
        descriptors=certain(),
        appearance=(),
    )
    return replace(usual, **changes)


def image(*detections):
    return ImageFindings(Outcome.ANALYSED, frames_analysed=1, detections=detections)


def aggregated(*images, labels=KWAK, system=None, age_years=50, **options):
    """On the bundle's own scale, unless given a system."""
    keyed = {f"1.2.{number}": findings for number, findings in enumerate(images)}
    return aggregate_study(keyed, labels, system=system or labels.system, age_years=age_years, **options)


def nodule_of(*detections, **options):
    """The one nodule of a cine loop whose frames show these detections."""
    frames = (replace(each, frame=number) for number, each in enumerate(detections, 1))
    (nodule,) = aggregated(image(*frames), **options).nodules
    return nodule
