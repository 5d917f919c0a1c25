"""From a study's last image to its result, on a service that has nothing else to do."""

import os
import random
import time
from datetime import UTC, datetime

import numpy as np

from tests.benchmarks.bench import Row, console
from tests.benchmarks.running import started
from tests.benchmarks.sides import THYRAD, files_in
from tests.support.peers import dcmsend
from tests.support.serving import start_serving

GOAL_SECONDS = 0.5


def latency(bench):
    """Each study comes by C-STORE as fast as loopback allows, so nearly all of its work is still to do."""
    studies, pauses = sorted(bench.timed.iterdir()), random.Random(bench.seed)
    with started(THYRAD, bench) as service:
        _, ports = start_serving(service.commands, quiet_seconds=0)
        os.sync()
        seconds = []
        for study in studies:
            time.sleep(pauses.uniform(0.2, 0.4))  # Out of step with every poll.
            seconds.append(_wait_after_sending(service, ports, study))
    median, p95 = np.percentile(seconds, [50, 95])
    console.print(
        f"Last image to result, {len(seconds)} studies: median {median:.2f} s, worst {max(seconds):.2f} s."
    )
    yield Row(
        "Last image received to result in SQL, screen reading on, p95",
        f"{p95:.2f} s",
        f"{GOAL_SECONDS} s",
        p95 <= GOAL_SECONDS,
    )


def _wait_after_sending(service, ports, study):
    wanted = service.after(study)
    dcmsend(ports.dicom, *files_in(study)).check_returncode()
    service.wait_for(wanted)
    seen = datetime.now(UTC)
    return (
        seen - service.database.execute("SELECT max(received_at) FROM images").fetchone()[0]
    ).total_seconds()
