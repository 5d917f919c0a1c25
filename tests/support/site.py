"""The service in one process, on a real database, with findings that follow from an image's first pixel."""

import itertools
import json

import numpy as np
import pytest
from sqlalchemy import func, select, text, update

from pipeline.bundle.manifest import Enhancement, FindSettings, GradeSettings, Manifest
from pipeline.core.errors import RefusalError
from pipeline.core.findings import ImageFindings
from pipeline.dicom.discover import discover
from pipeline.dicom.image import open_image
from pipeline.phantoms.dicom import Exam, save, to_dicom
from tests.support.detections import HEALTHY, KWAK, detection, image, kwak_scores
from tests.support.migrated import copy_schema
from worker.common.worker_info import Model, Worker
from worker.intake.from_files import FileIntake
from worker.intake.recorder import IntakeOptions
from worker.jobs import leases
from worker.jobs.batch_runner import BatchRunner
from worker.jobs.sweep import Sweep
from worker.results.as_json import json_line
from worker.results.filters import Filter
from worker.results.reports import find_studies, read_reports
from worker.settings import Settings
from worker.store import worker_registry
from worker.store.columns import Now
from worker.store.database import Database
from worker.store.schema import upgrade
from worker.store.spool import open_spool
from worker.store.states import Priority
from worker.store.tables import jobs

CLEAR, MILD, SUSPICIOUS = 10, 20, 30
FINDINGS = {
    MILD: image(detection(scores=kwak_scores({"3": 1.0}))),
    SUSPICIOUS: image(detection(scores=kwak_scores({"5": 1.0}))),
}

_SIZE = Enhancement(rows=32, columns=32)
MANIFEST = Manifest(
    name="test",
    labels=KWAK,
    find=FindSettings(view=_SIZE),
    grade=GradeSettings(crop=_SIZE, features=(), descriptors=()),
)


def analyse_by_first_pixel(paths, advanced):
    def findings(path):
        advanced()
        try:
            with open_image(path) as opened:
                (frame,) = opened.frames([0])
        except RefusalError as refusal:
            return ImageFindings.refused(refusal)
        return FINDINGS.get(int(frame.flat[0]), HEALTHY)

    return [findings(path) for path in paths]


def scan(exam="a", number=1, shade=CLEAR):
    exam = Exam(exam) if isinstance(exam, str) else exam
    dataset = to_dicom(np.full((64, 64), shade, np.uint8), exam, number)
    if born := exam.patient.birth_date:
        dataset.PatientBirthDate, dataset.PatientSex = f"{born:%Y%m%d}", exam.patient.sex
    return dataset


def cut_short(path):
    cut = path.with_suffix(".cut")
    cut.write_bytes(path.read_bytes()[:-1000])
    return cut


class Site:
    def __init__(self, folder, database_url):
        self.folder = folder
        # It reports on the scale of its bundle.
        self.settings = Settings(
            home=folder / "home", database_url=database_url, flush_seconds=0, system=KWAK.system
        )
        self.database = Database(self.settings)
        upgrade(self.database)
        self._names = itertools.count()
        self.worker = self.new_worker()

    @property
    def spool(self):
        return open_spool(self.settings)

    def configure(self, **changes):
        self.settings = self.settings.model_copy(update=changes)

    def use_bucket(self, settings):
        """Unlike `configure`, this turns text into secrets."""
        self.settings = Settings(**self.settings.model_dump() | settings)

    def new_worker(self, bundle="first", processes=4, labels=KWAK):
        worker = Worker(Model(bundle, MANIFEST.model_copy(update={"labels": labels}), "cpu"), processes)
        with self.database.writing() as connection:
            worker_registry.heartbeat(connection, worker)
        return worker

    def save(self, dataset):
        return save(dataset, self.folder / "sent" / f"{next(self._names)}.dcm")

    def send(self, *items, priority=Priority.ROUTINE):
        """Data sets or paths, as complete studies."""
        paths = [item if hasattr(item, "read_bytes") else self.save(item) for item in items]
        return FileIntake(self.settings, self.database, IntakeOptions(priority)).ingest(discover(paths))

    def drain(self, analyse=analyse_by_first_pixel, worker=None):
        BatchRunner(self.settings, self.database, worker or self.worker, analyse).drain()

    def step(self):
        BatchRunner(self.settings, self.database, self.worker, analyse_by_first_pixel).step()

    def claim(self, worker=None, process=1):
        with self.database.writing() as connection:
            return leases.claim(connection, worker or self.worker, process, self.settings)

    def finish(self, lease, findings=HEALTHY, worker=None):
        with self.database.writing() as connection:
            return leases.finish(connection, lease, worker or self.worker, [findings] * len(lease.jobs))

    def sweep(self, worker=None, living=(1,)):
        return Sweep(self.settings, self.database, worker or self.worker).run(living)

    def run_out_leases(self):
        self.execute(update(jobs).where(jobs.c.lease_token.is_not(None)).values(lease_expires_at=Now(-1)))

    def execute(self, statement):
        with self.database.writing() as connection:
            connection.execute(statement)

    def rows(self, sql):
        with self.database.reading() as connection:
            return [dict(row) for row in connection.execute(text(sql)).mappings()]

    def count(self, table, *conditions):
        with self.database.reading() as connection:
            return connection.scalar(select(func.count()).select_from(table).where(*conditions))

    def reports(self, wanted=None):
        return list(read_reports(self.database, find_studies(self.database, wanted or Filter(), None)))

    def result(self, key="a"):
        (report,) = self.reports(Filter([Exam(key).study_uid]))
        return json.loads(json_line(report))


def outcomes(result):
    return [(each["outcome"], each["reason"]) for each in result["images"]]


def copied_site(request, folder, database_url):
    """A site for a fixture, on a copy of a migrated database."""
    copy_schema(request, Settings(home=folder / "home", database_url=database_url))
    return Site(folder, database_url)


@pytest.fixture
def site(request, tmp_path, database_url):
    """On each kind of database."""
    site = copied_site(request, tmp_path, database_url)
    with site.database:
        yield site
