"""Proposed priors, and the history that confirmed links give a nodule."""

import csv
import io
import json
from dataclasses import replace

import pytest
from sqlalchemy import update
from typer.testing import CliRunner

from tests.support.clinic import days_ago
from tests.support.site import Site
from tests.support.timelines import WOMAN, Timeline, seen
from worker.cli.app import app
from worker.review.actions import LinkPrior, Merge, RecordPathology, Undo
from worker.review.priors import prior_studies
from worker.review.proposals import propose_priors
from worker.review.recommendations import recommend
from worker.store.tables import studies


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("timeline"), None)
    with site.database:
        yield Timeline(site)


def proposed(reader):
    """Each proposal, as the two nodules' sizes and the earlier study's age."""
    study = reader.study
    with reader.site.database.reading() as connection:
        proposals = propose_priors(study, prior_studies(connection, study))
    return {
        study.nodules[number].nodule.size.largest_mm: proposal.nodule.nodule.size.largest_mm
        for number, proposal in proposals.items()
    }


def right(size, number=None, level=None):
    return seen(size, number=number, level=level)


def left(size, number=None):
    return seen(size, side="left", number=number)


CASES = {
    "by number": ([[right(12, 1), right(13, 2)]], [right(13.5, 1), right(12.5, 2)], {13.5: 12, 12.5: 13}),
    "each side counts from 1": ([[right(12, 1), left(13, 1)]], [left(12, 1), right(13, 1)], {12: 13, 13: 12}),
    "never across sides": ([[right(12, 1)]], [left(12, 1)], {}),
    "grown to its neighbour's size": (
        [[right(10, 1), right(15, 2)]],
        [right(16, 1), right(14, 2)],
        {16: 10, 14: 15},
    ),
    "by level": (
        [[right(12, level="upper"), right(13, level="lower")]],
        [right(14, level="upper")],
        {14: 12},
    ),
    "by size, with no text": ([[seen(20, side=None)]], [seen(22, side=None)], {22: 20}),
    "too different in size": ([[right(6)]], [right(30)], {}),
    "a new nodule": ([[right(12, 1)]], [right(13, 1), right(11, 2)], {13: 12}),
    "one prior for one nodule": ([[right(12)]], [right(13, level="upper"), right(11, level="lower")], {}),
    "renumbered, so unclear": (
        [[right(20, 1, "mid"), right(10, 2, "upper")]],
        [right(11, 1, "upper"), right(21, 2, "mid")],
        {},
    ),
    "the newest study first": ([[right(10, 1)], [right(11, 1)]], [right(12, 1)], {12: 11}),
    "missed last time": (
        [[right(10, 1), left(8, 2)], [right(11, 1)]],
        [right(12, 1), left(9, 2)],
        {12: 11, 9: 8},
    ),
    "not another nodule's past": ([[right(10, 1)], [right(11, 1)]], [right(12, 1), right(10.5, 2)], {12: 11}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_prior_is_proposed_only_where_it_is_clear(embedded, case):
    earlier, now, expected = CASES[case]
    key = f"case {list(CASES).index(case)}"
    patient = replace(WOMAN, id=key)
    for year, images in enumerate(earlier):
        embedded.scan(f"{key} {year}", 1000 - 365 * year, *images, patient=patient)
    reader = embedded.scan(key, 0, *now, patient=patient)
    assert len(reader.study.active_nodules) == len(now)
    assert proposed(reader) == expected


def test_a_chain_of_links_gives_growth_and_cytology_that_was_recorded_later(site):
    timeline = Timeline(site)
    first = timeline.signed("first", 730, seen(16))
    second = timeline.signed("second", 365, seen(17), prior=first)
    third = timeline.scan("third", 0, seen(18))
    assert (third.study.nodules[1].history.scans, proposed(third)) == ((), {18: 17})

    third.do(LinkPrior(nodule=1, study_uid=second.study_uid, prior_nodule=1))
    assert (recommend(third.study.nodules, days_ago(0))[1].kind, proposed(third)) == ("biopsy", {})
    first.do(RecordPathology(nodule=1, kind="cytology", bethesda=2))
    history = third.study.nodules[1].history
    assert (history.first_scan_date, history.prior.study_date) == (days_ago(730), days_ago(365))
    assert [round(one.volume_share, 2) for one in (history.growth, history.growth_since_first)] == [
        0.19,
        0.42,
    ]
    recommendation = recommend(third.study.nodules, days_ago(0))[1]
    assert (recommendation.kind, recommendation.months, recommendation.sample.pathology.bethesda) == (
        "rescan",
        12,
        2,
    )

    rows = site.rows("SELECT * FROM nodule_history ORDER BY study_date")
    assert {(row["first_study_uid"], row["first_nodule"]) for row in rows} == {(first.study_uid, 1)}
    assert [(row["growth"], row["cytology"]) for row in rows] == [
        (None, "benign"),
        *[("not_significant", None)] * 2,
    ]
    assert rows[2]["volume_change_since_first"] == pytest.approx(0.42, abs=0.01)

    third.do(Undo())
    assert (third.study.nodules[1].history.samples, proposed(third)) == ([], {18: 17})


@pytest.mark.parametrize("merged_in", ["first", "second"])
def test_a_history_follows_a_prior_that_is_merged_later(site, merged_in):
    timeline = Timeline(site)
    first = timeline.signed("first", 730, seen(16, number=1), seen(15, number=2))
    second = timeline.signed("second", 365, seen(17, number=1), seen(16, number=2), prior=first)
    timeline.signed("third", 0, seen(18), prior=second)
    {"first": first, "second": second}[merged_in].do(Merge(nodule=1, into=2))

    rows = site.rows("SELECT * FROM nodule_history ORDER BY study_date")
    histories = [(row["first_study_uid"], row["first_nodule"]) for row in rows]
    assert histories.count(histories[-1]) == 3


def test_rule_10_a_history_ends_at_a_study_that_has_become_another_patients(site):
    timeline = Timeline(site)
    first = timeline.signed("first", 730, seen(16))
    second = timeline.signed("second", 365, seen(17), prior=first)
    third = timeline.signed("third", 0, seen(18), prior=second)
    first.do(RecordPathology(nodule=1, kind="cytology", bethesda=2))
    site.execute(update(studies).where(studies.c.accession == "first").values(patient_id="another"))
    history = third.study.nodules[1].history
    assert (history.first_scan_date, history.samples) == (days_ago(365), [])


def test_the_command_prints_one_nodules_history(embedded):
    patient = replace(WOMAN, id="007", name="=cmd^[red]")
    first = embedded.signed("one", 400, seen(10, "TR5", number=1), left(9, 2), patient=patient)
    embedded.signed("two", 0, seen(14, "TR5", number=1), left(9, 2), prior=first, patient=patient)

    def printed(*arguments):
        settings = {"THYRAD_HOME": str(embedded.site.settings.home), "THYRAD_DATABASE_URL": None}
        return CliRunner().invoke(app, ["results", *arguments], env=settings, catch_exceptions=False).stdout

    scans = list(map(json.loads, printed("--accession", "one", "--nodule", "1", "--json").splitlines()))
    assert [(scan["accession"], scan["dimensions"], scan["growth"]) for scan in scans] == [
        ("one", "10 x 8 x 6", None),
        ("two", "14 x 11.2 x 8.4", "significant"),
    ]
    rows = list(
        csv.DictReader(io.StringIO(printed("--patient", "007", "--history", "--csv").lstrip("\ufeff")))
    )
    assert [(row["accession"], row["nodule"]) for row in rows] == [
        ("one", "1"),
        ("two", "1"),
        ("one", "2"),
        ("two", "2"),
    ]
    assert (rows[0]["patient_id"], rows[0]["patient_name"]) == ("007\t", "'=cmd^[red]")
    table = printed("--accession", "two", "--nodule", "1")
    assert all(words in table for words in ("[red]", "7 ACR points", "significant", "volume +174%"))

    line = json.loads(printed("--accession", "two", "--json"))
    assert (line["patient"]["sex"], line["referrer"]) == ("F", "House^Greg")
    assert [line["nodules"][0][name] for name in ("acr_points", "prior_nodule", "growth")] == [
        7,
        1,
        "significant",
    ]
    row = next(csv.DictReader(io.StringIO(printed("--accession", "two", "--csv"))))
    assert [row[name] for name in ("sex", "referrer", "acr_points", "growth")] == [
        "F",
        "House^Greg",
        "7",
        "significant",
    ]
