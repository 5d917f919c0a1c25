import socket
import subprocess
import sys
import threading
from contextlib import nullcontext

import pytest
from pydantic import ValidationError

from tests.support.buckets import BUCKET
from tests.support.servers import outage
from tests.support.serving import listening
from tests.support.site import SUSPICIOUS, outcomes, scan
from worker.common.errors import SettingsError, SpoolError
from worker.results.overlays import write_overlays
from worker.settings import Settings
from worker.store.spool import MEGABYTE, open_spool
from worker.store.spool.client import client_for
from worker.store.tables import findings, images, jobs

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("worker.jobs.batch_runner.PAUSE_SECONDS", 0)
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)


def put(spool, content):
    with spool.receive([content]) as incoming:
        pass
    spool.sync([incoming.digest])
    return incoming.digest


@pytest.mark.parametrize("kind", ["folder", "bucket"])
def test_a_spool_keeps_lists_and_removes(kind, tmp_path, s3):
    spool = open_spool(Settings(home=tmp_path, **(s3.new_spool() if kind == "bucket" else {})))
    spool.prepare()
    spool.check()
    kept, gone = put(spool, b"kept"), put(spool, b"gone")
    for _ in range(2):
        spool.remove([gone])
    assert (spool.has(kept), spool.has(gone)) == (True, False)
    assert [file.digest for file in spool.listing()] == [kept]
    with spool.files([gone, kept]) as (lost, found):
        assert (lost.exists(), found.read_bytes(), found.stat().st_mode & 0o077) == (False, b"kept", 0)
    assert spool.in_transit() == []


def test_a_large_file_goes_in_parts(tmp_path, s3, monkeypatch):
    monkeypatch.setattr("worker.store.spool.bucket.PART_BYTES", 5 * MEGABYTE)
    settings, content = Settings(home=tmp_path, **s3.new_spool()), bytes(range(251)) * 25_000
    (spool := open_spool(settings)).prepare()
    with spool.file(put(spool, content)) as path:
        assert path.read_bytes() == content
    (entry,) = s3.client.list_objects_v2(Bucket=BUCKET, Prefix=f"{settings.bucket.location.prefix}sha")[
        "Contents"
    ]
    assert entry["ETag"].endswith('-2"')


def test_the_first_file_is_in_use_while_the_last_is_on_its_way(tmp_path, s3, relay):
    settings = Settings(home=tmp_path, **s3.new_spool(relay.port))
    (spool := open_spool(settings)).prepare()
    digests, asked, let_go = [put(spool, b"first"), put(spool, b"last")], threading.Event(), threading.Event()

    def stall(request, **_):
        if request.url.endswith(digests[1]):
            asked.set()
            assert let_go.wait(60)

    client_for(settings.bucket).meta.events.register("before-send.s3.GetObject", stall)
    # `waiting` is how a worker keeps its lease through a long download.
    read = []
    with spool.files(digests, waiting=lambda: read and let_go.set()) as paths:
        read.append(paths[0].read_bytes())
        assert asked.wait(60) and not let_go.is_set()
        assert [*read, paths[1].read_bytes()] == [b"first", b"last"]


@on_sqlite
def test_an_image_is_not_acknowledged_until_the_bucket_has_it(site, s3, relay):
    site.use_bucket(s3.new_spool(relay.port))
    with listening(site) as ports, ports.association() as association:
        with outage(relay):
            assert association.send_c_store(scan()).Status == 0xA700
            assert site.count(images) == 0
        assert association.send_c_store(scan()).Status == 0
        assert [file.digest for file in site.spool.listing()] == [
            site.rows("SELECT * FROM images")[0]["digest"]
        ]
    assert [path for path in site.settings.spool.rglob("*") if path.is_file()] == []


@on_sqlite
@pytest.mark.parametrize("fault", ["outage", "prefix", "secret"])
def test_a_bucket_that_cannot_be_used_costs_no_attempt(site, s3, relay, fault):
    right = s3.new_spool(relay.port)
    site.use_bucket(right)
    site.send(scan(shade=SUSPICIOUS), scan(number=2))
    site.use_bucket({"prefix": s3.new_spool(), "secret": {"s3_secret_key": "wrong"}}.get(fault, {}))
    with outage(relay) if fault == "outage" else nullcontext():
        for _ in range(4):
            site.drain()
    assert (site.count(findings), site.count(jobs, jobs.c.crashes == 0, jobs.c.lease_token.is_(None))) == (
        0,
        2,
    )
    site.use_bucket(right)
    site.drain()
    assert (site.result()["status"], site.result()["complete"]) == ("graded", True)


@on_sqlite
def test_rule_1_an_object_that_is_lost_or_altered_fails_alone_and_a_resend_recovers_it(site, s3):
    site.use_bucket(s3.new_spool())
    scans = [scan(number=number) for number in (1, 2, 3)]
    site.send(*scans)
    lost, altered, _ = (row["digest"] for row in site.rows("SELECT digest FROM images ORDER BY id"))
    site.spool.remove([lost])
    key = f"{site.settings.bucket.location.prefix}sha256/{altered[:2]}/{altered}"
    s3.client.put_object(Bucket=BUCKET, Key=key, Body=site.save(scan("another patient")).read_bytes())
    site.drain()
    assert outcomes(site.result()) == [("failed", "unreadable")] * 2 + [("analysed", None)]
    site.send(*scans)
    site.drain()
    assert site.result()["complete"]


@on_sqlite
def test_intake_refuses_an_empty_bucket_until_the_sites_files_have_been_copied_there(site, s3):
    site.send(scan(shade=SUSPICIOUS))
    files = {file.digest: site.spool.path(file.digest).read_bytes() for file in site.spool.listing()}
    site.use_bucket(s3.new_spool())
    with pytest.raises(SpoolError, match="adopt-spool"):
        site.send(scan(number=2))
    for digest, content in files.items():
        key = f"{site.settings.bucket.location.prefix}sha256/{digest[:2]}/{digest}"
        s3.client.put_object(Bucket=BUCKET, Key=key, Body=content)
    site.send(scan(number=2))
    site.drain()
    assert outcomes(site.result()) == [("analysed", None)] * 2


@on_sqlite
def test_overlays_are_drawn_from_the_bucket(site, s3, tmp_path):
    site.use_bucket(s3.new_spool())
    site.send(scan(shade=SUSPICIOUS))
    site.drain()
    (report,) = site.reports()
    write_overlays(report, site.spool, tmp_path)
    assert report.overlays[1].read_bytes().startswith(b"\x89PNG")
    assert site.spool.in_transit() == []


@pytest.mark.parametrize(
    ("change", "remedy"),
    [("secret", "THYRAD_S3_SECRET_KEY"), ("scheme", "THYRAD_S3_CA_FILE"), ("prefix", "no spool in")],
)
def test_a_check_names_the_remedy(tmp_path, s3, change, remedy):
    settings = s3.new_spool()
    settings |= {
        "secret": {"s3_secret_key": "a-wrong-secret"},
        "scheme": {"spool_url": settings["spool_url"].replace("http:", "https:")},
    }.get(change, {})
    with pytest.raises(SpoolError, match=remedy) as caught:
        open_spool(Settings(home=tmp_path, **settings)).check()
    assert settings["s3_secret_key"] not in str(caught.value)


@pytest.mark.parametrize(
    "url", ["s3://bucket", "https://host", "https://key:secret@host/bucket", "https://host/bucket/../x"]
)
def test_a_url_that_names_no_server_and_bucket_is_refused(url):
    with pytest.raises(ValidationError, match="should look like"):
        Settings(spool_url=url)


def test_rule_9_credentials_are_never_searched_for_unasked():
    with pytest.raises(SettingsError, match="THYRAD_S3_ACCESS_KEY"):
        open_spool(Settings(spool_url="http://127.0.0.1:1/bucket"))


def test_rule_9_the_client_calls_nothing_that_the_sdks_own_variables_name(tmp_path, s3, relay, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as decoy:
        url = "http://{}:{}".format(*decoy.getsockname())
        for name in ("AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_ENDPOINT_URL", "http_proxy"):
            monkeypatch.setenv(name, url)
        for name, value in {"AWS_DEFAULTS_MODE": "auto", "AWS_PROFILE": "other", "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
        open_spool(Settings(home=tmp_path, **s3.new_spool(relay.port))).prepare()
        decoy.setblocking(False)
        with pytest.raises(BlockingIOError):
            decoy.accept()


def test_a_role_takes_the_sdks_own_credentials(tmp_path, s3, relay, monkeypatch):
    settings = s3.new_spool(relay.port)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", settings.pop("s3_access_key"))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", settings.pop("s3_secret_key"))
    (spool := open_spool(Settings(home=tmp_path, s3_use_role=True, **settings))).prepare()
    assert spool.has(put(spool, b"content"))


def test_a_folder_imports_nothing_of_s3():
    program = (
        "import sys, worker.settings, worker.store.spool;"
        "worker.store.spool.open_spool(worker.settings.Settings());"
        "sys.exit('botocore' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
