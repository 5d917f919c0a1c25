"""Durable intake from four senders, beside Orthanc's. See README.md."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from sqlite3 import connect
from typing import Annotated

import httpx2
import typer
from rich import box
from rich.console import Console
from rich.table import Table

from tests.benchmarks.processes import processor, tree_seconds
from tests.benchmarks.workload import RAW, ROUND, Data, Scanner, write_studies
from tests.conftest import SHARED_DATA
from tests.support.commands import Thyrad
from tests.support.peers import Orthanc, dcmsend
from tests.support.servers import Redis, running
from tests.support.serving import CLOSING, MULTIPART, part, start_serving

SENDERS = 4
STILLS = 30
SMALL = [Scanner(640, 480, RAW, 1, colour=False)]


@dataclass(frozen=True)
class Receiver:
    name: str
    pids: tuple[int, ...]
    dicom_ports: tuple[int, ...]
    """The senders share them out."""
    dicomweb_url: str
    count: Callable[[], int]


def benchmark(
    data: Data = SHARED_DATA,
    studies: Annotated[int, typer.Option(min=1, help=f"A sender and round, of {STILLS} stills.")] = 2,
    rounds: Annotated[int, typer.Option(min=1)] = 3,
    mixed: Annotated[bool, typer.Option(help="The workload's scanners, and not 640x480 grey alone.")] = False,
    listeners: Annotated[int, typer.Option(min=1, help="Processes of `thyrad serve`, for C-STORE.")] = 1,
):
    """Time both receivers on the same files and disk, in turns. Set TMPDIR to choose the disk."""
    table = Table(
        "Protocol", "Receiver", "Images/s", "Range", "CPU ms an image", "Ratio", box=box.SIMPLE_HEAD
    )
    write = partial(write_studies, data, stills=STILLS, loop_frames=0, scanners=ROUND if mixed else SMALL)
    with tempfile.TemporaryDirectory(prefix="thyrad-benchmark-") as name:
        folder = Path(name)
        with _thyrad(folder, listeners) as thyrad, _orthanc(folder) as orthanc:
            for protocol, send in SENDINGS.items():
                runs = {thyrad: [], orthanc: []}
                for turn in range(rounds + 1):  # The first warms up.
                    files = write(
                        folder / f"{protocol}-{turn}", SENDERS * (studies if turn else 1), seed=turn
                    )
                    for receiver in list(runs)[:: 1 if turn % 2 else -1]:
                        runs[receiver].append(_time(receiver, send, files))
                _add_rows(table, protocol, {receiver.name: each[1:] for receiver, each in runs.items()})
    console = Console(markup=False, highlight=False)
    images = SENDERS * studies * STILLS
    console.print(f"{SENDERS} senders, {processor()}; the median of {rounds} rounds of {images} images.")
    console.print(table)


def _time(receiver, send, folder):
    """Images a second, and the receiver's CPU milliseconds an image."""
    studies, images = sorted(folder.iterdir()), sum(1 for _ in folder.rglob("*.dcm"))
    had = receiver.count()
    os.sync()  # Or writing out the workload itself would hold up the timed syncs.
    cpu, started = sum(map(tree_seconds, receiver.pids)), time.perf_counter()
    with ThreadPoolExecutor(SENDERS) as senders:
        list(senders.map(lambda number: send(receiver, number, studies[number::SENDERS]), range(SENDERS)))
    seconds, cpu = time.perf_counter() - started, sum(map(tree_seconds, receiver.pids)) - cpu
    if receiver.count() != had + images:
        raise RuntimeError(f"{receiver.name} holds {receiver.count() - had} of {images} images")
    return images / seconds, 1000 * cpu / images


def _c_store(receiver, sender, studies, nagle=False):
    files = [file for study in studies for file in sorted(study.iterdir())]
    port = receiver.dicom_ports[sender % len(receiver.dicom_ports)]
    dcmsend(port, *files, called=receiver.name.upper(), nagle=nagle).check_returncode()


def _stow(receiver, _sender, studies):
    with httpx2.Client(timeout=120, trust_env=False, verify=False) as client:
        for study in studies:
            body = b"".join([*(part(file.read_bytes()) for file in sorted(study.iterdir())), CLOSING])
            client.post(
                f"{receiver.dicomweb_url}/studies", content=body, headers=MULTIPART
            ).raise_for_status()


SENDINGS = {"C-STORE": _c_store, "C-STORE, Nagle on": partial(_c_store, nagle=True), "STOW-RS": _stow}


def _add_rows(table, protocol, runs):
    theirs = statistics.median(rate for rate, _ in runs["Orthanc"])
    for name, timings in runs.items():
        rates, cpu = zip(*timings, strict=True)
        rate, spread = statistics.median(rates), f"{min(rates):.0f}-{max(rates):.0f}"
        table.add_row(
            protocol, name, f"{rate:.0f}", spread, f"{statistics.median(cpu):.1f}", f"{rate / theirs:.2f}"
        )


@contextmanager
def _thyrad(folder, listeners=1):
    """On SQLite, as Orthanc is. With a broker and no worker it takes files in, and analyses none."""

    def count():
        with closing(connect(folder / "home" / "thyrad.db")) as database:
            return database.execute("SELECT count(*) FROM jobs").fetchone()[0]

    commands = Thyrad(folder)
    with running(Redis) as redis:
        try:
            serving = [start_serving(commands, broker_url=redis.url) for _ in range(listeners)]
            pids = tuple(process.process.pid for process, _ in serving)
            dicom_ports = tuple(ports.dicom for _, ports in serving)
            yield Receiver("thyrad", pids, dicom_ports, f"{serving[0][1].url}/dicom-web", count)
        finally:
            commands.kill_all()


@contextmanager
def _orthanc(folder):
    def count():
        return server.request("GET", "/statistics").json()["CountInstances"]

    server = Orthanc(folder / "orthanc")
    server.configuration["SyncStorageArea"] = True
    try:
        server.start()
        yield Receiver("Orthanc", (server.process.pid,), (server.dicom_port,), server.dicomweb_url, count)
    finally:
        server.stop()


if __name__ == "__main__":
    typer.run(benchmark)
