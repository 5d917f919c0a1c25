"""Real Redis and PostgreSQL servers on free loopback ports, and the fixtures that give them to tests."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
import redis

PROGRAMS = Path(__file__).resolve().parents[2] / ".programs" / "bin"
UNPRIVILEGED = "nobody" if os.geteuid() == 0 else None
"""PostgreSQL and PgBouncer refuse to run as root."""


def as_user(user):
    """Options for `subprocess`."""
    return {"user": user, "group": pwd.getpwnam(user).pw_gid} if user else {}


_given_ports = set()


def free_port():
    """Never the same one twice: a port is often asked for well before it is used."""
    while True:
        with socket.socket() as listener:
            listener.bind(("127.0.0.1", 0))
            port = listener.getsockname()[1]
        if port not in _given_ports:
            _given_ports.add(port)
            return port


def wait_until(condition, seconds=90, *, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"waited {seconds} s for {what}")
        time.sleep(0.05)
    return result


def program(*names):
    """Debian keeps PostgreSQL's programs and Orthanc off a user's path."""
    postgresql = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, [*postgresql, PROGRAMS])]
    for name in names:
        if found := shutil.which(name, path=os.pathsep.join(folders)):
            return found
    pytest.fail(f"{names[0]} is not installed; `make test` installs it")


class Redis:
    """Keeps nothing on disk, so a restart loses every message."""

    def __init__(self, folder, *options):
        self.folder, self.options = folder, options
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis("127.0.0.1", self.port, retry=None)

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--dir", self.folder]
        server = program("redis-server", "valkey-server")
        self.process = subprocess.Popen(
            [server, *options, *map(str, self.options)], stdout=subprocess.DEVNULL
        )
        wait_until(self._answers, what="Redis")

    def stop(self):
        self.client.close()
        self.process.kill()
        self.process.wait()

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


class PostgreSQL:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.port = free_port()
        self.user = UNPRIVILEGED
        if self.user:
            shutil.chown(folder, self.user)
        if not (self.folder / "data").exists():
            self._run(
                "initdb", "--username=thyrad", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"
            )

    def url(self, database):
        return f"postgresql://thyrad@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_database(self, url):
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def copy_database(self, template, url):
        self.drop_database(url)
        self._execute(f"CREATE DATABASE {url.rpartition('/')[2]} TEMPLATE {template.rpartition('/')[2]}")

    def _execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def start(self):
        # Syncing guards against the loss of the host, not of the server, and would take most of the time.
        options = f"-F -h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c autovacuum=off"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "--options", options)

    def stop(self, mode="immediate"):
        """By default as in a crash: every connection is cut, and the next start recovers from the log."""
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def _run(self, name, *arguments):
        command = [program(name), *arguments, "-D", self.folder / "data"]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **as_user(self.user))


class PgBouncer:
    """In transaction mode, with fewer sessions than clients."""

    def __init__(self, folder, server):
        self.folder, self.port = Path(folder), free_port()
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port} user=thyrad\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n"
        )
        if UNPRIVILEGED:
            shutil.chown(folder, UNPRIVILEGED)

    def start(self):
        command = [program("pgbouncer"), "--quiet", self.folder / "pgbouncer.ini"]
        self.process = subprocess.Popen(command, **as_user(UNPRIVILEGED))
        wait_until(self._listens, what="PgBouncer")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def running(kind, *arguments):
    # Not under pytest's own folder, which no other user may enter.
    with tempfile.TemporaryDirectory(prefix="thyrad-test-") as folder:
        server = kind(folder, *arguments)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def outage(server):
    server.stop()
    try:
        yield
    finally:
        server.start()


@pytest.fixture(scope="session")
def postgresql():
    with running(PostgreSQL) as server:
        yield server


@pytest.fixture
def broker():
    with running(Redis) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path / 'thyrad.db'}"
        return
    server = request.getfixturevalue("postgresql")
    url = server.new_database()
    yield url
    server.drop_database(url)
