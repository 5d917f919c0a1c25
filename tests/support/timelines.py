"""A patient's scans over the years, with nodules that the sonographer has placed, numbered and measured."""

from dataclasses import replace

from pipeline.core.anatomy import Axis, Level, Plane, Side
from pipeline.core.annotations import Distance, Label, Origin
from pipeline.core.descriptors import System
from tests.support.clinic import LOOKS, days_ago
from tests.support.detections import HEALTHY, certain, detection, image, kwak_scores, size_of
from tests.support.reviewing import PATIENT, Clinic, exam_of
from worker.review.actions import LinkPrior

KWAK_OF = {"TR1": "2", "TR2": "3", "TR3": "4A", "TR4": "4B", "TR5": "4C"}
WOMAN = replace(PATIENT, sex="F")


def seen(size_mm, category="TR4", side="right", number=None, level=None):
    """An image of one nodule, whose width and depth are 80% and 60% of its length unless all are given."""
    sizes = (
        size_mm if isinstance(size_mm, tuple) else tuple(round(size_mm * share, 1) for share in (1, 0.8, 0.6))
    )
    kwak = KWAK_OF[category]
    return image(
        detection(
            plane=Plane.TRANSVERSE,
            size=size_of(sizes[1], sizes[2]),
            label=Label(side and Side(side), level and Level(level), Plane.TRANSVERSE, number=number),
            distances=tuple(Distance(mm, Origin.SCREEN, axis) for mm, axis in zip(sizes, Axis, strict=True)),
            scores=kwak_scores({kwak: 1.0}),
            descriptors=certain(**LOOKS[kwak]),
        )
    )


class Timeline:
    """A site that reports by ACR. A study's key is also its accession number."""

    def __init__(self, site):
        site.configure(system=System.ACR)
        self.site, self._clinic = site, Clinic(site)

    def scan(self, key, days, *images, patient=WOMAN, referrer="House^Greg"):
        """Return the reader of a new study of `days` ago. With no images, the gland is healthy."""
        exam = exam_of(key, patient=patient, day=days_ago(days), accession=key, referrer=referrer)
        return self._clinic.grade(dict(enumerate(images or [HEALTHY], 1)), exam)

    def signed(self, key, days, *images, prior=None, **options):
        """With `prior`, the reader of an earlier study, nodule 1 is linked to that study's nodule 1."""
        reader = self.scan(key, days, *images, **options)
        if prior:
            reader.do(LinkPrior(nodule=1, study_uid=prior.study_uid, prior_nodule=1))
        reader.sign()
        return reader

    def states(self):
        """Each study's follow-up entries: the state of an open one, or what closed it."""
        rows = self.site.rows(
            "SELECT accession, state, closed_by FROM follow_ups ORDER BY study_date, nodule"
        )
        found = {}
        for row in rows:
            found.setdefault(row["accession"], []).append(row["closed_by"] or row["state"])
        return {key: " ".join(states) for key, states in found.items()}
