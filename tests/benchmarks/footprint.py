"""What one study costs a site in bytes, rows, statements and connections. See README.md."""

import os
import re
import tempfile
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import psycopg
import typer

from tests.benchmarks.bench import show
from tests.benchmarks.processes import tree_megabytes, tree_seconds
from tests.benchmarks.workload import ROUND, Data, write_studies
from tests.conftest import SHARED_DATA
from tests.support.commands import Thyrad
from tests.support.pacs import Pacs
from tests.support.peers import dcmsend
from tests.support.servers import PostgreSQL, Redis, running, wait_until
from tests.support.serving import start_serving
from worker.store.tables import metadata

PROCESSES = 2
PATIENCE_SECONDS = 900
# Who, which transaction, and its id once it has written.
LOGGING = {"log_statement": "all", "log_line_prefix": "@%a %v %x "}
STATEMENT = re.compile(r"^@(serve|worker) (\S+) (\d+) LOG:  (?:statement|execute)", re.MULTILINE)


def footprint(data: Data = SHARED_DATA, seed: int = 1):
    """Send a round of the benchmark's studies by C-STORE, then analyse, deliver and thin them."""
    with tempfile.TemporaryDirectory(prefix="thyrad-benchmark-") as name, ExitStack() as stack:
        studies = sorted(write_studies(data, Path(name) / "studies", len(ROUND), seed).iterdir())
        figures = dict(_Site(Path(name), stack).measure(studies))
    show("Measure", "Figure", rows=figures.items())


class _Site:
    def __init__(self, folder, stack):
        self.postgresql, self.redis = (stack.enter_context(running(kind)) for kind in (PostgreSQL, Redis))
        self.thyrad, self.pacs, url = Thyrad(folder), Pacs(), self.postgresql.new_database()
        self.thyrad.settings |= {"database_url": url, "broker_url": self.redis.url, "quiet_seconds": 0}
        self.thyrad.run("db", "upgrade")
        self.database = stack.enter_context(psycopg.connect(url, autocommit=True))
        self.connections = Counter()
        self.pacs.start()
        stack.callback(self.pacs.stop)
        stack.callback(self.thyrad.kill_all)
        for setting, value in LOGGING.items():
            self.database.execute(f"ALTER SYSTEM SET {setting} = '{value}'")
        self.database.execute("SELECT pg_reload_conf()")

    def measure(self, studies):
        """One step at a time, so that `serve`'s processor time is that of intake, and then of delivery."""
        count, empty, log_start = len(studies), self._sizes(), self._one("SELECT pg_current_wal_lsn()::text")
        with mock.patch.dict(os.environ, PGAPPNAME="serve"):
            serve, ports = start_serving(self.thyrad, destination=self.pacs.url, delivery_mode="all")
        for study in studies:
            dcmsend(ports.dicom, *sorted(study.iterdir())).check_returncode()
            self._count_connections()
        yield "Spool, as received: MB a study", (received := self._spool_megabytes()) / count
        with mock.patch.dict(os.environ, PGAPPNAME="worker"):
            worker = self.thyrad.start("worker", processes=PROCESSES)
        self._wait_for("SELECT count(*) >= 1 FROM deliveries WHERE state = 'delivered'")
        warm, sent = tree_seconds(serve.process.pid), self._objects()
        self._wait_for(f"SELECT count(*) >= {count} FROM deliveries WHERE state = 'delivered'")
        seconds = tree_seconds(serve.process.pid) - warm
        yield "Delivery: CPU ms an object", 1000 * seconds / (self._objects() - sent)
        yield "Objects sent a study", self._objects() / count
        yield "Spool, reports and key images: MB a study", (self._spool_megabytes() - received) / count
        yield "Memory of serve, MB", tree_megabytes(serve.process.pid)
        yield f"Memory of a worker with {PROCESSES} processes, MB", tree_megabytes(worker.process.pid)
        yield from ((f"Most connections of {who}", most) for who, most in self.connections.items())
        yield "Redis at its peak, MB", self.redis.client.info("memory")["used_memory_peak"] / 1e6
        written = self._one(f"SELECT pg_wal_lsn_diff(pg_current_wal_lsn(), '{log_start}')::float")
        yield "Write-ahead log: kB a study", written / 1e3 / count
        yield from self._statements(count)
        yield from self._tables(empty, count)
        self.thyrad.run("tidy", retention_days=1e-9, retention_unsigned=True)
        yield "Spool, after retention: MB a study", self._spool_megabytes() / count

    def _statements(self, count):
        """Polls write nothing, and follow the clock and not the studies."""
        transactions, wrote = defaultdict(Counter), set()
        for who, transaction, written in STATEMENT.findall((self.postgresql.folder / "log").read_text()):
            transactions[who][transaction] += 1
            wrote |= {transaction} if int(written) else set()
        for who, lengths in transactions.items():
            ours = [lengths[each] for each in wrote & lengths.keys()]
            yield f"Commits of {who} a study", len(ours) / count
            yield f"Statements in those of {who}", sum(ours) / count

    def _tables(self, empty, count):
        grown = {name: size - empty[name] for name, size in self._sizes().items()}
        rows = {name: self._one(f"SELECT count(*) FROM {name}") for name in grown}
        yield "Database, with indexes: kB a study", sum(grown.values()) / 1e3 / count
        yield "Rows a study", sum(rows.values()) / count
        for name in sorted(grown, key=grown.get, reverse=True)[:5]:
            yield f"  {name}: rows, kB", f"{rows[name] / count:.1f}, {grown[name] / 1e3 / count:.1f}"

    def _sizes(self):
        """But for the queue, whose space is used again."""
        names = metadata.tables.keys() - {"jobs", "transfers", "workers", "bundles"}
        return {name: self._one(f"SELECT pg_total_relation_size('{name}')") for name in names}

    def _wait_for(self, query):
        wait_until(lambda: self._count_connections() or self._one(query), PATIENCE_SECONDS, what=query)

    def _count_connections(self):
        query = (
            "SELECT application_name, count(*) FROM pg_stat_activity WHERE application_name <> '' GROUP BY 1"
        )
        self.connections |= Counter(dict(self.database.execute(query).fetchall()))

    def _objects(self):
        return len(self.pacs.offers)

    def _spool_megabytes(self):
        return (
            sum(file.stat().st_size for file in self.thyrad.settings["home"].glob("spool/sha256/*/*")) / 1e6
        )

    def _one(self, query):
        return self.database.execute(query).fetchone()[0]


if __name__ == "__main__":
    typer.run(footprint)
