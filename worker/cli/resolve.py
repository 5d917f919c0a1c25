"""`thyrad resolve`: settles a held study."""

from typing import Annotated

import typer

from worker.cli.options import operator, start
from worker.store.states import Keep


def resolve(
    study_uid: Annotated[str, typer.Argument(help="A held study.")],
    keep: Annotated[
        Keep,
        typer.Option(
            help="first: set the held images aside. "
            "last: believe the newest arrival, and set aside the images and any patient that it contradicts."
        ),
    ],
) -> None:
    """Settle a study that is held for a conflict."""
    settings = start()
    from worker.cli.terminal import counted
    from worker.intake.resolution import resolve_study
    from worker.store.schema import open_database

    with open_database(settings) as database, database.writing() as connection:
        ruling = resolve_study(connection, study_uid, keep, operator())
    typer.echo(
        f"Kept {counted(ruling.kept, 'image')} and set {ruling.discarded:,} aside. "
        "`thyrad serve`, `worker` or `grade` now brings the result up to date."
    )
    if ruling.discredited:
        typer.echo(
            f"The PACS already has {counted(ruling.discredited, 'report')} made from images that are now set "
            "aside, perhaps under another patient. thyrad cannot recall what it has sent: "
            "check the study's earlier thyrad series there."
        )
