"""The work of `thyrad grade`, apart from `grade.py` so that it is imported while the bundle loads."""

from collections.abc import Iterator
from pathlib import Path

from worker.cli.exits import Exit
from worker.cli.files import exit_code, ingest_files, show_rejected_files
from worker.cli.output import print_reports
from worker.cli.terminal import progress, remark
from worker.common.plurals import counted
from worker.intake.receipt import Receipt
from worker.intake.recorder import IntakeOptions
from worker.jobs.embedded import work_until
from worker.jobs.grade_request import GradeRequest
from worker.jobs.local_pool import LocalPool
from worker.results.reports import Report, read_reports
from worker.settings import Settings
from worker.store.database import Database
from worker.store.schema import open_database
from worker.store.spool import open_spool
from worker.store.states import Priority


def grade_files(
    paths: list[Path],
    settings: Settings,
    pool: LocalPool,
    *,
    overlays: Path | None,
    set_aside: Path | None,
    as_json: bool,
) -> Exit:
    """Ingest and analyse the files, print the results, and return the exit code."""
    with open_database(settings) as database:
        # A study keeps its highest priority, and this pool waits behind no other study.
        options = IntakeOptions(Priority.LOW, deliverable=False)
        receipt = ingest_files(
            paths,
            settings,
            database,
            options,
            lambda so_far: pool.grow_to(so_far.queued // settings.batch_size),
        )
        if receipt.study_ids:
            _analyse(receipt, pool, settings, database, as_json)
        complete = print_reports(_reports(receipt, settings, database, overlays), as_json=as_json)
    show_rejected_files(receipt.rejected, set_aside, as_json=as_json)
    return exit_code(receipt, as_json=as_json) or (Exit.OK if complete else Exit.ATTENTION)


def _analyse(
    receipt: Receipt, pool: LocalPool, settings: Settings, database: Database, as_json: bool
) -> None:
    with progress() as bar:
        bar.add_task("Loading the bundle", total=None)
        worker = pool.confine_to(receipt.study_ids)
    remark(str(worker.model), event="backend_chosen", as_json=as_json)
    request = GradeRequest(database, receipt.study_ids)
    if routed := request.submit(worker, settings.system):
        sentence = (
            f"The results of {counted(routed, 'study', 'studies')} go to the PACS, and keep their bundle and "
            "system. To try others, use a database of your own."
        )
        remark(sentence, event="routed_studies_kept", as_json=as_json)
    total = request.images_left()
    with progress() as bar:
        task = bar.add_task("Analysing images", total=total)

        def finished() -> bool:
            bar.update(task, completed=total - request.images_left())
            return request.finished

        work_until(finished, pool, settings, database)


def _reports(
    receipt: Receipt, settings: Settings, database: Database, overlays: Path | None
) -> Iterator[Report]:
    for report in read_reports(database, receipt.study_ids):
        if overlays:
            from worker.results.overlays import write_overlays  # noqa: PLC0415 - OpenCV is slow to import

            write_overlays(report, open_spool(settings), overlays)
        yield report
