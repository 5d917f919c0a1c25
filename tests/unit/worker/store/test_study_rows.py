"""Search, scopes, priorities, jobs and summaries of rows in `studies`."""

from datetime import date

import pytest
from sqlalchemy import select, update

from tests.support.reviewing import Reader
from tests.support.site import CLEAR, MILD, SUSPICIOUS, scan
from tests.support.sqlite_site import grade_study, write
from worker.common.errors import FilterError
from worker.store.scope import MAX_RANGES, within
from worker.store.search import make_searchable, matching
from worker.store.states import Priority
from worker.store.studies import move_to_bundle, other_studies_of_patient, queue_images, raise_priority
from worker.store.tables import images, jobs, studies


def found(site, typed):
    return site.count(studies, matching(typed)) == 1


def index(site, name):
    write(
        site, make_searchable, [{"id": 1, "patient_name": name, "patient_id": "MRN-0012", "accession": "A77"}]
    )


def test_every_typed_word_must_start_a_term(site):
    site.send(scan())
    index(site, "Müller^Ann")
    hits = ["mul", "ANN Müll", "12", "mrn-00", "a77", "77"]
    misses = ["uller", "ann jo", "%", "_", "2", "---"]
    assert [typed for typed in hits + misses if found(site, typed)] == hits


def test_a_corrected_name_replaces_the_old_one(site):
    site.send(scan())
    index(site, "Doe^Jane")
    index(site, "Roe^Jane")
    assert (found(site, "doe"), found(site, "roe")) == (False, True)


def test_a_search_of_many_words_is_refused():
    with pytest.raises(FilterError, match="at most 8"):
        matching("a b c d e f g h i")


def test_a_scope_matches_exactly_its_ids(site):
    site.send(*(scan(exam) for exam in "abcde"))
    longer_runs = {start + step for start in range(100, 100 + 4 * MAX_RANGES, 4) for step in range(3)}
    for ids in (set(), {1, 2, 4}, {2, 3, 5} | longer_runs):
        with site.database.reading() as connection:
            matched = connection.scalars(select(studies.c.id).where(within(frozenset(ids), studies.c.id)))
            assert set(matched) == ids - longer_runs


def test_a_priority_is_raised_with_its_jobs_and_never_lowered(site):
    site.send(scan())
    for priority in (Priority.URGENT, Priority.LOW):
        write(site, raise_priority, site.rows("SELECT * FROM studies"), priority)
    rows = site.rows("SELECT priority FROM studies UNION ALL SELECT priority FROM jobs")
    assert rows == [{"priority": Priority.URGENT.rank}] * 2


def test_only_accepted_images_without_findings_from_the_bundle_have_jobs(site):
    grade_study(site)
    write(site, queue_images, [1])
    assert (site.count(jobs), site.count(studies, studies.c.analysing)) == (0, 0)
    site.new_worker("second")
    write(site, move_to_bundle, [1], "second")
    assert (site.count(jobs), site.count(studies, studies.c.analysing)) == (3, 1)
    site.execute(update(images).where(images.c.id == 1).values(state="set_aside"))
    write(site, queue_images, [1])
    assert site.count(jobs) == 2


@pytest.mark.parametrize(
    ("patient_id", "difference", "others"),
    [
        ("12", {"birth_date": None}, [2]),
        ("12", {"birth_date": date(1900, 1, 1)}, [2]),
        ("12", {"birth_date": date(1980, 1, 1)}, []),
        ("12", {"patient_issuer": "elsewhere"}, []),
        ("UNKNOWN", {"accession": "other"}, []),
    ],
)
def test_a_patients_other_studies(site, patient_id, difference, others):
    site.send(scan("a"), scan("b"))
    site.execute(update(studies).values(patient_id=patient_id, birth_date=date(1970, 1, 1)))
    site.execute(update(studies).where(studies.c.id == 2).values(difference))
    with site.database.reading() as connection:
        assert connection.scalars(other_studies_of_patient(connection, 1)).all() == others


def test_a_study_without_a_result_sorts_between_a_nodule_and_none(site):
    for exam, shade in (("a", MILD), ("b", CLEAR), ("c", SUSPICIOUS)):
        site.send(scan(exam, shade=shade))
    site.drain()
    site.send(scan("d"))
    assert [row["id"] for row in site.rows("SELECT id FROM studies ORDER BY suspicion DESC, id")] == [
        3,
        1,
        4,
        2,
    ]


def test_a_new_image_reopens_a_signed_study_at_once(site):
    grade_study(site)
    Reader(site).sign()
    shown = "SELECT status, review, review_stage FROM studies"
    assert list(site.rows(shown)[0].values()) == ["graded", "signed", "signed"]
    site.send(scan(number=4))
    assert list(site.rows(shown)[0].values()) == ["pending", "preliminary", "reopened"]
