"""A real S3 server, SeaweedFS, on free loopback ports."""

import json
import socket
import subprocess
import threading
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.servers import program, running, wait_until
from worker.settings import Settings
from worker.store.spool.client import client_for

ACCESS_KEY, SECRET_KEY = "thyrad-test", "not-a-real-secret"
BUCKET = "images"
_SERVER = pytest.StashKey()


class SeaweedFS:
    def __init__(self, folder):
        self.folder = Path(folder)
        names = [
            f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        ]
        with ExitStack() as held:  # All at once, so that no two are the same.
            listeners = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
            self.ports = {name: each.getsockname()[1] for name, each in zip(names, listeners, strict=True)}
        self.port = self.ports["s3.port"]
        credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "thyrad", "credentials": credentials, "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def new_spool(self, port=None):
        """The settings of a prefix that nothing has used."""
        url = f"http://127.0.0.1:{port or self.port}/{BUCKET}/{uuid.uuid4().hex}"
        return {"spool_url": url, "s3_access_key": ACCESS_KEY, "s3_secret_key": SECRET_KEY}

    @property
    def client(self):
        return client_for(Settings(**self.new_spool()).bucket)

    def start(self):
        options = self.ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "dir": self.folder,
            "s3": "true",
            "s3.config": self.folder / "s3.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": self.folder / "s3.sock",
            "filer.localSocket": self.folder / "filer.sock",
            "master.volumeSizeLimitMB": 256,
            "master.peers": "none",
            "volume.max": 32,
            "volume.minFreeSpace": "1MiB",
        }
        command = [program("weed"), f"-logdir={self.folder}", "server"]
        command += [f"-{name}={value}" for name, value in options.items()]
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        try:
            wait_until(self._stores, what="SeaweedFS")
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self.process.kill()
        self.process.wait()
        for name, port in self.ports.items():  # No option moves these.
            Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)

    def _stores(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            socket.create_connection(("127.0.0.1", self.port)).close()
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket=BUCKET)
            # After its first write, a new master takes no other until it is 15 s old.
            return [self.client.put_object(Bucket=BUCKET, Key=key, Body=b"ready") for key in ("one", "two")]
        except (OSError, BotoCoreError, ClientError):
            return False


@pytest.fixture
def s3(pytestconfig):
    """One for the whole run, however many modules import this fixture."""
    if _SERVER not in pytestconfig.stash:
        pytestconfig.add_cleanup((stack := ExitStack()).close)
        pytestconfig.stash[_SERVER] = stack.enter_context(running(SeaweedFS))
    return pytestconfig.stash[_SERVER]


class Relay:
    """The network between thyrad and the server, which a test can cut."""

    def __init__(self, target):
        self._target = target
        self._sockets = []
        self.port = 0

    def start(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port, self._sockets = listener.getsockname()[1], [listener]
        threading.Thread(target=self._accept, args=[listener], daemon=True).start()

    def stop(self):
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", self._target))
                self._sockets += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._copy, args=pair, daemon=True).start()

    @staticmethod
    def _copy(source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while block := source.recv(1 << 20):
                sink.sendall(block)
            sink.shutdown(socket.SHUT_WR)


@pytest.fixture
def relay(s3):
    network = Relay(s3.port)
    network.start()
    yield network
    network.stop()
