"""The whole job, with the starter bundle."""

import json

import cv2
import pytest

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam, save, to_dicom
from tests.support.commands import json_lines, thyrad  # noqa: F401
from tests.support.servers import broker, postgresql, wait_until  # noqa: F401
from tests.support.site import Site, cut_short, outcomes
from worker.store.tables import revisions

# ruff: noqa: F811

CASES = 40
SECRETS = ("Quenneville", "MRN-55", "ACC-77")


def wrap_ddti(shared_data, folder, cases):
    """One study for each case. The names of the files give the patient away, as real ones often do."""
    by_case = {}
    for picture in sorted((shared_data / "ddti").glob("*.jpg")):
        by_case.setdefault(picture.stem.split("_")[0], []).append(picture)
    paths = []
    for case, pictures in list(by_case.items())[:cases]:
        patient = Patient(f"MRN-55{case}", "", "Quenneville^Ada", 50)
        exam = Exam(case, patient, accession=f"ACC-77{case}", synthetic=False)
        for number, picture in enumerate(pictures, 1):
            pixels = cv2.imread(str(picture), cv2.IMREAD_GRAYSCALE)
            paths.append(save(to_dicom(pixels, exam, number), folder / f"Quenneville-{case}-{number}.dcm"))
    return paths


def by_study(lines):
    """With some tolerance, since a batch's size may change the last bits of a sum."""
    loose = json.loads(json.dumps(lines), parse_float=lambda text: pytest.approx(float(text), abs=1e-4))
    return {line["study_uid"]: line for line in loose}


def test_rule_9_two_celery_workers_grade_real_scans_as_grade_does_and_leak_nothing(
    thyrad, shared_data, tmp_path, postgresql, broker
):
    wrap_ddti(shared_data, scans := tmp_path / "scans", CASES)
    alone = thyrad.json("grade", scans, home=tmp_path / "alone")
    assert sum(line["status"] == "graded" for line in alone) > CASES / 2

    url = postgresql.new_database()
    thyrad.settings |= {"database_url": url, "broker_url": broker.url, "batch_size": 3, "log_level": "debug"}
    thyrad.run("db", "upgrade")
    workers = [thyrad.start("worker", "--processes", 1) for _ in range(2)]
    for worker in workers:
        worker.wait_for("process_ready")
    with broker.client.monitor() as monitor:
        queued = thyrad.run("enqueue", scans)
        site = Site(tmp_path, url)
        wait_until(lambda: site.count(revisions) == CASES, what="every study's result")
        broker.client.echo("the end")
        commands = list(iter(lambda: monitor.next_command()["command"], "ECHO the end"))
    assert [worker.stop() for worker in workers] == [0, 0]

    assert {line["study_uid"]: line for line in thyrad.json("results")} == by_study(alone)
    with site.database:
        assert len(site.rows("SELECT DISTINCT worker_id FROM findings")) == 2
        assert len(site.rows("SELECT * FROM nodule_results")) == sum(len(line["nodules"]) for line in alone)
    assert any(batch["studies"] > 1 for worker in workers for batch in worker.events("batch_finished"))
    assert any(command.startswith("LPUSH thyrad ") for command in commands)

    names = [str(path.relative_to(tmp_path)) for path in (tmp_path / "home").rglob("*")]
    exposed = "\n".join([*(worker.log.read_text() for worker in workers), queued.stderr, *commands, *names])
    assert [secret for secret in (*SECRETS, *by_study(alone)) if secret in exposed] == []


def test_rule_1_bad_files_among_good_ones_each_get_a_reason(thyrad, shared_data, tmp_path):
    *good, doomed = wrap_ddti(shared_data, tmp_path / "scans", 4)
    letter = tmp_path / "letter.dcm"
    letter.write_text("Dear colleague")
    ct = shared_data / "dicom" / "other" / "CT_small.dcm"
    done = thyrad.run("grade", *good, cut_short(doomed), letter, ct, "--json", expect=3)
    *graded, truncated, tomogram = json_lines(done.stdout)
    assert {(line["complete"], *outcomes(line)[0]) for line in graded} == {(True, "analysed", None)}
    assert "graded" in {line["status"] for line in graded}
    assert (truncated["complete"], outcomes(truncated)[-1]) == (False, ("failed", "truncated"))
    assert (tomogram["status"], outcomes(tomogram)) == ("not_gradable", [("skipped", "not_ultrasound")])
    (stray,) = [line for line in json_lines(done.stderr) if line["event"] == "file_set_aside"]
    assert (stray["number"], stray["reason"]) == (len(good) + 2, "not_dicom")


def test_rule_1_every_file_of_a_folder_with_clashing_uids_is_accounted_for(thyrad, shared_data):
    folder, aside = shared_data / "dicom", thyrad.folder / "aside.jsonl"
    done = thyrad.run("grade", folder, "--json", "--set-aside", aside, expect=3)
    listed = [image for line in json_lines(done.stdout) for image in line["images"]]
    listed += json_lines(aside.read_text())
    assert sorted(each["file"] for each in listed) == sorted(str(p) for p in folder.rglob("*") if p.is_file())
    assert all(each["outcome"] != "pending" for each in listed)
    assert all((each["reason"] is None) == (each["outcome"] == "analysed") for each in listed)
