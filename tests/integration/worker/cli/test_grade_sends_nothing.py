"""What `thyrad grade` and `thyrad enqueue` must keep to themselves."""

import json
import stat

import pytest
from typer.testing import CliRunner

from pipeline.dicom.discover import discover
from tests.support.commands import json_lines
from tests.support.site import MILD, SUSPICIOUS, scan
from worker.cli.app import app
from worker.intake.from_files import FileIntake
from worker.intake.recorder import IntakeOptions
from worker.settings.delivery import Channel, DeliveryMode
from worker.store.destination import record_destination
from worker.store.states import Priority
from worker.store.tables import deliveries, revisions


def grade(site, path):
    terms = IntakeOptions(Priority.LOW, deliverable=False)
    receipt = FileIntake(site.settings, site.database, terms).ingest(discover([path]))
    site.drain()
    return [(stray.outcome, stray.reason) for stray in receipt.rejected]


@pytest.fixture
def routed(site):
    with site.database.writing() as connection:
        record_destination(connection, Channel.PACS, "dicom://PACS@127.0.0.1:1", DeliveryMode.ALL)
    site.send(scan("a", 1, MILD))
    site.drain()
    return site


@pytest.mark.parametrize("number", [2, 1], ids=["late", "conflicting"])
def test_grade_changes_nothing_in_a_study_that_reports_to_the_pacs(routed, number):
    before, path = routed.rows("SELECT * FROM studies"), routed.save(scan("a", number, SUSPICIOUS))
    assert grade(routed, path) == grade(routed, path) == [("failed", "routed_study")]
    assert routed.rows("SELECT * FROM studies") == before
    assert (routed.count(revisions), routed.count(deliveries)) == (1, 1)


def test_a_router_can_still_send_the_file_that_grade_could_not_add(routed):
    path = routed.save(scan("a", 2, SUSPICIOUS))
    grade(routed, path)
    routed.send(path)
    routed.drain()
    assert (len(routed.result()["images"]), routed.count(deliveries)) == (2, 2)


def test_grade_adds_to_a_study_whose_results_go_nowhere(site):
    site.send(scan("a", 1))
    assert grade(site, site.save(scan("a", 2))) == []
    assert len(site.result()["images"]) == 2


def test_rule_9_the_log_line_of_a_file_set_aside_has_no_path(tmp_path, monkeypatch):
    monkeypatch.setattr("worker.cli.options.configure_logging", lambda _level: None)
    letter, report = tmp_path / "Anna Berg.txt", tmp_path / "aside.jsonl"
    letter.write_text("Dear colleague")
    words = ["enqueue", str(letter), "--json", "--set-aside", str(report)]
    done = CliRunner().invoke(app, words, env={"THYRAD_HOME": str(tmp_path / "home")})
    line = json_lines(done.stderr)[0]
    assert (line["event"], line["number"], line["reason"]) == ("file_set_aside", 1, "not_dicom")
    assert "Anna" not in done.stderr
    assert json.loads(report.read_text())["file"] == str(letter)
    assert stat.S_IMODE(report.stat().st_mode) == 0o600
