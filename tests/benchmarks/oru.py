"""The CPU time of delivering a signed report to a RIS: `python -m tests.benchmarks.oru`."""

import statistics
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import typer

from tests.support.outbox import ris_sender_of
from tests.support.reviewing import Reader
from tests.support.ris import Ris
from tests.support.site import SUSPICIOUS, Site, scan
from worker.common.logs import configure_logging
from worker.delivery import needed_messages
from worker.delivery.report_wording import load_wording

REPEATS = 5


def median_milliseconds(site, sender, copies):
    """From the claim to the recorded ACK, in the sender's thread, with the text repeated `copies` times."""

    def lengthened(*arguments):
        wording = load_wording(*arguments)
        return wording._replace(text=wording.text * copies)

    seconds = []
    for number in range(REPEATS):
        key = f"{copies} {number}"
        site.send(scan(key, shade=SUSPICIOUS))
        site.drain()
        Reader(site, exam=key).sign()
        with patch.object(needed_messages, "load_wording", lengthened):
            started = time.thread_time()
            sender.run_once()
            seconds.append(time.thread_time() - started)
    return statistics.median(seconds) * 1000


def main():
    configure_logging("warning")
    ris = Ris()
    ris.start()
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder), None)
        sender = ris_sender_of(site, ris, mode=None)
        for copies in (1, 1000):
            milliseconds = median_milliseconds(site, sender, copies)
            typer.echo(f"{len(ris.reports[-1].content):>10,} bytes {milliseconds:6.1f} ms")
    ris.stop()


if __name__ == "__main__":
    main()
