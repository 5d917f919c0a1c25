"""`thyrad withdraw`: gives up deliveries that the PACS or the RIS will never take."""

from typing import Annotated

import typer

from worker.cli.exits import Exit
from worker.cli.options import operator, start
from worker.cli.terminal import remark
from worker.common.plurals import counted
from worker.jobs.manual_retry import withdraw_failed_deliveries
from worker.settings.delivery import Channel
from worker.store.schema import open_database


def withdraw(
    study_uids: Annotated[list[str], typer.Argument(metavar="STUDY_UID...")],
    to: Annotated[Channel | None, typer.Option(help="One destination.", show_default="both")] = None,
) -> None:
    """Give up these studies' failed deliveries, so that they no longer raise an alert or block retention."""
    settings = start()
    with open_database(settings) as database, database.writing() as connection:
        count = withdraw_failed_deliveries(connection, study_uids, operator(), to)
    if not count:
        remark("No such study has a failed delivery.", event="no_failure", as_json=False)
        raise typer.Exit(Exit.NOTHING)
    typer.echo(f"Withdrew {counted(count, 'delivery', 'deliveries')}. They will not be sent.")
