"""`thyrad export`: reviewed studies as training data."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from pipeline.core.descriptors import System
from worker.cli.exits import Exit
from worker.cli.options import operator, start
from worker.cli.terminal import progress
from worker.common.plurals import counted
from worker.feedback.export import ExportSummary, export_reviews
from worker.store.schema import open_database
from worker.store.spool import open_spool


def export(
    folder: Annotated[Path, typer.Argument(help="A new folder, or an earlier export to bring up to date.")],
    system: Annotated[
        System | None, typer.Option(help="The scale of the grades.", show_default="the one that readers see")
    ] = None,
    synthetic: Annotated[bool, typer.Option("--synthetic", help="Export phantoms too.")] = False,
) -> None:
    """Write signed and blind-read studies as a de-identified manifest for thyrad-train."""
    settings = start()
    spool = open_spool(settings)
    with open_database(settings) as database, progress() as bar:
        spool.require()
        task = bar.add_task("Exporting", total=None)
        exported = export_reviews(
            database,
            spool,
            folder,
            system=system or settings.system,
            actor=operator(),
            synthetic=synthetic,
            advanced=lambda done, total: bar.update(task, completed=done, total=total),
        )
    typer.echo("\n".join(_sentences(exported, folder)))
    if not exported.rows:
        raise typer.Exit(Exit.NOTHING)


def _sentences(exported: ExportSummary, folder: Path) -> Iterator[str]:
    rows = exported.rows
    patients = counted(len({row["patient"] for row in rows}), "patient")
    yield (
        f"{folder} holds {counted(len(rows), 'image')} of {counted(exported.studies, 'study', 'studies')} "
        f"({exported.changed:,} new or changed) and {patients}."
    )
    for title, values in {
        f"Grades ({exported.system})": [row["grade source"] for row in rows if "grade" in row],
        "No nodule": [row["nodule source"] for row in rows if row["nodule"] == "no"],
        "Pathology": [row["pathology"] for row in rows if "pathology" in row],
    }.items():
        if counts := [f"{count:,} {name}" for name, count in sorted(Counter(values).items())]:
            yield f"{title}: {', '.join(counts)}."
    for reason, count in exported.left_out.items():
        yield f"Left out: {counted(count, 'frame')} {reason}."
    if exported.synthetic:
        yield f"Left out: {counted(exported.synthetic, 'phantom study', 'phantom studies')}; see --synthetic."
    if exported.removed:
        yield f"Removed: {counted(exported.removed, 'image')} whose study was purged, reopened or relabelled."
