"""`thyrad grade`: files through the whole job, with no server."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.core.descriptors import System
from worker.cli.exits import Exit
from worker.cli.options import AsJson, Paths, SetAside, start

if TYPE_CHECKING:
    from worker.intake.receipt import Receipt
    from worker.jobs.local_pool import LocalPool
    from worker.results.reports import Report
    from worker.settings.settings import Settings
    from worker.store.database import Database


def grade(
    paths: Paths,
    as_json: AsJson = False,
    overlays: Annotated[
        Path | None, typer.Option(file_okay=False, metavar="DIR", help="Write each nodule's key image here.")
    ] = None,
    system: Annotated[
        System | None, typer.Option(help="The primary system.", show_default="THYRAD_SYSTEM, or the bundle's")
    ] = None,
    set_aside: SetAside = None,
) -> None:
    """Grade studies here and now; store and print the results."""
    settings = start()
    settings = settings.model_copy(update={"system": system or settings.system, "flush_seconds": 0})
    if overlays:
        _make_folder(overlays)
    from worker.jobs.local_pool import LocalPool

    # The first process loads the bundle while this one imports the rest and takes the files in.
    with LocalPool(settings) as crew:
        from worker.cli.files import exit_code, show_strays, take_files
        from worker.cli.output import print_reports
        from worker.intake.recorder import IntakeOptions
        from worker.store.schema import open_database
        from worker.store.states import Priority

        with open_database(settings) as database:
            # A study keeps its highest priority, and this crew waits behind no other study.
            terms = IntakeOptions(Priority.LOW, deliverable=False)
            receipt = take_files(
                paths,
                settings,
                database,
                terms,
                lambda so_far: crew.grow_to(so_far.queued // settings.batch_size),
            )
            if receipt.study_ids:
                _analyse(receipt, crew, settings, database, as_json)
            complete = print_reports(_reports(receipt, settings, database, overlays), as_json=as_json)
    show_strays(receipt.rejected, set_aside, as_json=as_json)
    raise typer.Exit(exit_code(receipt, as_json=as_json) or (Exit.OK if complete else Exit.ATTENTION))


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise typer.BadParameter(f"cannot create it: {error.strerror}", param_hint="--overlays") from None


def _analyse(
    receipt: "Receipt", crew: "LocalPool", settings: "Settings", database: "Database", as_json: bool
) -> None:
    from worker.cli.terminal import progress, remark
    from worker.common.plurals import counted
    from worker.jobs.embedded import work_until
    from worker.jobs.grade_request import GradeRequest

    with progress() as bar:
        bar.add_task("Loading the bundle", total=None)
        worker = crew.confine_to(receipt.study_ids)
    remark(str(worker.model), event="backend_chosen", as_json=as_json)
    errand = GradeRequest(database, receipt.study_ids)
    if routed := errand.ask_for(worker, settings.system):
        sentence = (
            f"The results of {counted(routed, 'study', 'studies')} go to the PACS, and keep their bundle and "
            "system. To try others, use a database of your own."
        )
        remark(sentence, event="routed_studies_kept", as_json=as_json)
    total = errand.images_left()
    with progress() as bar:
        task = bar.add_task("Analysing images", total=total)

        def finished() -> bool:
            bar.update(task, completed=total - errand.images_left())
            return errand.finished

        work_until(finished, crew, settings, database)


def _reports(
    receipt: "Receipt", settings: "Settings", database: "Database", overlays: Path | None
) -> Iterator["Report"]:
    from worker.results.reports import read_reports
    from worker.store.spool import open_spool

    for report in read_reports(database, receipt.study_ids):
        if overlays:
            from worker.results.overlays import write_overlays

            write_overlays(report, open_spool(settings), overlays)
        yield report
