"""`thyrad retry`: gives what has failed a fresh set of attempts."""

from enum import StrEnum
from typing import Annotated

import typer

from worker.cli.exits import Exit
from worker.cli.options import operator, start
from worker.cli.terminal import remark
from worker.common.plurals import counted
from worker.jobs.manual_retry import retry_failures
from worker.store.prior_requests import retry_requests
from worker.store.schema import open_database


class Kind(StrEnum):
    IMAGES = "images"
    DELIVERIES = "deliveries"
    PRIORS = "priors"


def retry(
    study_uids: Annotated[
        list[str] | None, typer.Argument(metavar="[STUDY_UID]...", help="Leave out for every study.")
    ] = None,
    only: Annotated[Kind | None, typer.Option(help="One kind of failure.", show_default="all")] = None,
) -> None:
    """Try failed images, deliveries and requests for priors again."""
    settings = start()
    with open_database(settings) as database:
        failures = retry_failures(
            database,
            study_uids or (),
            operator(),
            analyses=only in (None, Kind.IMAGES),
            reports=only in (None, Kind.DELIVERIES),
        )
        with database.writing() as connection:
            requests = retry_requests(connection, study_uids or ()) if only in (None, Kind.PRIORS) else 0
    retried = *failures, requests
    if not any(retried):
        sentence = "No such study has a failure to retry." if study_uids else "There is no failure to retry."
        remark(sentence, event="no_failure", as_json=False)
        raise typer.Exit(Exit.NOTHING if study_uids else Exit.OK)
    nouns = ("image", "images"), ("result", "results"), ("delivery", "deliveries"), ("prior request",)
    counts = [counted(count, *noun) for count, noun in zip(retried, nouns, strict=True) if count]
    typer.echo(f"Queued again: {', '.join(counts)}. `thyrad status` shows how they fare.")
