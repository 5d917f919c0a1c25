"""Intake from the command line, which `grade` and `enqueue` share."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pipeline.outcomes import Outcome
from pipeline.reading.discover import discover
from worker.cli.exits import Exit
from worker.cli.terminal import progress, remark
from worker.intake.admission import Receipt, Terms
from worker.intake.intake import Intake
from worker.settings import Settings
from worker.store.database import Database


def take_files(
    paths: Sequence[Path],
    settings: Settings,
    database: Database,
    terms: Terms,
    committed: Callable[[Receipt], None] = lambda _: None,
) -> Receipt:
    # Listed first, so that a folder which holds the spool does not grow while it is read.
    files = list(discover(paths))
    with progress() as bar:
        task = bar.add_task("Taking files in", total=len(files))

        def advance(count: int, receipt: Receipt) -> None:
            bar.advance(task, count)
            committed(receipt)

        return Intake(settings, database, terms).take_studies(files, advance)


def exit_code(receipt: Receipt, *, as_json: bool) -> Exit:
    if not receipt.study_ids:
        remark("No study was found in those paths.", event="no_study", as_json=as_json)
    if receipt.held or any(stray.outcome is Outcome.FAILED for stray in receipt.strays):
        return Exit.ATTENTION
    return Exit.OK if receipt.study_ids else Exit.NOTHING
