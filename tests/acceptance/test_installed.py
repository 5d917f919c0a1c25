"""thyrad as a site gets it: installed by the image's own steps, and run as Compose and the chart would.

No container engine is needed. Commands, variables, mounts and probes are taken from the files in deploy/.
"""

# ruff: noqa: F811

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import zipfile
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import psutil
import pytest

from pipeline.bundle.bundle import STARTER
from tests.support.buckets import s3  # noqa: F401
from tests.support.certificates import new_identity
from tests.support.deployment import (
    ROOT,
    Container,
    Image,
    Scrape,
    alert_rules,
    compose_config,
    compose_project,
    dashboard_queries,
    pods_of,
    render,
    run,
)
from tests.support.peers import LOOPBACK, orthanc  # noqa: F401
from tests.support.servers import broker, free_port, postgresql, program, wait_until  # noqa: F401
from tests.support.serving import Ports

pytestmark = pytest.mark.timeout(900)

DICOM, HTTP, METRICS = 11112, 8104, 9464


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it is now, less what git ignores, committed to a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    run("git", "init", "--bare", folder)
    git = "git", "--git-dir", folder, "--work-tree", ROOT, "-c", "user.name=test", "-c", "user.email="
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "Snapshot", cwd=ROOT)
    return folder


@pytest.fixture(scope="module")
def image(repository, tmp_path_factory):
    run("git", "clone", repository, checkout := tmp_path_factory.mktemp("checkout"))
    return Image(tmp_path_factory.mktemp("image"), checkout, "cpu")


@pytest.fixture(scope="module")
def shell(image):
    """As `docker run` with nothing set."""
    mounts = {path: image.root / path[1:] for path in ("/tmp", "/var")}
    container = Container(image, [], {}, mounts, None)

    def execute(*command):
        done = container.execute(*command)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return execute


@pytest.fixture(scope="module")
def study(image, shell):
    """A phantom's files, and its truth."""
    shell("thyrad", "phantoms", "phantoms", "--studies", "1")
    truth = json.loads((image.root / "phantoms/truth/phantom-1.json").read_text())
    return sorted((image.root / "phantoms/studies").rglob("*.dcm")), truth


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def database(postgresql):
    url = postgresql.new_database()
    yield url
    postgresql.drop_database(url)


def test_the_image_grades_with_its_own_migrations_tables_and_bundle_and_no_torch(image, shell, study):
    result = json.loads(shell("thyrad", "grade", "phantoms/studies", "--json"))

    assert (result["study_uid"], result["status"], result["complete"]) == (
        study[1]["study_uid"],
        "graded",
        True,
    )
    assert result["nodules"][0]["grade"]["category"]
    assert json.loads(shell("thyrad", "results", "--json")) == result
    described = "--composition solid --echogenicity hypoechoic --shape taller --margin smooth --json"
    assert json.loads(shell("thyrad", "score", *described.split()))["category"] == "TR5"
    installed = {path.name for path in image.root.glob("opt/thyrad/lib/*/site-packages/*")}
    assert "worker" in installed and not installed & {"torch", "pip"}


@pytest.mark.parametrize("source", ["source archive", "git URL"])
def test_every_way_of_installing_gives_the_images_files(image, repository, tmp_path, source):
    if source == "git URL":
        wanted = f"git+{repository.as_uri()}"
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, wanted)
    else:
        run("git", "clone", repository, tmp_path / "source")
        # This builds the source archive, and the wheel from that.
        run(sys.executable, "-m", "build", "--outdir", tmp_path, tmp_path / "source")

    def contents(wheel):
        with zipfile.ZipFile(wheel) as archive:
            return {each.filename: each.CRC for each in archive.filelist if "dist-info" not in each.filename}

    assert contents(next(tmp_path.glob("*.whl"))) == contents(image.wheel)


def started(container, cleanup):
    cleanup.callback(container.start().running.process.wait)
    cleanup.callback(container.running.signal_all, signal.SIGKILL)
    return container


def finishes(container):
    assert container.start().running.process.wait(300) == 0, container.running.log.read_text()


def test_compose_takes_a_study_from_the_demo_pacs_to_a_report_in_it(
    image, study, database, orthanc, cleanup, tmp_path
):
    project = compose_project(tmp_path, "demo")
    with (project / ".env").open("a") as settings:
        settings.write("THYRAD_DELIVERY_MODE=all\nTHYRAD_PROCESSES=1\nTHYRAD_QUIET_SECONDS=1\n")
    services, redis_port = compose_config(project)["services"], free_port()
    addresses = {
        "@postgres:5432/thyrad": f"@{database.partition('@')[2]}",
        "@redis:6379": f"@{LOOPBACK}:{redis_port}",
        "@orthanc:4242": f"@{LOOPBACK}:{orthanc.dicom_port}",
    }

    def container(name):
        service = services[name]
        mounts = {each["target"]: tmp_path / each["source"] for each in service["volumes"]}
        mounts |= dict.fromkeys(service["tmpfs"], tmp_path / name)
        environment = {
            variable: re.sub("|".join(addresses), lambda found: addresses[found[0]], value)
            for variable, value in service["environment"].items()
        }
        return Container(image, service["command"], environment, mounts, tmp_path / f"{name}.log")

    _, *options = services["redis"]["command"]
    loopback = "--bind", LOOPBACK, "--port", str(redis_port)
    redis = subprocess.Popen(
        [program("redis-server"), *options, *loopback], cwd=tmp_path, stdout=subprocess.DEVNULL
    )
    cleanup.callback(redis.wait)
    cleanup.callback(redis.kill)
    finishes(container("migrate"))
    serve, worker = started(container("serve"), cleanup), started(container("worker"), cleanup)

    demo = json.loads(services["orthanc"]["environment"]["ORTHANC_JSON"])
    assert demo["DicomModalities"]["thyrad"][1:] == ["serve", DICOM]
    demo["DicomModalities"]["thyrad"][1:] = LOOPBACK, serve.ports[DICOM]
    scripts = {each["target"]: each["source"] for each in services["orthanc"]["volumes"]}
    orthanc.configuration |= demo | {"LuaScripts": [scripts[path] for path in demo["LuaScripts"]]}
    orthanc.configuration["RemoteAccessAllowed"] = False
    orthanc.url = orthanc.url.replace("//", f"//demo:{demo['RegisteredUsers']['demo']}@")
    orthanc.start()

    for name, each in {"serve": serve, "worker": worker}.items():
        each.running.wait_until(lambda each=each: answer(each, "/readyz") == "ready", f"{name} to be ready")
        assert each.execute(*services[name]["healthcheck"]["test"][1:]).returncode == 0
    files, truth = study
    orthanc.upload(*files)
    serve.running.wait_for("report_delivered")
    reports = orthanc.request("POST", "/tools/find", json={"Level": "Series", "Query": {"Modality": "SR"}})
    assert reports.json() and not serve.running.events("own_result_dropped")
    ports = Ports(None, serve.ports[HTTP], token=serve.environment["THYRAD_HTTP_TOKEN"])
    assert ports.result(truth["study_uid"])["status"] == "graded"
    assert serve.execute("thyrad", "link").stdout.startswith(f"http://localhost:{HTTP}/login")

    redis.kill()
    down = 'thyrad_dependency_up{dependency="broker"} 0'
    wait_until(lambda: down in worker.get(METRICS, "/metrics").text, what="the outage")
    assert (answer(worker, "/readyz"), answer(serve, "/readyz")) == ("ready", "ready")
    (spool := Path(worker.environment["THYRAD_HOME"]) / "spool").rename(spool.with_name("unmounted"))
    wait_until(lambda: answer(worker, "/readyz").startswith("the spool does not"), what="the spool to go")
    assert worker.execute(*services["worker"]["healthcheck"]["test"][1:]).returncode == 1
    assert answer(worker, "/healthz") == "alive"
    assert (serve.running.stop(), worker.running.stop()) == (0, 0)


def answer(container, path):
    with suppress(httpx2.TransportError):
        response = container.get(METRICS, path)
        assert response.is_success == (response.text in {"alive\n", "ready\n"})
        return response.text.strip()
    return None


def selectors_in(query):
    """Each metric, with each value that the query asks of its labels."""
    for name, matchers in re.findall(r"\b(thyrad_\w+)(?:{(.*?)})?", query):
        yield name, {}
        for label, values in re.findall(r'(\w+)=~?"([^"$]+)"', matchers):
            yield from ((name, {label: value}) for value in values.split("|"))


def test_the_charts_pods_grade_over_s3_and_give_every_metric_that_is_watched(
    image, study, database, broker, s3, cleanup, tmp_path
):
    """The GPU pool's pod, on the CPU image."""
    spool, identity = s3.new_spool(), new_identity(tmp_path, "thyrad")
    changes = (
        f'spool.s3="{spool["spool_url"]}"',
        "workers.gpu.processes=1",
        'settings.THYRAD_LOG_LEVEL="error"',
    )
    pods = pods_of(render("gpu-s3", *changes))
    secret = {"DATABASE_URL": database, "BROKER_URL": broker.url, "HTTP_TOKEN": secrets.token_hex(24)}
    secret |= {"S3_ACCESS_KEY": spool["s3_access_key"], "S3_SECRET_KEY": spool["s3_secret_key"]}
    held = {
        "thyrad-tls/tls.crt": identity.certificate,
        "thyrad-tls/tls.key": identity.key,
        "site-ca/ca.crt": identity.certificate,
        "thyrad-bundles/2027-01.zip": shutil.make_archive(tmp_path / "bundle", "zip", STARTER),
    }
    for name, source in held.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(source, tmp_path / name)

    def container(name):
        (spec,) = pods[name]["spec"]["containers"]
        environment = {each["name"]: each["value"] for each in spec["env"] if "value" in each}
        for each in spec["env"]:
            reference = each.get("valueFrom", {}).get("secretKeyRef")
            if reference and (
                (key := reference["key"].removeprefix("THYRAD_")) in secret or not reference.get("optional")
            ):
                environment[each["name"]] = secret[key]
        folders = {
            each["name"]: each.get("secret", {}).get("secretName")
            or each.get("persistentVolumeClaim", {}).get("claimName", f"{name}-{each['name']}")
            for each in pods[name]["spec"]["volumes"]
        }
        mounts = {each["mountPath"]: tmp_path / folders[each["name"]] for each in spec["volumeMounts"]}
        if name == "thyrad-migrate":  # It has no home or cache, and must manage without.
            mounts["/var"] = Path(os.devnull)
        return Container(image, spec["args"], environment, mounts, tmp_path / f"{name}.log")

    def passes(pod, name, probe):
        (spec,) = pods[name]["spec"]["containers"]
        request = spec[probe]["httpGet"]
        (port,) = (each["containerPort"] for each in spec["ports"] if each["name"] == request["port"])
        with suppress(httpx2.TransportError):
            return pod.get(port, request["path"]).is_success
        return False

    finishes(container("thyrad-migrate"))
    both = {name: started(container(name), cleanup) for name in ("thyrad-intake", "thyrad-worker-gpu")}
    for name, pod in both.items():
        pod.running.wait_until(lambda pod=pod, name=name: passes(pod, name, "startupProbe"), name)
        assert passes(pod, name, "readinessProbe") and passes(pod, name, "livenessProbe")
    intake, worker = both.values()
    files, truth = study
    ports = Ports(None, intake.ports[HTTP], authority=identity.certificate, token=secret["HTTP_TOKEN"])
    ports.stow(*files, params={"complete": True}).raise_for_status()
    result = ports.result(truth["study_uid"])
    assert result["status"] == "graded"

    def scrape(*which):
        return Scrape("".join(pod.get(METRICS, "/metrics").text for pod in which))

    # The counts of a process outlive it, and those of its replacement are added to them.
    children = psutil.Process(worker.running.process.pid).children()
    (child,) = (each for each in children if "multiprocessing" not in " ".join(each.cmdline()))
    child.kill()
    wait_until(
        lambda: scrape(worker).total("thyrad_events_total", event="process_ready") == 2, what="a new process"
    )
    live = scrape(intake, worker)
    assert live.total("thyrad_received_images_total") == live.total("thyrad_images_total") == len(files)
    assert live.total("thyrad_revisions_total", status="graded") == 1
    assert live.total("thyrad_worker_processes", bundle=result["bundle"]["id"]) == 1
    assert all(each.value > 0 for each in scrape(worker).select("thyrad_stage_seconds_total"))
    assert live.total("thyrad_stage_seconds_total") == pytest.approx(
        live.total("thyrad_batch_seconds_sum"), abs=0.02
    )
    assert not scrape(worker).select("thyrad_backlog_images"), "only intake asks the database"

    queries = [*dashboard_queries(), *(rule["expr"] for rule in alert_rules())]
    wanted = [selector for query in queries for selector in selectors_in(query)]
    assert len(wanted) > len(queries)
    assert [(name, labels) for name, labels in wanted if not live.select(name, **labels)] == []
    manual = (ROOT / "docs/reference/metrics-and-logs.md").read_text()
    assert set(re.findall(r"^\| `(thyrad_\w+)", manual, re.M)) == set(re.findall(r"# TYPE (\w+)", live.text))
    for private in (result["study_uid"], *filter(None, result["patient"].values()), result["accession"]):
        assert private not in live.text

    assert (intake.running.stop(), worker.running.stop()) == (0, 0)
    assert answer(intake, "/healthz") is answer(worker, "/healthz") is None
