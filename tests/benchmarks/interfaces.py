"""The commands and the two protocols as a user meets them, start-up included."""

import os
import shutil
import statistics
import time
from functools import partial

from tests.benchmarks.bench import Row, show
from tests.benchmarks.running import DurablePostgreSQL
from tests.benchmarks.sides import files_in
from tests.benchmarks.workload import LOOP_FRAMES, ROUND
from tests.support.peers import dcmsend
from tests.support.servers import Redis, running
from tests.support.serving import start_serving
from tests.support.web import logged_in

TRIALS = 5


def start_up(bench):
    """Each image is new and shows a nodule. The first run fills the cache, and makes the database."""
    commands = bench.commands(bench.folder / "start-up")
    stills = files_in(bench.write("stills", 1 + TRIALS, stills=1, loop_frames=0))
    for name, goal, runs in (
        ("`thyrad --help`", 0.3, [["--help"]] * len(stills)),
        ("`thyrad grade` of one image", 3, [["grade", still] for still in stills]),
    ):
        seconds = statistics.median([_seconds(commands.run, *words) for words in runs][1:])
        yield Row(f"{name}, median of {TRIALS}", f"{seconds:.2f} s", f"{goal} s", seconds <= goal)


def interfaces(bench):
    """No worker runs, so all but `grade` are timed until the files and rows are on disk."""
    embedded, site = (bench.commands(bench.folder / name) for name in ("embedded", "site"))
    with running(DurablePostgreSQL) as postgresql, running(Redis) as redis:
        site.settings |= {"database_url": postgresql.new_database(), "broker_url": redis.url}
        site.run("db", "upgrade")
        try:
            _, ports = start_serving(site)
            ways = {
                "grade": partial(embedded.run, "grade"),
                "enqueue": partial(site.run, "enqueue"),
                "C-STORE": partial(_by_study, lambda files: dcmsend(ports.dicom, *files).check_returncode()),
                "STOW-RS": partial(_by_study, lambda files: ports.stow(*files).raise_for_status()),
                "upload": partial(_by_study, partial(_upload, logged_in(site, ports, "A. Reader"))),
            }
            rows = [row for name, way in ways.items() for row in _time_way(bench, name, way)]
        finally:
            site.kill_all()
    for shown, words in (("one study", ["--limit", 1]), ("every study", [])):
        rows.append(("results --json", shown, "", "", _seconds(embedded.run, "results", "--json", *words)))
    show("Interface", "Input", "Files", "MB", "Seconds", "MB/s", rows=rows)
    return ()


def _time_way(bench, name, way):
    inputs = {
        "a warm-up": {"studies": 1, "stills": 1, "loop_frames": 0},
        "one still": {"studies": 1, "stills": 1, "loop_frames": 0},
        "one study": {"studies": 1},
        "one long loop": {"studies": 1, "stills": 0, "loop_frames": 10 * LOOP_FRAMES},
        "a round of studies": {"studies": min(bench.studies, len(ROUND))},
    }
    for shown, options in inputs.items():
        files = files_in(folder := bench.write(f"{name} {shown}", **options))
        megabytes = sum(file.stat().st_size for file in files) / 2**20
        os.sync()
        seconds = _seconds(way, folder)
        shutil.rmtree(folder)
        if shown != "a warm-up":
            yield name, shown, len(files), megabytes, seconds, megabytes / seconds


def _by_study(send, folder):
    for study in sorted(folder.iterdir()):
        send(files_in(study))


def _upload(visitor, files):
    for file in files:
        headers = {"Content-Type": "application/octet-stream", "X-File-Name": file.name}
        visitor.post("/uploads", content=file.read_bytes(), headers=headers).raise_for_status()


def _seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started
