"""Synthetic measurement reports, in the shapes that scanners use. A code is "SCHEME:VALUE:Meaning"."""

import numpy as np
from pydicom import Dataset, uid

from pipeline.phantoms.dicom import Exam, to_dicom

FINDINGS, GROUP = "DCM:121070:Findings", "DCM:125007:Measurement Group"
SITE, LATERALITY = "SRT:G-C0E3:Finding Site", "SRT:G-C171:Laterality"
THYROID, RIGHT, LEFT = "SRT:T-B6000:Thyroid", "SRT:G-A100:Right", "SRT:G-A101:Left"
LENGTH, WIDTH, DEPTH = "SRT:G-D7FE:Length", "SRT:G-A220:Width", "SRT:G-D785:Depth"
DISTANCE, PRIVATE_TITLE = "DCM:121206:Distance", "99MAKER:1:Ultrasound Report"


def _code(text):
    item = Dataset()
    item.CodingSchemeDesignator, item.CodeValue, item.CodeMeaning = text.split(":")
    return [item]


def _item(value_type, concept, children, relationship="CONTAINS"):
    item = Dataset()
    item.RelationshipType, item.ValueType = relationship, value_type
    item.ConceptNameCodeSequence = _code(concept)
    if children:
        item.ContentSequence = list(children)
    return item


def container(concept, *children):
    item = _item("CONTAINER", concept, children)
    item.ContinuityOfContent = "SEPARATE"
    return item


def coded(concept, value, *children):
    item = _item("CODE", concept, children, "HAS CONCEPT MOD")
    item.ConceptCodeSequence = _code(value)
    return item


def text(concept, value):
    item = _item("TEXT", concept, ())
    item.TextValue = value
    return item


def num(concept, value, *children, unit="mm"):
    item, measured = _item("NUM", concept, children), Dataset()
    measured.NumericValue, measured.MeasurementUnitsCodeSequence = value, _code(f"UCUM:{unit}:{unit}")
    item.MeasuredValueSequence = [measured]
    return item


def three(length, width, depth):
    return num(LENGTH, length), num(WIDTH, width), num(DEPTH, depth)


def report(*children, exam=None, title=PRIVATE_TITLE, sop_class=uid.ComprehensiveSRStorage, number=900):
    dataset = to_dicom(np.zeros((1, 1), np.uint8), exam or Exam("a"), number)
    del dataset[0x00280000:], dataset.ImageType
    dataset.SOPClassUID = dataset.file_meta.MediaStorageSOPClassUID = sop_class
    dataset.Modality, dataset.SeriesNumber = "SR", 2
    dataset.SeriesInstanceUID = uid.generate_uid(entropy_srcs=[dataset.SOPInstanceUID])
    dataset.update(container(title, *children))
    del dataset.RelationshipType
    dataset.CompletionFlag, dataset.VerificationFlag = "PARTIAL", "UNVERIFIED"
    return dataset


def nodule_report(exam=None, name="Rt Nodule 1", mm=(18, 12, 9), number=900):
    nodule = container(f"99MAKER:2:{name}", *three(*mm))
    return report(container(FINDINGS, coded(SITE, THYROID), nodule), exam=exam, number=number)
