import pytest
from typer.testing import CliRunner

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam
from tests.support.site import Site, scan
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
