"""Intake from the command line, which `grade` and `enqueue` share."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import typer

from pipeline.core.outcomes import Outcome
from pipeline.dicom.discover import discover
from worker.cli.exits import Exit
from worker.cli.terminal import console, progress, remark, table
from worker.intake.from_files import FileIntake
from worker.intake.receipt import Receipt
from worker.intake.recorder import IntakeOptions
from worker.intake.spooled_file import RejectedFile
from worker.settings import Settings
from worker.store.database import Database


def ingest_files(
    paths: Sequence[Path],
    settings: Settings,
    database: Database,
    options: IntakeOptions,
    committed: Callable[[Receipt], None] = lambda _: None,
    min_free_mb: int = 0,
) -> Receipt:
    """Spool and record the files as complete studies, with a progress bar."""
    # Listed first, so that a folder which holds the spool does not grow while it is read.
    files = list(discover(paths))
    with progress() as bar:
        task = bar.add_task("Taking files in", total=len(files))

        def advance(count: int, receipt: Receipt) -> None:
            bar.advance(task, count)
            committed(receipt)

        receipt = FileIntake(settings, database, options, min_free_mb).ingest(files, advance)
    numbers = {file.name: number for number, file in enumerate(files, start=1)}
    receipt.rejected = [replace(rejected, number=numbers[rejected.file]) for rejected in receipt.rejected]
    return receipt


def show_rejected_files(
    rejected_files: Sequence[RejectedFile], report: Path | None, *, as_json: bool
) -> None:
    """List the files that were set aside, and write them to `report` if it is given.

    Under `--json` standard output has only studies, and standard error is a log, so it names no path.
    """
    if report:
        _write_report(rejected_files, report)
    if as_json:
        for rejected in rejected_files:
            facts = {"outcome": rejected.outcome, "reason": rejected.reason, "detail": rejected.detail}
            sys.stderr.write(
                json.dumps({"event": "file_set_aside", "number": rejected.number, **facts}) + "\n"
            )
    elif rejected_files:
        listing = table("File set aside", "Outcome", "Reason")
        for rejected in rejected_files:
            listing.add_row(rejected.file, rejected.outcome, f"{rejected.reason}: {rejected.detail}")
        console().print(listing, "")


def _write_report(rejected_files: Sequence[RejectedFile], report: Path) -> None:
    try:
        with open(report, "w", encoding="utf-8", opener=partial(os.open, mode=0o600)) as lines:
            lines.writelines(json.dumps(asdict(rejected)) + "\n" for rejected in rejected_files)
    except OSError as error:
        raise typer.BadParameter(f"cannot write it: {error.strerror}", param_hint="--set-aside") from None


def exit_code(receipt: Receipt, *, as_json: bool) -> Exit:
    """Return the exit code for an intake, and say so if it found no study."""
    if not receipt.study_ids:
        remark("No study was found in those paths.", event="no_study", as_json=as_json)
    if receipt.held or any(rejected.outcome is Outcome.FAILED for rejected in receipt.rejected):
        return Exit.ATTENTION
    return Exit.OK if receipt.study_ids else Exit.NOTHING
