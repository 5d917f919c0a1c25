import pytest
import typer
from typer.testing import CliRunner

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam
from tests.support.commands import json_lines
from tests.support.recorded import THREE
from tests.support.reviewing import Clinic, Reader
from tests.support.site import Site, scan
from worker.cli import follow_up, results
from worker.cli import patient as commands


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = Site(tmp_path, None)
    monkeypatch.setattr(commands, "start", lambda: site.settings)
    with site.database:
        yield site


def run(*arguments):
    return CliRunner().invoke(commands.patient, arguments)


def test_a_patient_is_merged_updated_by_the_old_id_and_returned(site):
    def patient():
        return list(
            site.rows("SELECT patient_id, patient_issuer, patient_name, sex FROM studies")[0].values()
        )

    site.send(scan(Exam("a", Patient("A", "H", "Doe^Jane"))))
    assert "check --issuer" in run("merge", "A", "B").output
    assert "moved 1 study" in run("merge", "A", "B", "--issuer", "H", "--new-issuer", "K").output
    assert run("update", "A", "--issuer", "H", "--name", "Roe^Jo\n", "--sex", "F").exit_code == 0
    assert patient() == ["B", "K", "Roe^Jo", "F"]
    assert run("unmerge", "A", "--issuer", "H").exit_code == 0
    assert patient() == ["A", "H", "Doe^Jane", ""]
    wrong = ("merge", "A", "A"), ("update", "A"), ("update", "nobody", "--sex", "M")
    assert [run(*arguments).exit_code for arguments in wrong] == [2, 2, 4]


@pytest.mark.parametrize("command", [results.results, follow_up.follow_up])
def test_a_list_by_the_old_id_shows_the_surviving_patient(site, monkeypatch, command):
    def listed(*options):
        output = CliRunner().invoke(app, [*options, "--json"], catch_exceptions=False).stdout
        return {line["accession"] for line in json_lines(output)}

    monkeypatch.setattr(f"{command.__module__}.start", lambda: site.settings)
    (app := typer.Typer()).command()(command)
    for key, patient in {"merged": Patient("A", "H"), "namesake": Patient("A", "K")}.items():
        Clinic(site).grade(THREE, Exam(key, patient, accession=key))
        Reader(site, exam=key).sign()
    run("merge", "A", "B", "--issuer", "H")
    assert listed("--patient", "A", "--issuer", "H") == listed("--patient", "B") == {"merged"}
    assert listed("--patient", "A", "--issuer", "K") == {"namesake"}
    assert listed("--patient", "A") == {"merged", "namesake"}
