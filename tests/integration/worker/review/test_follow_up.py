"""The follow-up list: what puts a nodule on it, and the few things that take it off."""

import json
from dataclasses import replace
from datetime import date

import pytest
from sqlalchemy import update
from typer.testing import CliRunner

from pipeline.tirads.schedule import add_months
from tests.support.clinic import SKIPPED, days_ago, regrade
from tests.support.site import Site
from tests.support.timelines import WOMAN, Timeline, seen
from worker.cli.app import app
from worker.common.errors import FilterError, ReviewError, StaleReviewError
from worker.results.follow_up_list import FollowUpFilter, Listing, read_follow_ups
from worker.retention.erasure import Person, erase
from worker.review.actions import RecordPathology, RetractPathology, SetSide, SetSize, Undo
from worker.review.follow_up import close_follow_ups, reopen_follow_ups
from worker.store.summaries import summarise
from worker.store.tables import studies

SMALL, LARGE = seen(12), seen(20)


@pytest.fixture
def timeline(site):
    """On both databases."""
    return Timeline(site)


@pytest.fixture
def embedded(tmp_path):
    site = Site(tmp_path, None)
    with site.database:
        yield Timeline(site)


def cytology(bethesda, **more):
    return RecordPathology(nodule=1, kind="cytology", bethesda=bethesda, **more)


def close(reader, reason="Moved away", nodules=(1,)):
    with reader.site.database.writing() as connection:
        close_follow_ups(connection, reader.study_uid, nodules, "Dr Ash", reason)


def test_each_signed_recommendation_is_listed_under_its_state(timeline):
    def signed(key, days, *images, **patient):
        return timeline.signed(key, days, *images, patient=replace(WOMAN, id=key, **patient))

    signed("years late", 2000, SMALL)
    signed("due", 350, SMALL)
    signed("later", 100, SMALL)
    signed("biopsy", 50, LARGE)
    signed("too small", 500, seen(8))
    signed("child", 500, LARGE, age_years=15)
    timeline.scan("unsigned", 500, LARGE, patient=replace(WOMAN, id="unsigned"))
    assert timeline.states() == {
        "years late": "overdue",
        "due": "due",
        "later": "scheduled",
        "biopsy": "awaiting_biopsy",
    }

    def listed(listing=Listing.TO_DO, **wanted):
        entries, after = [], None
        with timeline.site.database.reading() as connection:
            while not entries or after:
                page, after = read_follow_ups(
                    connection, FollowUpFilter(listing, **wanted), after=after, size=1
                )
                entries += page or [None]
        return [entry for entry in entries if entry]

    assert [entry["accession"] for entry in listed()] == ["years late", "biopsy", "due"]
    for listing in set(Listing) - {Listing.TO_DO, Listing.ALL}:
        assert listed(listing) == [entry for entry in listed(Listing.ALL) if entry["state"] == listing]
    (due,) = listed(Listing.DUE, referrer="greg HOUSE")
    assert (due["due_on"], due["referrer"], due["sex"]) == (add_months(days_ago(350), 12), "House^Greg", "F")
    assert listed(referrer="wilson") == []
    with timeline.site.database.reading() as connection, pytest.raises(FilterError, match="not a page"):
        read_follow_ups(connection, FollowUpFilter(), after="2026-13-01_1_1")


def test_only_a_later_signed_thyroid_study_of_that_patient_closes_a_rescan(timeline):
    timeline.signed("first", 500, SMALL)
    timeline.signed("abdomen", 100, SKIPPED)
    timeline.signed("older", 900)
    timeline.signed("other issuer", 100, patient=replace(WOMAN, issuer="SOUTH"))
    assert timeline.states() == {"first": "overdue"}
    later = timeline.scan("later", 10)
    assert timeline.states() == {"first": "awaiting_report"}
    later.sign()
    assert timeline.states() == {"first": "later_study"}


def test_a_study_that_is_signed_after_its_follow_up_is_closed_at_once(embedded):
    embedded.signed("later", 10, SMALL)
    embedded.signed("first", 500, SMALL)
    assert embedded.states() == {"first": "later_study", "later": "scheduled"}


def test_patients_who_share_a_placeholder_or_differ_in_birth_date_close_nothing(embedded):
    for key, days in (("first", 500), ("second", 400)):
        embedded.signed(key, days, SMALL, patient=replace(WOMAN, id="unknown"))
    embedded.signed("mother", 500, SMALL)
    daughter = embedded.scan("daughter", 10)
    for key, year in (("mother", 1950), ("daughter", 1976)):
        embedded.site.execute(
            update(studies).where(studies.c.accession == key).values(birth_date=date(year, 1, 1))
        )
    daughter.sign()
    assert embedded.states() == dict.fromkeys(("first", "second", "mother"), "overdue")


def test_an_entry_reopens_when_the_later_study_becomes_another_patients(embedded):
    embedded.signed("first", 500, SMALL)
    later = embedded.signed("later", 10).study.study_id
    with embedded.site.database.writing() as connection:
        connection.execute(update(studies).where(studies.c.id == later).values(patient_id="another"))
        summarise(connection, [later])
    assert embedded.states() == {"first": "overdue"}


def test_a_biopsy_stays_awaited_until_a_later_report_drops_the_advice(embedded):
    first = embedded.signed("first", 500, LARGE)
    embedded.signed("unlinked", 400, LARGE)
    assert embedded.states() == {"first": "awaiting_biopsy", "unlinked": "awaiting_biopsy"}
    dropped = embedded.scan("dropped", 10, seen(20, "TR2"))
    assert embedded.states()["first"] == "awaiting_biopsy"
    dropped.sign()
    assert embedded.states() == {"first": "later_study", "unlinked": "later_study"}
    dropped.do(regrade(1, "4B"))
    dropped.sign()
    assert set(embedded.states().values()) == {"awaiting_biopsy"}
    first.do(cytology(2))
    assert embedded.states()["first"] == "pathology"


def test_a_biopsy_that_is_advised_again_is_listed_once_under_its_first_date(timeline):
    first = timeline.signed("first", 500, LARGE)
    second = timeline.signed("second", 200, LARGE, prior=first)
    timeline.signed("third", 10, LARGE, prior=second)
    (entry,) = timeline.site.rows("SELECT accession, due_on FROM follow_ups WHERE closed_by IS NULL")
    assert (entry["accession"], str(entry["due_on"])) == ("third", str(days_ago(500)))
    first.do(cytology(2))
    assert set(timeline.states().values()) == {"pathology"}


def test_only_a_diagnostic_result_for_that_nodule_closes_it(embedded):
    reader = embedded.signed("a", 50, seen(25, "TR5"), seen(20, side="left"))
    reader.do(cytology(1))
    assert embedded.site.rows("SELECT nodule FROM follow_ups WHERE nondiagnostic AND closed_by IS NULL") == [
        {"nodule": 1}
    ]
    reader.do(cytology(6))
    assert embedded.states() == {"a": "pathology awaiting_biopsy"}
    reader.do(RetractPathology(nodule=1, kind="cytology"))
    assert embedded.states() == {"a": "awaiting_biopsy awaiting_biopsy"}
    reader.do(Undo())
    assert embedded.states() == {"a": "pathology awaiting_biopsy"}


def test_a_result_that_the_report_knew_or_that_is_older_closes_nothing(embedded):
    first = embedded.signed("first", 800, seen(16))
    first.do(cytology(2))
    embedded.signed("grown", 10, seen(24), prior=first)
    assert embedded.states() == {"first": "pathology", "grown": "awaiting_biopsy"}
    first.do(cytology(2, sampled_on=days_ago(780)))
    assert embedded.states()["grown"] == "awaiting_biopsy"
    first.do(cytology(2, sampled_on=days_ago(2)))
    assert embedded.states()["grown"] == "pathology"


def test_an_amendment_changes_the_entry_once_it_is_signed(embedded):
    reader = embedded.signed("a", 500, SMALL)
    close(reader)
    reader.do(SetSide(nodule=1, side="left"))
    reader.sign()
    assert embedded.site.rows("SELECT side, closed_reason FROM follow_ups") == [
        {"side": "left", "closed_reason": "Moved away"}
    ]
    reader.do(SetSize(nodule=1, dimensions_mm=(20, 15, 12)))
    assert embedded.states() == {"a": "reader"}
    reader.sign()
    assert embedded.states() == {"a": "awaiting_biopsy"}
    reader.do(SetSize(nodule=1, dimensions_mm=(11,), at_least=True))
    reader.sign()
    assert embedded.states() == {"a": "undetermined"}
    reader.do(SetSize(nodule=1, dimensions_mm=(6, 5, 4)))
    reader.sign()
    assert embedded.states() == {}


def test_a_reader_closes_and_reopens_an_entry_on_the_record_and_a_purge_removes_it(timeline):
    reader, site = timeline.signed("a", 500, SMALL), timeline.site
    shown = reader.study.shown
    with pytest.raises(ReviewError, match="Give the reason"):
        close(reader, "")
    close(reader, "Her daughter Ann rang")
    for nodules in ((1,), (2,)):
        with pytest.raises(StaleReviewError):
            close(reader, nodules=nodules)
    assert timeline.states() == {"a": "reader"}
    with site.database.writing() as connection:
        reopen_follow_ups(connection, reader.study_uid, [1], "Dr Bell")
    assert (timeline.states(), reader.study.shown, reader.study.stage) == ({"a": "overdue"}, shown, "signed")
    events = site.rows(
        "SELECT actor, action, content FROM audit_events WHERE action LIKE '%follow_up' ORDER BY id"
    )
    assert [(event["actor"], event["action"]) for event in events] == [
        ("Dr Ash", "close_follow_up"),
        ("Dr Bell", "reopen_follow_up"),
    ]
    assert "Ann" not in str(events)
    study_id = reader.study.study_id
    with site.database.writing() as connection:
        erase(connection, Person(WOMAN.issuer, WOMAN.id), [study_id], "operator")
    assert site.rows("SELECT * FROM follow_up_entries") == []


def test_the_command_lists_entries_and_names_stay_text(embedded):
    embedded.signed("a", 500, SMALL, referrer="=HYPERLINK(1)^[bold]")
    close(embedded.signed("b", 500, LARGE, patient=replace(WOMAN, id="2")), "+1 {0} moved")

    def printed(*arguments):
        settings = {"THYRAD_HOME": str(embedded.site.settings.home), "THYRAD_DATABASE_URL": None}
        return CliRunner().invoke(app, ["follow-up", *arguments], env=settings, catch_exceptions=False)

    assert all(words in printed().stdout for words in ("overdue", "=HYPERLINK(1), [bold]", "research bundle"))
    assert "By Dr Ash: +1 {0} moved" in printed("--state", "closed_by_reader").stdout
    line = json.loads(printed("--json").stdout)
    assert (line["state"], line["due_on"]) == ("overdue", str(add_months(days_ago(500), 12)))
    content = printed("--csv", "--state", "all").stdout
    assert '"\'=HYPERLINK(1)^[bold]"' in content and '"\'+1 {0} moved"' in content
    assert "No entry matches" in printed("--patient", "2").stderr
