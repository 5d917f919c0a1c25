"""The commands as people and programs meet them."""

import csv
import io
import json
import re
import socket
import zipfile

import cv2
import pytest
from sqlalchemy import update

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam
from tests.support.commands import json_lines
from tests.support.servers import free_port
from tests.support.site import SUSPICIOUS, scan
from worker.store.tables import images

ODD = Patient("=7", "", "[bold]Zo\u00eb[/x]^:smile:", 40)
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def thyrad(thyrad):
    thyrad.module = "tests.support.faulty_thyrad"
    return thyrad


def one_line_error(done):
    (line,) = done.stderr.splitlines()
    assert (line[:7], done.stdout) == ("Error: ", "")
    return line


def test_version(thyrad):
    assert re.fullmatch(r"thyrad \d+\.\d+\.\d+\n", thyrad.run("--version").stdout)


def test_an_absent_server_is_one_line_with_the_remedy_and_no_password(thyrad):
    address = f"someone:hunter2@127.0.0.1:{free_port()}"
    database = one_line_error(thyrad.run("status", expect=1, database_url=f"postgresql://{address}/x"))
    (status,) = thyrad.json("status", broker_url=f"redis://{address}/0")
    broker = status["broker_problem"]
    assert "THYRAD_DATABASE_URL" in database
    assert "THYRAD_BROKER_URL" in broker
    assert "hunter2" not in database + broker


def test_an_unknown_url_option_is_one_line(thyrad, postgresql):
    done = thyrad.run("status", expect=1, database_url=postgresql.url("postgres?colour=red"))
    assert "colour" in one_line_error(done)


def test_a_new_postgresql_database_asks_for_an_upgrade(thyrad, postgresql):
    thyrad.settings["database_url"] = postgresql.new_database()
    assert "thyrad db upgrade" in one_line_error(thyrad.run("results", expect=1))
    assert "is now at schema" in thyrad.run("db", "upgrade").stdout
    assert thyrad.json("results") == []


@pytest.mark.parametrize("command", ["grade", "worker"])
def test_a_missing_bundle_is_one_line(thyrad, broker, tmp_path, command):
    thyrad.module = "worker"
    picture = tmp_path / "scan.png"
    cv2.imwrite(str(picture), scan().pixel_array)
    arguments = [picture] if command == "grade" else []
    done = thyrad.run(command, *arguments, expect=1, bundle=tmp_path / "absent", broker_url=broker.url)
    assert "not a readable bundle" in one_line_error(done)


@on_sqlite
def test_rule_8_grade_shows_people_the_caveats_and_text_as_text(thyrad, site, tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "study.zip", "w") as packed:
        packed.write(site.save(scan(Exam("a", ODD), 1, SUSPICIOUS)), "one.dcm")
        packed.write(site.save(scan("b")), "two.dcm")
        packed.writestr("letter.txt", "Dear colleague")
    done = thyrad.run("grade", archive, "--overlays", tmp_path / "pictures")
    shown = " ".join(done.stdout.split())
    for words in ("preliminary", "research bundle", "Lymph nodes were not assessed", "Synthetic"):
        assert shown.count(words) == 2
    for words in ("[bold]Zo\u00eb[/x] :smile:", "none detected in 1 of 1", "at least 14.0 mm", "not_dicom"):
        assert words in shown
    assert "Backend cpu" in done.stderr
    (picture,) = (tmp_path / "pictures").iterdir()
    assert re.fullmatch(r"[0-9a-f]{12}-r1-nodule-1\.png", picture.name)
    assert cv2.imread(str(picture)).any()


@on_sqlite
def test_grade_leaves_other_studies_waiting_and_makes_none_urgent(thyrad, site, database_url):
    thyrad.settings["database_url"] = database_url
    site.send(scan("waiting"))
    thyrad.run("grade", named := site.save(scan("named")))
    site.send(named)
    assert site.rows("SELECT revision FROM studies ORDER BY id") == [{"revision": 0}, {"revision": 1}]
    assert site.rows("SELECT study_id FROM study_results WHERE urgent") == []


@on_sqlite
def test_enqueue_without_a_broker_stores_the_work_and_says_so(thyrad, site, database_url):
    thyrad.settings["database_url"] = database_url
    done = thyrad.run("enqueue", site.save(scan(Exam("a", ODD), 1, SUSPICIOUS)), site.save(scan("b")))
    assert "Queued 2 images of 2 studies" in done.stdout
    assert "thyrad worker" in done.stderr
    assert thyrad.json("status")[0]["queue"]["waiting"] == 2
    site.drain()
    assert [line["status"] for line in thyrad.json("results", "--patient", ODD.id)] == ["graded"]
    table = thyrad.run("results", "--csv").stdout
    assert table.startswith("\ufeff")
    rows = list(csv.DictReader(io.StringIO(table[1:])))
    assert [(row["status"], row["category"]) for row in rows] == [("graded", "5"), ("no_nodule", "")]


@on_sqlite
def test_enqueue_keeps_the_spools_reserve(thyrad, site, database_url):
    thyrad.settings |= {"database_url": database_url, "min_free_mb": str(1 << 30)}
    done = thyrad.run("enqueue", site.save(scan()), expect=1)
    assert "THYRAD_MIN_FREE_MB" in done.stderr
    assert list(site.spool.listing()) == []


@on_sqlite
def test_enqueue_outlasts_an_absent_broker_and_reports_a_conflict(thyrad, site, database_url):
    thyrad.settings |= {"database_url": database_url, "broker_url": f"redis://127.0.0.1:{free_port()}/0"}
    done = thyrad.run("enqueue", site.save(scan()), site.save(scan(shade=SUSPICIOUS)), "--json", expect=3)
    assert json.loads(done.stdout)["status"] == "held"
    assert [line["event"] for line in json_lines(done.stderr)] == ["no_worker_woken"]
    assert "other_pixels" in thyrad.run("status").stdout
    thyrad.run("resolve", Exam("a").study_uid, "--keep", "last")
    site.drain()
    assert site.result()["status"] == "graded"


@on_sqlite
def test_a_held_study_shows_what_the_operator_has_to_choose_between(thyrad, site, database_url):
    anna = Exam("a", Patient("1", "north", "Anna", 50), accession="A1")
    berta = Exam("a", Patient("2", "south", "[bold]Berta", 60), accession="B2")
    site.send(scan(anna, 1), scan(anna, 2), scan(berta, 2))
    site.execute(update(images).values(file="C-STORE from ROUTER"))
    thyrad.settings["database_url"] = database_url
    shown = " ".join(thyrad.run("results", "--status", "held").stdout.split())
    assert "2 accepted images Anna 1 north 50 A1 1 held image [bold]Berta 2 south 60 B2" in shown
    assert scan(berta, 2).SOPInstanceUID[:30] in shown and "ROUTER" not in shown


def test_rule_8_a_serve_that_cannot_listen_leaves_the_destination_and_its_mode_alone(thyrad):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        trial = {"destination": f"dicom://TRIAL@127.0.0.1:{port}", "delivery_mode": "all"}
        done = thyrad.run("serve", dicom_port=0, http_port=port, expect=1, **trial)
    assert "already in use" in done.stderr
    assert thyrad.json("status")[0]["outbox"]["destination"] is None


def test_paths_with_no_study_have_their_own_exit_code(thyrad, tmp_path):
    (tmp_path / "letter.txt").write_text("Dear colleague")
    done = thyrad.run("grade", tmp_path / "letter.txt", "--json", expect=4)
    assert done.stdout == ""
    assert [line.get("reason") for line in json_lines(done.stderr)] == ["not_dicom", None]
    thyrad.run("grade", tmp_path / "absent", expect=2)
    (tmp_path / "cut.dcm").write_bytes(bytes(128) + b"DICM")
    thyrad.run("enqueue", tmp_path / "cut.dcm", expect=3)
