"""A site's own template: its language, its faults, and the commands that check it."""

from pathlib import Path

import pytest
from sqlalchemy import select
from structlog.testing import capture_logs
from typer.testing import CliRunner

from tests.support.examinations import examine, lobe, nodule
from worker.cli.app import app
from worker.cli.doctor_checks import _Doctor
from worker.common.errors import ReportTemplateError
from worker.review.actions import SetImpression, SetReportText
from worker.review.report.samples import check_template
from worker.settings import Settings
from worker.store.tables import reviews

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
GERMAN = Path(__file__).parents[3] / "support/german.jinja"


def changed(tmp_path, old, new):
    """The German template with one change, and the line of that change."""
    source = GERMAN.read_text()
    (path := tmp_path / "site.jinja").write_bytes(
        source.replace(old, new, 1).encode(errors="surrogateescape")
    )
    return path, source[: source.index(old)].count("\n") + 1


@on_sqlite
def test_a_site_words_the_whole_report_and_names_its_fields_in_its_own_language(site, clinic):
    check_template(GERMAN)
    site.configure(report_template=GERMAN)
    gland = lobe("right", 46, 15, 14), lobe("left", 44, 14, 13)
    ann = examine(clinic, *gland, nodule(1, "left", "mid", (16.5, 12, 10)), reason="{{ Struma }}", images=0)
    ann.do(SetReportText(item="other_findings", text="{% include 'x' %}"))
    ann.do(SetImpression(text="Besprochen."))
    assert ann.sign().signature.text.splitlines() == [
        "SONOGRAPHIE DER SCHILDDRÜSE",
        "Fragestellung: {{ Struma }}",
        "Volumen: 9,3 ml",
        "Lymphknoten: nicht beurteilt.",
        "{% include 'x' %}",
        "Beurteilung: Knoten 1 links, 16,5 x 12 x 10 mm, TR4: Feinnadelpunktion.",
        "Besprochen.",
        "Forschungsmodell. Ann Roe",
    ]
    with site.database.reading() as connection:
        stored = connection.scalar(select(reviews.c.content).where(reviews.c.action == "sign"))
    assert stored["fields"] == {"Beurteilung": stored["impression"], "Volumen": "9.3"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("{% if replaces %}", "{% if replaces ) %}", "unexpected"),
        ("study.indication", "study.reason", "no attribute 'reason'"),
        ("knoten.category }}", "knoten.size.mm[0] / 0 }}", "ZeroDivisionError"),
        ("Kein Knoten", "{{ nodule if false }}", "no variable `nodule`"),
        ("lk.note", "lk.note | shout", "No filter named 'shout'"),
        ("study.indication", "study.__class__.__init__.__globals__", "unsafe"),
        ("Fragestellung", "{% include 'other.jinja' %}", "no loader"),
        ("nicht beurteilt", "\udce4", "not UTF-8"),
    ],
)
def test_a_broken_template_is_refused_with_its_line(tmp_path, old, new, cause):
    path, line = changed(tmp_path, old, new)
    with pytest.raises(ReportTemplateError, match=f"fails at line {line}: .*{cause}"):
        check_template(path)


@pytest.mark.parametrize(
    ("old", "message"),
    [
        ("{{ findings.other_findings }}", "must show: findings.other_findings"),
        ("Beurteilung: {{ impression }}", "must show: impression"),
        ('{{ " (vorläufig)" if preliminary }}', "must show: preliminary"),
        ("propose_", "no macro `propose_impression`"),
    ],
)
def test_rules_8_and_10_a_template_must_show_the_review_state_and_the_readers_text(tmp_path, old, message):
    with pytest.raises(ReportTemplateError, match=message):
        check_template(changed(tmp_path, old, "")[0])


def test_doctor_and_serve_name_the_line(tmp_path):
    path, line = changed(tmp_path, "study.indication", "study.reason")
    with pytest.raises(ReportTemplateError, match=f"line {line}"):
        _Doctor(Settings(report_template=path), None)._report()
    served = CliRunner().invoke(
        app, "serve", env={"THYRAD_HOME": str(tmp_path), "THYRAD_REPORT_TEMPLATE": str(path)}
    )
    assert f"fails at line {line}" in str(served.exception)


def test_the_printed_template_can_be_tried_as_a_sites_own(tmp_path):
    (copy := tmp_path / "copy.jinja").write_text(CliRunner().invoke(app, "report-template").stdout)
    tried = CliRunner().invoke(app, ["report-template", str(copy)])
    assert (tried.exit_code, tried.stdout.count("THYROID ULTRASOUND")) == (0, 5)
    (untidy := tmp_path / "untidy.jinja").write_bytes(copy.read_bytes().replace(b"\n", b" \t\r\n"))
    again = CliRunner().invoke(app, ["report-template", str(untidy)])
    assert again.stdout.replace(untidy.name, copy.name) == tried.stdout


@on_sqlite
def test_a_template_that_fails_on_one_study_loses_no_signature_and_logs_no_patient_data(
    site, clinic, tmp_path
):
    path, line = changed(
        tmp_path, "study.indication", "SEITEN[study.indication] if 'Doe' in study.indication"
    )
    check_template(path)
    site.configure(report_template=path)
    ann = examine(clinic, reason="Mrs Doe's lump", images=1)
    assert f"fails at line {line}" in ann.report.template_problem
    with capture_logs() as logs:
        assert "INDICATION\nMrs Doe's lump." in ann.sign().signature.text
    assert [(event["event"], event["line"]) for event in logs] == [("report_template_failed", line)]
    assert "Doe" not in str(logs)
