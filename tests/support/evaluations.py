"""Evaluations of findings made by hand, on blank pictures."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from pipeline.bundle.manifest import Enhancement, FindSettings, GradeSettings, Manifest
from pipeline.core.descriptors import System
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from tests.support.detections import box, detection, image, kwak_scores
from training.data.drawings import Polygon
from training.data.sample import Labels, Organ, Sample
from training.evaluation.evaluation import Evaluation
from training.evaluation.inference import BundleFindings
from training.grading.target import Classes, Target

GRADES = Classes(Target(System.KWAK))
DRAWN = box(100, 80, 99, 49)
"""100 by 50 pixels, since an outline includes its edge."""
REFUSED = ImageFindings(Outcome.SKIPPED, Reason.NOT_A_NECK, "not a neck")


def graded(*grades):
    """An image with one nodule for each grade, or for each mapping of grades to probabilities."""
    shares = [{each: 1.0} if isinstance(each, str) else each for each in grades]
    return image(
        *(detection(track=n, outline=DRAWN, scores=kwak_scores(each)) for n, each in enumerate(shares))
    )


def risky(classes, *risks):
    scores = [dict(zip(classes.names, (1 - risk, risk), strict=True)) for risk in risks]
    return image(*(detection(track=n, outline=DRAWN, scores=each) for n, each in enumerate(scores)))


@dataclass
class Row:
    findings: ImageFindings
    labels: Labels = field(default_factory=Labels)
    patient: str | None = None
    drawn: tuple = (DRAWN,)
    has_nodule: bool = True
    scanner: str = "A"
    fold: int = 0


def healthy(findings, **changes):
    return Row(findings, drawn=(), has_nodule=False, **changes)


def evaluation_of(rows, folder, classes=GRADES, organ=Organ.THYROID, name="trial", training=None):
    """Each fold is served by a bundle of its own."""
    cv2.imwrite(picture := folder / "blank.png", np.full((300, 400), 90, np.uint8))
    samples = [
        Sample(
            f"site/{number}",
            "site",
            picture,
            row.patient or f"patient-{number}",
            row.has_nodule,
            tuple(map(Polygon, row.drawn)),
            labels=row.labels,
            organ=organ,
            scanner=row.scanner,
        )
        for number, row in enumerate(rows)
    ]
    size, descriptors = Enhancement(rows=32, columns=32), ("composition.solid", "foci.macro")
    manifest = Manifest(
        name="trial",
        labels=classes.scale([organ]),
        find=FindSettings(view=size),
        grade=GradeSettings(crop=size, features=(), descriptors=descriptors),
        training=training or {},
    )
    pairs = list(zip(samples, rows, strict=True))
    served = [
        BundleFindings(
            bundle_id=f"trial-{fold}",
            manifest=manifest,
            backend="a backend",
            cpu_seconds=0.1,
            findings={sample.id: row.findings for sample, row in pairs if row.fold == fold},
        )
        for fold in sorted({row.fold for row in rows})
    ]
    folds = {sample.group: row.fold for sample, row in pairs}
    return Evaluation(name, "By hand.", [], samples, folds, served, classes)
