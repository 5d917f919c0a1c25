"""The fault run: `python -m tests.faults.run --studies 1000 --faults 100`."""

import math
import random
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import typer

from tests.faults.audit import TABLES, audit
from tests.faults.hospital import PATIENCE_SECONDS, hospital_in
from tests.faults.strikes import STRIKES
from tests.support.disks import NO_DISKS, can_mount


@dataclass
class Outcome:
    caught: dict = field(default_factory=lambda: defaultdict(list))
    """By fault, how much work each blow caught in flight."""
    counts: dict = field(default_factory=dict)
    problems: list = field(default_factory=list)


def fault_run(folder, studies, faults, seed, say=lambda _line: None):
    """The seed fixes the studies, and the faults' order and lengths. Faults do not wait for recovery."""
    chance, outcome = random.Random(seed), Outcome()
    schedule = [STRIKES[number % len(STRIKES)] for number in range(faults)]
    chance.shuffle(schedule)
    with hospital_in(folder, seed) as hospital:
        router = hospital.router
        hospital.wait_until(lambda: all(each.started for each in hospital.services), "the services")
        for number, strike in enumerate(schedule, 1):
            router.send_up_to(studies * number // faults)
            outcome.caught[strike].append(strike(hospital, chance))
            say(f"{number:4} {strike.__name__}: {outcome.caught[strike][-1]} {strike.__doc__}")
        router.send_up_to(studies)
        router.send_late(math.inf)
        hospital.wait_until(
            lambda: not router.busy and hospital.idle,
            "the last report",
            every=0.25,
            seconds=PATIENCE_SECONDS + studies,
        )
        say("Every report has gone. Grading the same files calmly, and auditing.")
        outcome.problems = audit(hospital)
        outcome.counts = {table: hospital.count(table) for table in TABLES}
        outcome.counts |= dict(hospital.rows("SELECT status, count(*) FROM study_results GROUP BY status"))
        lives = [life for worker in hospital.workers for life in worker.lives]
        outcome.counts["late batches refused"] = sum(len(life.events("lease_lost")) for life in lives)
        offers = hospital.pacs.offers
        outcome.counts["objects offered again"] = len(offers) - len({each.digest for each in offers})
        outcome.counts["messages at the RIS"] = len(hospital.ris.reports)
        outcome.counts["messages offered again"] = len(hospital.ris.offers) - len(
            {each.content for each in hospital.ris.offers}
        )
    return outcome


def main(
    studies: Annotated[int, typer.Option(min=1, help="At least; a fault that misses asks for more.")] = 1000,
    faults: Annotated[int, typer.Option(min=0)] = 100,
    seed: Annotated[int, typer.Option(min=0)] = 1,
    keep: Annotated[Path | None, typer.Option(help="A new folder to leave the logs in.")] = None,
):
    """Send studies through a real site while breaking it, then check that nothing was lost or doubled."""
    started = time.monotonic()

    def say(line):
        typer.echo(f"{time.monotonic() - started:5.0f} s {line}", err=True)

    with tempfile.TemporaryDirectory(prefix="thyrad-faults-") as scratch:
        if keep:
            keep.mkdir(parents=True)
        outcome = fault_run((keep or Path(scratch)).resolve(), studies, faults, seed, say)
    if not can_mount():
        typer.echo(f"No disk was filled or unmounted: {NO_DISKS}.")
    for strike in filter(outcome.caught.get, STRIKES):
        blows = outcome.caught[strike]
        typer.echo(f"{strike.__name__:24}{len(blows):4} times, {sum(blows):4} {strike.__doc__}")
    typer.echo(", ".join(f"{count:,} {name}" for name, count in outcome.counts.items()))
    typer.echo("\n".join(outcome.problems) or "Nothing was lost, changed, doubled or leaked.")
    typer.echo(f"{time.monotonic() - started:.0f} s in all.")
    raise typer.Exit(bool(outcome.problems))


if __name__ == "__main__":
    typer.run(main)
