"""One clinic's studies, as the views, the recipes, the worklist and `thyrad results` show them."""

import csv
import io
import json
import re

import pytest
from sqlalchemy import inspect, text
from typer.testing import CliRunner

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam
from tests.support.clinic import (
    DOCS,
    FAILED,
    SIGN,
    SKIPPED,
    Clinic,
    add_nodule,
    days_ago,
    measure,
    recipes,
    regrade,
    showing,
)
from tests.support.detections import HEALTHY
from tests.support.recorded import AROUND
from tests.support.site import Site, scan
from worker.cli.app import app
from worker.common.errors import FilterError
from worker.intake.resolution import resolve_study
from worker.results import reports
from worker.results.filters import Filter
from worker.results.worklist import WorklistOrder, patient_history, read_worklist
from worker.review.actions import LinkPrior, Merge, RecordPathology, Reject, SetSide
from worker.store.states import Keep
from worker.store.views.definitions import VIEWS

ANN = Patient("00123", "NORTH", "Müller-Øst^Ann", 50)
NAMESAKE = Patient("00123", "SOUTH", "王^小东", 60)
ODD = Patient("=1+1", "", "[red]<b>'; DROP TABLE studies; --^%_", 40)
BY_SUSPICION = [
    *("unread", "A1001", "biopsied", "waiting", "reopened", "missed", "namesake", "earlier"),
    *("held", "failed", "odd", "dismissed"),
]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def clinic(request, tmp_path_factory):
    url = request.getfixturevalue("postgresql").new_database() if request.param == "postgresql" else None
    site = Site(tmp_path_factory.mktemp("clinic"), url)
    clinic = Clinic(site)
    with site.database:
        for key, patient in (("earlier", ANN), ("namesake", NAMESAKE)):
            clinic.examine(key, showing(("4B", 8)), patient=patient, day=368)
            clinic.review(key, measure(1, 8), SIGN)
        for key in ("waiting", "biopsied"):
            clinic.examine(key, showing(("4C", 20)), day=38)
            clinic.review(key, SIGN)
        clinic.review("biopsied", RecordPathology(nodule=1, kind="cytology", bethesda=6))
        three = showing(("4C", 12), ("4B", 20), ("3", 18))
        clinic.examine("A1001", three, showing(("4A", 3)), patient=ANN, day=6)
        clinic.review("A1001", Reject(nodule=1), Merge(nodule=3, into=2), measure(2, 20))
        clinic.review("A1001", LinkPrior(nodule=2, study_uid=Exam("earlier").study_uid, prior_nodule=1))
        clinic.review("A1001", regrade(4, "5"), SetSide(nodule=4, side="left"), SIGN)
        clinic.examine("missed", HEALTHY, day=3)
        clinic.review("missed", add_nodule("missed"), regrade(1, "4B"), measure(1, 16), SIGN)
        clinic.examine("dismissed", showing(("5", 30)), day=3)
        clinic.review("dismissed", Reject(nodule=1))
        clinic.examine("reopened", showing(("4B", 25)), day=7)
        clinic.review("reopened", SIGN)
        clinic.examine("reopened", HEALTHY)
        clinic.examine("unread", showing(("5", 22), ("3", 6)), SKIPPED, day=1)
        clinic.examine("failed", FAILED, day=1)
        clinic.examine("odd", AROUND[4], patient=ODD, day=2)
        clinic.send("held", day=1)
        site.send(scan(Exam("held", NAMESAKE), 2))
        yield clinic


def answer(clinic, recipe, columns):
    rows = clinic.site.rows(recipes(clinic.site.database.engine.name)[recipe])
    return [tuple(row[name] for name in columns.split()) for row in rows]


ANSWERS = {
    "One patient's history": (
        "accession nodule side category source review",
        [
            ("A1001", 4, "left", "5", "reader", "signed"),
            ("A1001", 2, None, "4B", "model", "signed"),
            ("earlier", 1, None, "4B", "model", "signed"),
        ],
    ),
    "One study in every system": (
        "nodule system source category",
        [
            *[(4, "acr", "reader", "TR5"), (4, "ctirads", "reader", "4C"), (4, "eu", "reader", "5")],
            *[(4, "ktirads", "reader", "5"), (4, "kwak", "reader", "5")],
            *[(2, "acr", "rules", "TR4"), (2, "ctirads", "rules", "4A"), (2, "eu", "rules", "4")],
            *[(2, "ktirads", "rules", "4"), (2, "kwak", "model", "4B")],
        ],
    ),
    "This week's biopsy candidates": (
        "accession nodule size_mm acr_points",
        [("unread", 1, 22, 12), ("A1001", 4, 18, 12), ("A1001", 2, 20, 4), ("missed", 1, 16, 4)],
    ),
    "One study's signed report": ("signer review", [("Dr Reed", "signed")]),
    "Unreviewed TR5": ("accession nodule review_stage", [("unread", 1, "unread")]),
    "Signed studies that have changed": (
        "accession review review_stage",
        [("reopened", "preliminary", "reopened")],
    ),
    "Biopsies advised, with no result yet": (
        "accession nodule",
        [("waiting", 1), ("reopened", 1), ("A1001", 2), ("A1001", 4), ("missed", 1)],
    ),
    "Rescans due or overdue": ("accession patient_issuer state", [("namesake", "SOUTH", "overdue")]),
    "Each nodule's growth": (
        "dimensions acr_points growth",
        [("8 x 8 x 8", 4, None), ("20 x 20 x 20", 4, "significant"), ("18 x 8", 12, None)],
    ),
    "Studies without a whole result": ("accession status", [("failed", "failed"), ("held", "held")]),
    "Model against reader": (
        "model_category reader_category nodules",
        [(None, "4B", 1), ("3", "5", 1), ("4B", "4B", 1), ("4C", None, 1)],
    ),
    "Biopsies that the model did not advise": (
        "accession nodule decision reviewer",
        [("A1001", 4, "corrected", "Dr Reed"), ("missed", 1, "added", "Dr Reed")],
    ),
    "Grade against pathology": ("system category nodules malignant", [("kwak", "4C", 1, 1)]),
    "Why images were left out": (
        "outcome reason images",
        [("skipped", "not_ultrasound", 1), ("held", "other_patient", 1), ("failed", "truncated", 1)],
    ),
    "Studies a day": ("studies signed", [(1, 0), (1, 1), (2, 1), (1, 0), (3, 0)]),
}


@pytest.mark.parametrize("recipe", recipes())
def test_a_recipe_gives_its_answer(clinic, recipe):
    columns, expected = ANSWERS[recipe]
    assert answer(clinic, recipe, columns) == expected


@pytest.mark.parametrize("view", VIEWS)
def test_rule_8_every_view_carries_the_review_state_and_the_bundle_status(clinic, view):
    signed = {"earlier", "namesake", "waiting", "biopsied", "A1001", "missed"}
    rows = clinic.site.rows(f"SELECT * FROM {view} WHERE accession <> 'held'")
    assert rows
    for row in rows:
        assert row["review"] == ("signed" if row["accession"] in signed else "preliminary")
        assert row["bundle_status"] == "research"
        assert "Lymph nodes were not assessed." in row["notes"]


def test_a_study_shows_as_reviewed_with_the_models_result_beside_it(clinic):
    rows = clinic.site.rows(
        "SELECT status, nodules, model_status, model_nodules, review_stage, signed_by FROM study_results "
        "WHERE accession IN ('missed', 'dismissed', 'reopened') ORDER BY study_id"
    )
    assert [tuple(row.values()) for row in rows] == [
        ("graded", 1, "no_nodule", 0, "signed", "Dr Reed"),
        ("no_nodule", 0, "graded", 1, "started", None),
        ("graded", 1, "graded", 1, "reopened", None),
    ]


def test_the_views_agree_on_the_nodules_and_their_grades(clinic):
    shared = "study_id, nodule, rank, system, source, category, advice, size_mm, model_category, model_advice"
    nodules = clinic.site.rows(f"SELECT {shared} FROM nodule_results ORDER BY 1, 2")
    assert nodules == clinic.site.rows(f"SELECT {shared} FROM grade_results WHERE is_primary ORDER BY 1, 2")
    assert len(clinic.site.rows("SELECT 1 FROM grade_results")) == 5 * len(nodules)
    assert clinic.site.rows("SELECT sum(nodules) AS all_of FROM study_results") == [{"all_of": len(nodules)}]


def test_every_column_of_a_view_is_documented(clinic):
    page = (DOCS / "reference/sql-views.md").read_text(encoding="utf-8")
    sections = dict(re.findall(r"^## ([^\n]+)\n(.*?)(?=^## |\Z)", page, re.MULTILINE | re.DOTALL))
    with clinic.site.database.reading() as connection:
        assert set(inspect(connection).get_view_names()) >= set(VIEWS)
        for view in VIEWS:
            named = set(re.findall(r"`(\w+)`", sections[view]))
            assert {column["name"] for column in inspect(connection).get_columns(view)} <= named
        if connection.dialect.name == "postgresql":
            comments = {
                column["name"]: column["comment"]
                for column in inspect(connection).get_columns("grade_results")
            }
            assert comments["patient_id"].startswith("A patient is an issuer and an id.")
            assert connection.scalar(text("SELECT obj_description('grade_results'::regclass)"))


def listed(clinic, order=WorklistOrder.SUSPICION, size=50, **wanted):
    accessions, after = [], None
    with clinic.site.database.reading() as connection:
        while True:
            entries, after = read_worklist(connection, Filter(**wanted), order=order, after=after, size=size)
            accessions += [entry.accession for entry in entries]
            if after is None:
                return accessions


@pytest.mark.parametrize("size", [1, 5, 12, 50])
def test_the_worklist_has_each_study_once_and_the_most_suspicious_first(clinic, size):
    assert listed(clinic, size=size) == BY_SUSPICION
    with clinic.site.database.reading() as connection:
        assert len(read_worklist(connection, Filter(), after=f"{10**17}-1", size=size).entries) == min(
            size, 12
        )
    assert listed(clinic, WorklistOrder.ARRIVAL, size)[:3] == ["held", "odd", "failed"]


def test_an_entry_shows_the_readers_grade_and_links_only_its_own_patient(clinic):
    with clinic.site.database.reading() as connection:
        (entry,), _ = read_worklist(connection, Filter(accession="A1001"))
        assert [other.accession for other in patient_history(connection, entry.study_id)] == ["earlier"]
    assert (entry.nodules, entry.top.nodule, entry.top.category, entry.top.source) == (2, 4, "5", "reader")
    assert (entry.review, entry.signed_by, entry.bundle_status) == ("signed", "Dr Reed", "research")


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        *((typed, ["A1001", "earlier"]) for typed in ("muller", "ANN Müll", "ost, a", "mullerost")),
        *((typed, ["namesake"]) for typed in ("王", "王小东", "小东 123")),
        ("00123", ["A1001", "namesake", "earlier"]),
        ("1001", ["A1001"]),
        ("hel", ["held"]),
        ("'; DROP TABLE studies; --", ["odd"]),
        *((typed, []) for typed in ("%", "_", "uller", "ann jo", "\0", "\udcff")),
    ],
    ids=ascii,
)
def test_a_search_finds_how_words_start(clinic, search, expected):
    assert listed(clinic, search=search) == expected


@pytest.mark.parametrize("after", ["x", "1", "1-2-3", "-1-2", "1-" + "9" * 30])
def test_a_page_that_does_not_exist_is_refused(clinic, after):
    with clinic.site.database.reading() as connection, pytest.raises(FilterError, match="not a page"):
        read_worklist(connection, Filter(), after=after)


def test_a_study_is_found_under_the_identity_that_an_operator_kept(site):
    clinic = Clinic(site)
    clinic.send("mixed", patient=ANN)
    site.send(scan(Exam("mixed", NAMESAKE, accession="mixed"), 2))
    with site.database.writing() as connection:
        resolve_study(connection, Exam("mixed").study_uid, Keep.LAST, "operator")
    assert (listed(clinic, search="ann"), listed(clinic, search="王")) == (["mixed"], ["mixed"])
    assert [row["patient_name"] for row in site.rows("SELECT patient_name FROM studies ORDER BY id")] == [
        *(ANN.name, NAMESAKE.name)
    ]


def results(clinic, *arguments, expect=0):
    settings = {"THYRAD_HOME": str(clinic.site.settings.home), "THYRAD_DATABASE_URL": None}
    if clinic.site.database.file is None:
        settings["THYRAD_DATABASE_URL"] = clinic.site.database.url.render_as_string()
    result = CliRunner().invoke(app, ["results", *arguments], env=settings, catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return result


def lines(clinic, *arguments):
    return [json.loads(line) for line in results(clinic, "--json", *arguments).stdout.splitlines()]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--patient 00123 --issuer NORTH", "earlier A1001"),
        ("--patient 123", ""),
        ("--accession missed", "missed"),
        ("--search mull --limit 1", "A1001"),
        ("--date yesterday", "unread failed held"),
        ("--since -7 --until -6", "A1001 reopened"),
        ("--grade TR5", "waiting biopsied A1001 unread"),
        ("--grade 4C --grade 3", "waiting biopsied unread"),
        ("--grade 5 --state preliminary", "unread"),
        ("--state reopened --state started", "dismissed reopened"),
        ("--status no_nodule --state unread", "odd"),
        ("--limit 5", "reopened unread failed odd held"),
    ],
)
def test_results_are_filtered(clinic, arguments, expected, monkeypatch):
    monkeypatch.setattr(reports, "IDS_PER_PAGE", 2)
    words = [
        re.sub(r"^-(\d+)$", lambda days: str(days_ago(int(days[1]))), word) for word in arguments.split()
    ]
    assert [line["accession"] for line in lines(clinic, *words)] == expected.split()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("--since 03/04/2026", "4 March or 3 April"), ("--grade TR9", "TR1, TR2"), ("--state done", "signed")],
)
def test_a_filter_that_cannot_be_understood_prints_no_result(clinic, arguments, message):
    result = results(clinic, "--csv", *arguments.split(), expect=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_an_id_from_two_issuers_is_pointed_out(clinic):
    assert "several issuers" in results(clinic, "--patient", "00123").stderr


def test_json_shows_the_review_and_keeps_the_model(clinic):
    (line,) = lines(clinic, "--accession", "A1001")
    corrected = line["nodules"][0]
    assert (line["review"], line["signed_by"], len(line["nodules"])) == ("signed", "Dr Reed", 2)
    assert (corrected["grade"]["category"], corrected["grade"]["source"]) == ("5", "reader")
    assert (corrected["decision"], corrected["model"]["grade"]["category"]) == ("corrected", "3")
    dismissed = [
        (nodule["id"], nodule["decision"], nodule["model"]["size_mm"]) for nodule in line["dismissed"]
    ]
    assert dismissed == [(1, "rejected", 12), (3, "merged", 3)]


def test_csv_shows_the_review_and_keeps_the_model(clinic):
    content = results(clinic, "--csv", "--accession", "A1001").stdout_bytes
    assert content.startswith(b'\xef\xbb\xbf"study_date"')
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    assert [(row["decision"], row["category"], row["model_category"]) for row in rows] == [
        ("corrected", "5", "3"),
        ("corrected", "4B", "4B"),
        ("rejected", "", "4C"),
        ("merged", "", "4A"),
    ]
    shown = [
        rows[0][name] for name in ("patient_id", "patient_name", "study_date", "review", "bundle_status")
    ]
    assert shown == ["00123\t", ANN.name, str(days_ago(6)), "signed", "research"]


@pytest.mark.parametrize("form", [(), ("--full",)])
def test_rule_8_the_screen_shows_the_review_and_text_stays_text(clinic, form):
    shown = " ".join(results(clinic, *form).stdout.split())
    for words in (
        "signed by Dr Reed",
        "preliminary",
        "(reopened)",
        "research bundle",
        "Lymph nodes were not",
    ):
        assert words in shown
    assert "Rejected; the model gave 5" in shown
    assert "[red]<b>';" in shown
