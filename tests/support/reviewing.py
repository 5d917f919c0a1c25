"""Readers, and studies for them to read, on a `Site`."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from pipeline.dicom.header import Patient, Region, RegionKind
from pipeline.dicom.image import read_header
from pipeline.phantoms.dicom import Exam, to_dicom
from tests.support.detections import box, certain, detection, image, kwak_scores
from worker.review.actions import Sign
from worker.review.loading import load_study
from worker.review.recording import record
from worker.store.studies import move_to_bundle
from worker.web.report_view import load_report_view


@dataclass
class Reader:
    site: object
    name: str = "Roe^Ann"
    exam: str = "a"

    @property
    def study_uid(self):
        return Exam(self.exam).study_uid

    @property
    def study(self):
        with self.site.database.reading() as connection:
            return load_study(connection, self.study_uid)

    def do(self, action, shown=None):
        """On the study as it is now, unless the reader was `shown` it earlier."""
        site = self.site
        shown = shown or self.study.shown
        return record(
            site.database,
            site.spool,
            self.study_uid,
            action,
            reader=self.name,
            shown=shown,
            system=site.settings.system,
            settings=site.settings,
        )

    @property
    def report(self):
        """As the study page shows it."""
        with self.site.database.reading() as connection:
            return load_report_view(connection, load_study(connection, self.study_uid), self.site.settings)

    def sign(self, shown=None):
        return self.do(Sign(accept_remaining=True, alert=self.study.alert), shown)


PATIENT = Patient("MRN-1", "GENERAL", "Doe^Jane", 50)
REGION = Region(RegionKind.TISSUE, 0, 0, 400, 300, (0.1, 0.1))
LEFT, RIGHT, LOW = box(20, 20, 140, 80), box(220, 20, 140, 80), box(100, 170, 120, 60)
ALL_FIVE = {
    "composition": "solid",
    "echogenicity": "isoechoic",
    "shape": "wider",
    "margin": "smooth",
    "foci": [],
}


def exam_of(key="a", **changes):
    return Exam(key, **{"patient": PATIENT, "day": date(2024, 5, 1), **changes})


def sop(number, key="a"):
    return Exam(key).sop_uid(number)


def side_by_side(**changes):
    """Two nodules in one image, of which the left is the more suspicious."""
    milder = {"scores": kwak_scores({"4A": 1.0}), "descriptors": certain(echogenicity="isoechoic")}
    return image(detection(outline=LEFT, **changes), detection(track=1, outline=RIGHT, **milder))


class Clinic:
    """Sends plain images, in which the model finds what it is told to."""

    def __init__(self, site):
        self.site = site
        self.findings = {}

    def send(self, found, exam=None, *, regions=(REGION,), shade=90):
        """`found` holds each image's findings, by its number."""
        exam = exam or exam_of()
        self.findings |= {exam.sop_uid(number): detections for number, detections in found.items()}
        pixels = np.full((300, 400), shade, np.uint8)
        self.site.send(*(to_dicom(pixels, exam, number, regions=regions) for number in found))

    def grade(self, found, exam=None, **options):
        self.send(found, exam, **options)
        self.drain()
        return Reader(self.site, exam=exam.key if exam else "a")

    def drain(self, worker=None):
        self.site.drain(lambda paths, _: [self.findings[read_header(path).sop_uid] for path in paths], worker)

    def reprocess(self, found, bundle="second"):
        self.findings |= {sop(number): detections for number, detections in found.items()}
        self.site.worker = self.site.new_worker(bundle)
        with self.site.database.writing() as connection:
            move_to_bundle(connection, [Reader(self.site).study.study_id], bundle)
        self.drain()
