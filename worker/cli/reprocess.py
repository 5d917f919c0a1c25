"""`thyrad reprocess`: gives the studies of a date range a new revision from another bundle."""

from datetime import date, datetime
from typing import Annotated

import typer

from worker.cli.exits import Exit
from worker.cli.options import operator, start
from worker.cli.terminal import progress
from worker.common.plurals import counted
from worker.jobs import reprocessing
from worker.store.schema import open_database

_DAY = ["%Y-%m-%d"]
_LEFT_ALONE = {
    "current": "on that bundle already",
    "unfinished": "pending or held",
    "reviewed": "begun or signed by a reader; --reviewed takes them too",
    "thinned": "short of images that retention has removed; send them again first",
}


def reprocess(
    since: Annotated[
        datetime, typer.Option(formats=_DAY, metavar="YYYY-MM-DD", help="The first study date.")
    ],
    until: Annotated[
        datetime | None, typer.Option(formats=_DAY, metavar="YYYY-MM-DD", help="The last study date.")
    ] = None,
    bundle: Annotated[
        str | None, typer.Option(metavar="ID", help="As in `thyrad status`.", show_default="the workers'")
    ] = None,
    reviewed: Annotated[
        bool, typer.Option("--reviewed", help="Also studies that a reader has begun. Signed ones reopen.")
    ] = False,
    send: Annotated[
        bool, typer.Option("--send", help="Let the new results go to the PACS unsigned, if new studies' do.")
    ] = False,
    at_once: Annotated[int, typer.Option(min=1, max=10_000, help="The most studies in the queue.")] = 200,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
) -> None:
    """Analyse earlier studies again with the workers' bundle.

    Earlier revisions and reviews stay. The command ends once the last study is queued; if it is interrupted,
    run it again.
    """
    if until and until < since:
        raise typer.BadParameter("it is before --since", param_hint="--until")
    settings = start()
    with open_database(settings) as database:
        with database.reading() as connection:
            bundle_id = reprocessing.choose_bundle(connection, bundle, settings.lease_seconds)
            days = since.date(), until.date() if until else date.max
            request = reprocessing.ReprocessRequest(*days, bundle_id, operator(), reviewed, send)
            counts = reprocessing.count_by_eligibility(connection, request)
        if not any(counts.values()):
            typer.echo("There is no study in that range.", err=True)
            raise typer.Exit(Exit.NOTHING)
        wanted = counts.pop(reprocessing.Eligibility.WANTED)
        for eligibility in filter(counts.get, counts):
            typer.echo(
                f"Left alone: {counted(counts[eligibility], 'study', 'studies')} {_LEFT_ALONE[eligibility]}."
            )
        if not dry_run:
            with progress() as bar:
                task = bar.add_task("Queued", total=wanted)
                reprocessing.reprocess(database, request, at_once, lambda count: bar.advance(task, count))
                wanted = int(bar.tasks[0].completed)
    verb = "Would queue" if dry_run else "Queued"
    typer.echo(f"{verb} {counted(wanted, 'study', 'studies')} for bundle {bundle_id}, at low priority.")
