"""A site for tests that need only one kind of database."""

import pytest

from pipeline.phantoms.dicom import Exam
from tests.support.site import SUSPICIOUS, copied_site, scan


@pytest.fixture
def site(request, tmp_path):
    """On SQLite, unless the test asks for `database_url`."""
    url = request.getfixturevalue("database_url") if "database_url" in request.fixturenames else None
    site = copied_site(request, tmp_path, url)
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
