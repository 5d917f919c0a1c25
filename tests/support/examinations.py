"""Whole thyroid examinations as a sonographer records them: captioned, measured images of each structure."""

from dataclasses import replace
from datetime import date

import numpy as np

from pipeline.core.anatomy import Axis, Level, Plane, Side, Structure
from pipeline.core.annotations import Distance, Label, Measurement, Origin
from pipeline.dicom.header import Patient
from pipeline.features.appearance import LENGTH
from pipeline.phantoms.dicom import Exam, to_dicom
from tests.support.detections import BIOPSIED, HEALTHY, biopsy_scores, certain, detection, image, size_of
from tests.support.reviewing import REGION, Reader

WOMAN = Patient("MRN-7", "GENERAL", "Doe^Jane", 54)


def _planes(label, length, width, depth):
    """Width and depth are measured on a transverse image, and length on a longitudinal one."""
    across = Distance(width, Origin.SCREEN, across=True), Distance(depth, Origin.SCREEN, Axis.DEPTH)
    along = (Distance(length, Origin.SCREEN, across=True),)
    return (replace(label, plane=Plane.TRANSVERSE), across), (replace(label, plane=Plane.LONGITUDINAL), along)


def _recorded(label, distances=()):
    return replace(HEALTHY, measurements=(Measurement(label, distances, frame=1),))


def lobe(side, *mm):
    return [_recorded(*plane) for plane in _planes(Label(Side(side), structure=Structure.LOBE), *mm)]


def isthmus(mm):
    label = Label(Side.ISTHMUS, plane=Plane.TRANSVERSE, structure=Structure.LOBE)
    return [_recorded(label, (Distance(mm, Origin.SCREEN, Axis.DEPTH),))]


def node(side, neck_level, *mm):
    label = Label(Side(side), structure=Structure.LYMPH_NODE, neck_level=neck_level)
    return [_recorded(*plane) for plane in _planes(label, *mm)]


def bed(side):
    planes = Plane.TRANSVERSE, Plane.LONGITUDINAL
    return [
        _recorded(Label(side and Side(side), plane=plane, structure=Structure.THYROID_BED))
        for plane in planes
    ]


def nodule(number, side, level, mm, *descriptors, **more):
    label = Label(Side(side), level and Level(level), structure=Structure.NODULE, number=number)
    return [
        image(
            detection(
                label=caption,
                plane=caption.plane,
                distances=distances,
                size=size_of(distances[0].mm, mm[2]),
                scores=biopsy_scores(0.2),
                appearance=(60.0,) * LENGTH,
                descriptors=certain(*descriptors, **more),
            )
        )
        for caption, distances in _planes(label, *mm)
    ]


def examine(clinic, *structures, key="a", day=date(2026, 3, 4), reason="", images=12, first=1, **header):
    """Sends the structures' images, and plain ones up to `images`. Returns a reader of the study."""
    site, exam = clinic.site, Exam(key, WOMAN, accession=key.upper(), day=day, synthetic=False)
    if site.worker.model.manifest.labels != BIOPSIED:
        site.configure(system=None)
        site.worker = site.new_worker("starter", labels=BIOPSIED)
    found = [findings for structure in structures for findings in structure]
    datasets = []
    for number, findings in enumerate(found + [HEALTHY] * (images - len(found)), first):
        clinic.findings[exam.sop_uid(number)] = replace(
            findings,
            detections=tuple(replace(seen, order=(1, number)) for seen in findings.detections),
            measurements=tuple(replace(made, order=(1, number)) for made in findings.measurements),
        )
        dataset = to_dicom(np.full((300, 400), 90, np.uint8), exam, number, regions=[REGION])
        usual = {"PatientSex": "F", "ReferringPhysicianName": "Reed^Alan^^Dr"}
        dataset.update(usual | {"ReasonForTheRequestedProcedure": reason} | header)
        datasets.append(dataset)
    site.send(*datasets)
    clinic.drain()
    return Reader(site, exam=key)
