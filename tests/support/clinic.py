"""Studies with chosen findings, readers who work on them, and the manual's SQL recipes."""

import re
from datetime import datetime, timedelta
from pathlib import Path

from pipeline.core.anatomy import Plane
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam
from tests.support.detections import box, certain, detection, image, kwak_scores, size_of
from tests.support.reviewing import Reader
from tests.support.site import scan
from worker.review.actions import Correct, Draw, SetSize, Sign

DOCS = Path(__file__).resolve().parents[2] / "docs"
SKIPPED = ImageFindings(Outcome.SKIPPED, Reason.NOT_ULTRASOUND, "it is a report")
FAILED = ImageFindings(Outcome.FAILED, Reason.TRUNCATED, "it ends early")
SIGN = Sign(accept_remaining=True)
# Descriptors that the rules give each Kwak category. Under ACR they are TR1, TR2, TR3, TR4, TR5 and TR5.
LOOKS = {
    "2": {"composition": "cystic", "echogenicity": "anechoic"},
    "3": {"composition": "mixed", "echogenicity": "isoechoic"},
    "4A": {"echogenicity": "isoechoic"},
    "4B": {},
    "4C": {"shape": "taller"},
    "5": {"shape": "taller", "margin": "irregular", "foci": ("punctate",)},
}


def recipes(dialect="postgresql"):
    """Every SQL block of the page, by the heading above it."""
    page = (DOCS / "reference/sql-recipes.md").read_text(encoding="utf-8")
    found = dict(re.findall(r"^### ([^\n]+)\n(?:(?!^#).)*?```sql\n(.*?)```", page, re.MULTILINE | re.DOTALL))
    assert len(found) == page.count("```sql")
    if dialect == "sqlite":
        return {
            name: re.sub(r"CURRENT_DATE - (\d+)", r"date('now', 'localtime', '-\1 days')", sql)
            for name, sql in found.items()
        }
    return found


def days_ago(days):
    return datetime.now().astimezone().date() - timedelta(days)


def showing(*nodules):
    """An image of nodules that lie apart, each a Kwak category and a size in millimetres."""
    return image(
        *(
            detection(
                track=place,
                outline=box(4 + 12 * place, 4, 10, 10),
                view_box=(0, 0, 64, 64),
                plane=Plane.TRANSVERSE,
                size=size_of(size_mm, min(size_mm, 8.0)),
                scores=kwak_scores({category: 1.0}),
                descriptors=certain(**LOOKS[category]),
            )
            for place, (category, size_mm) in enumerate(nodules)
        )
    )


def regrade(nodule, category):
    usual = {"composition": "solid", "echogenicity": "hypoechoic", "shape": "wider", "margin": "smooth"}
    return Correct(nodule=nodule, **usual | {"foci": ()} | LOOKS[category])


def measure(nodule, size_mm):
    return SetSize(nodule=nodule, dimensions_mm=(size_mm,) * 3)


def add_nodule(key):
    return Draw(sop_uid=Exam(key).sop_uid(1), outline=box(20, 40, 16, 12))


class Clinic:
    """A study's key is also its accession number."""

    def __init__(self, site):
        self.site = site
        self._exams = {}
        self._sent = {}

    def send(self, key, count=1, patient=None, day=0):
        patient = patient or Patient(f"id-{key}", "NORTH", "Doe^Jo", 50)
        exam = self._exams.setdefault(
            key, Exam(key, patient, accession=key, day=days_ago(day), synthetic=False)
        )
        before = self._sent.get(key, 0)
        self._sent[key] = before + count
        self.site.send(*(scan(exam, before + number + 1) for number in range(count)))

    def examine(self, key, *findings, patient=None, day=0):
        """Sends an image for each of the findings. With a key that was used before, they are late."""
        self.send(key, len(findings), patient, day)
        remaining = iter(findings)
        self.site.drain(lambda paths, advanced: [next(remaining) for _ in range(len(paths))])

    def review(self, key, *actions, reader="Dr Reed"):
        acting = Reader(self.site, reader, key)
        return [acting.do(action) for action in actions][-1]
