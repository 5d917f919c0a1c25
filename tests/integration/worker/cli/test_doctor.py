"""`thyrad doctor`, against real servers."""

import os
import shutil

import pytest
from sqlalchemy import text

from pipeline.bundle.bundle import STARTER
from tests.support.buckets import s3  # noqa: F401
from tests.support.commands import json_lines
from tests.support.pacs import KEY_IMAGE, pacs  # noqa: F401
from tests.support.peers import orthanc  # noqa: F401
from tests.support.ris import ris  # noqa: F401
from tests.support.servers import free_port
from tests.support.site import MANIFEST, scan
from worker.cli.doctor_checks import run_checks
from worker.common.processes import IsolatedProcess
from worker.common.worker_info import Model
from worker.jobs.worker_setup import try_model
from worker.store.tables import workers

# ruff: noqa: F811

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


@pytest.fixture
def doctor(monkeypatch, tmp_path):
    """In this process, and without loading the starter bundle, which the first test does for real."""

    def call(_sidecar, function, argument):
        stands_in = function is try_model and not argument.bundle
        return Model("starter", MANIFEST, "cpu") if stands_in else function(argument)

    def run(**settings):
        with monkeypatch.context() as patch:
            patch.setattr(IsolatedProcess, "call", call)
            for name in [name for name in os.environ if name.startswith("THYRAD_")]:
                patch.delenv(name)
            for name, value in {"home": tmp_path / "home", "backend": "cpu", **settings}.items():
                patch.setenv(f"THYRAD_{name.upper()}", str(value))
            return dict(run_checks())

    return run


def troubles(findings):
    assert all(bool(each.remedy) == (each.verdict in {"warning", "failed"}) for each in findings.values())
    return {name: each.verdict for name, each in findings.items() if each.remedy}


def test_a_new_machine_is_well_and_is_left_as_it_was(thyrad):
    lines = {line["check"]: line for line in thyrad.json("doctor", precision="fp32")}
    assert lines["bundle"]["detail"].endswith(", FP32)")
    assert {"database", "schema", "broker", "spool", "gpu", "bundle", "destination"} < set(lines)
    assert {line["verdict"] for line in lines.values()} == {"ok", "skipped"}
    assert "golden findings" in lines["bundle"]["detail"]
    assert not thyrad.settings["home"].exists()


def test_a_sites_vocabulary_is_loaded_and_a_fault_in_it_is_named(doctor, tmp_path):
    good, bad = tmp_path / "good.toml", tmp_path / "bad.toml"
    good.write_text('[words]\nright = ["HOGER"]')
    bad.write_text('[words]\nrihgt = ["HOGER"]')
    built_in, extended = (
        int(doctor(**given)["vocabulary"].detail.split()[0]) for given in ({}, {"vocabulary": good})
    )
    assert extended == built_in + 1
    for path, cause in ((bad, "words.rihgt is not valid"), (tmp_path / "absent.toml", "cannot be read")):
        findings = doctor(vocabulary=path)
        assert troubles(findings) == {"vocabulary": "failed", "intake": "failed"}  # `serve` needs it too.
        assert cause in findings["vocabulary"].detail


def test_a_bad_setting_is_the_one_finding_and_the_exit_code_is_1(thyrad):
    (line,) = json_lines(thyrad.run("doctor", "--json", expect=1, batch_size="many").stdout)
    assert (line["check"], line["verdict"]) == ("settings", "failed") and "THYRAD_BATCH_SIZE" in line[
        "detail"
    ]


def test_a_whole_site_passes_and_nothing_is_sent_or_left(doctor, site, database_url, broker, pacs, ris):
    site.send(scan())
    kept = list(site.spool.listing())
    findings = doctor(
        database_url=database_url, broker_url=broker.url, destination=pacs.url, hl7_destination=ris.url
    )
    assert [name for name, each in findings.items() if each.verdict != "ok"] == ["gpu", "priors"]
    assert (pacs.offers, ris.offers, list(site.spool.listing())) == ([], [], kept)


def test_every_fault_is_found_in_one_run_with_its_remedy_and_no_password(doctor, tmp_path):
    closed = f"hunter2@127.0.0.1:{free_port()}"
    damaged = shutil.copytree(STARTER, tmp_path / "bundle")
    (damaged / "find.onnx").write_bytes(b"cut")
    (tmp_path / "home").write_text("a file")
    findings = doctor(
        database_url=f"postgresql://thyrad:{closed}/thyrad",
        broker_url=f"redis://:{closed}/0",
        destination=f"http://thyrad:{closed}/dicom-web",
        hl7_destination=f"mllp://127.0.0.1:{free_port()}",
        bundle=damaged,
        tls_certificate=tmp_path / "missing.pem",
        databse_url="misspelt",
    )
    remedies = {
        "settings": "Did you mean THYRAD_DATABASE_URL?",
        "database": "server is running",
        "broker": "Redis is running",
        "spool": "THYRAD_HOME",
        "bundle": "Copy the bundle again",
        "intake": "connect-a-pacs.md",
        "destination": "THYRAD_DESTINATION",
        "ris": "THYRAD_HL7_DESTINATION",
    }
    assert troubles(findings) == dict.fromkeys(remedies, "failed") | {"settings": "warning"}
    assert [name for name, words in remedies.items() if words not in findings[name].remedy] == []
    assert "hunter2" not in repr(findings)


@pytest.mark.parametrize(("backend", "verdict"), [("tensorrt", "failed"), ("auto", "skipped")])
def test_a_missing_gpu_is_a_fault_only_where_one_was_asked_for(doctor, monkeypatch, backend, verdict):
    for module in ("pipeline.backends.select", "worker.cli.doctor_checks"):
        monkeypatch.setattr(f"{module}.has_driver", lambda: False)
    findings = doctor(backend=backend)
    assert (findings["gpu"].verdict, findings["bundle"].verdict) == (verdict, "ok")


@on_postgresql
def test_a_schema_that_is_old_or_new_or_cannot_be_written_is_told_apart(doctor, site, database_url):
    reading = doctor(database_url=f"{database_url}?options=-c%20default_transaction_read_only%3Don")
    assert troubles(reading) == {"schema": "failed"} and "read-only" in reading["schema"].detail
    for version, remedy in {"0007": "thyrad db upgrade", "9999": "Upgrade thyrad"}.items():
        site.execute(text(f"UPDATE alembic_version SET version_num = '{version}'"))
        findings = doctor(database_url=database_url)
        assert troubles(findings) == {"schema": "failed"} and remedy in findings["schema"].remedy


@on_postgresql
def test_a_node_without_the_sites_spool_or_room_or_any_worker(doctor, site, database_url, tmp_path):
    site.send(scan())
    assert troubles(doctor(database_url=database_url, home=tmp_path / "elsewhere")) == {"spool": "failed"}
    (tmp_path / "trial/spool/sha256").mkdir(parents=True)
    assert "newest files" in doctor(database_url=database_url, home=tmp_path / "trial")["spool"].detail
    assert troubles(doctor(database_url=database_url, min_free_mb=1 << 40)) == {"spool": "failed"}
    site.execute(workers.delete())
    nearly = site.spool.free_megabytes() // 2
    assert troubles(doctor(database_url=database_url, min_free_mb=nearly)) == {
        "spool": "warning",
        "workers": "warning",
    }


@on_postgresql
def test_in_kubernetes_a_url_that_keda_cannot_read_is_a_warning(doctor, site, database_url, monkeypatch):
    with_driver = database_url.replace("postgresql", "postgresql+psycopg", 1)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    assert troubles(doctor(database_url=with_driver)) == {}
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    assert troubles(doctor(database_url=with_driver)) == {"database": "warning"}
    assert troubles(doctor(database_url=database_url)) == {}


@pytest.mark.parametrize(("setting", "name"), [("dicom_callers", "PACS"), ("hl7_senders", "RIS:GENERAL")])
def test_a_sender_on_another_machine_cannot_reach_loopback(doctor, setting, name):
    findings = doctor(**{setting: f"{name}@192.0.2.7"})
    assert troubles(findings) == {"intake": "warning"} and "THYRAD_HOST" in findings["intake"].remedy
    assert troubles(doctor(**{setting: f"{name}@127.0.0.1,{name}"})) == {}


def test_a_new_bucket_is_well_and_a_wrong_key_is_not(doctor, s3):
    spool = s3.new_spool()
    assert troubles(doctor(**spool)) == {}
    assert "THYRAD_S3_SECRET_KEY" in doctor(**spool | {"s3_secret_key": "wrong"})["spool"].remedy


def test_a_pacs_that_takes_no_reports_or_has_another_title(doctor, pacs):
    assert "rejected" in doctor(destination=pacs.url.replace("PACS@", "OTHER@"))["destination"].detail
    pacs.stop()
    pacs.classes = [KEY_IMAGE]
    pacs.start()
    assert "does not accept Comprehensive SR" in doctor(destination=pacs.url)["destination"].detail


def test_a_dicomweb_service_with_the_right_and_the_wrong_password_and_path(doctor, orthanc):
    orthanc.configuration |= {"AuthenticationEnabled": True, "RegisteredUsers": {"thyrad": "right"}}
    orthanc.url = orthanc.url.replace("//", "//thyrad:right@")
    orthanc.start()
    url = f"{orthanc.url}/dicom-web"
    assert doctor(destination=url)["destination"].verdict == "ok"
    assert "HTTP 401" in doctor(destination=url.replace("right", "wrong"))["destination"].detail
    assert "HTTP 404" in doctor(destination=f"{orthanc.url}/wado-rs")["destination"].detail
    assert orthanc.instances() == {}
