"""`thyrad resolve`: settles a held study."""

from typing import Annotated

import typer

from worker.cli.options import operator, start
from worker.intake.resolution import resolve_study
from worker.store.schema import open_database
from worker.store.states import Keep


def resolve(
    study_uid: Annotated[str, typer.Argument(help="A study that is held, or has an alert.")],
    keep: Annotated[
        Keep,
        typer.Option(
            help="first: set the held images aside or, with none held, clear the alert. "
            "last: believe the newest arrival; another person's images become a study of their own. "
            "both: the two sides are one person, whose newest details are right."
        ),
    ],
) -> None:
    """Settle a study that is held for a conflict."""
    settings = start()
    with open_database(settings) as database, database.writing() as connection:
        ruling = resolve_study(connection, study_uid, keep, operator())
    typer.echo(ruling.message)
    if ruling.kept or ruling.discarded:
        typer.echo("`thyrad serve`, `worker` or `grade` now brings the result up to date.")
