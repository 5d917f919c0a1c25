"""A site on SQLite for unit tests. Each gets a copy of one migrated database."""

import shutil

import pytest

from pipeline.phantoms.dicom import Exam
from tests.support.site import SUSPICIOUS, Site, scan
from worker.settings import Settings
from worker.store.schema import open_database


@pytest.fixture(scope="session")
def migrated_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("migrated")
    with open_database(Settings(home=home)):
        return home


@pytest.fixture
def site(tmp_path, migrated_home):
    shutil.copytree(migrated_home, tmp_path / "home")
    site = Site(tmp_path, None)
    with site.database:
        yield site


def grade_study(site, exam="a"):
    """Receive and analyse three images, of which the second shows a nodule. Return the study's id."""
    site.send(scan(exam, 1), scan(exam, 2, SUSPICIOUS), scan(exam, 3))
    site.drain()
    uid = (Exam(exam) if isinstance(exam, str) else exam).study_uid
    return next(report.study_id for report in site.reports() if report.study_uid == uid)


def write(site, function, *arguments):
    """Call a function that takes a connection, in a transaction of its own."""
    with site.database.writing() as connection:
        return function(connection, *arguments)
