"""`thyrad purge`: erases one patient."""

import sys
from typing import Annotated

import typer

from worker.cli.exits import Exit
from worker.cli.options import operator, start
from worker.common.plurals import counted
from worker.retention import erasure
from worker.retention.erasure import PatientData
from worker.retention.purge import purge as purge_person
from worker.store.schema import open_database
from worker.store.spool import open_spool


def purge(
    patient_id: Annotated[str, typer.Argument(help="Exactly as in the images.")],
    issuer: Annotated[str, typer.Option(help="The id's issuer.", show_default="none")] = "",
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    search: Annotated[
        bool, typer.Option(help="List the whole spool, for files that a crash left without a row.")
    ] = True,
) -> None:
    """Erase one patient's studies, reviews and images. There is no undoing it.

    If it is interrupted, run it again.
    """
    if not patient_id.strip():
        raise typer.BadParameter("an empty id names no one patient", param_hint="PATIENT_ID")
    settings = start()
    person, spool = erasure.Person(issuer.strip(), patient_id.strip()), open_spool(settings)
    with open_database(settings) as database:
        with database.reading() as connection:
            person = person.with_merged_ids(connection)
            holdings = erasure.find_patient_data(connection, person)
            others = erasure.other_issuers(connection, person)
        _describe(holdings, others)
        if person.other_ids:
            ids = ", ".join(map(repr, dict.fromkeys(known.patient_id for known in person.ids)))
            typer.echo(f"Merges have made one patient of the ids {ids}. All are erased.")
        if not yes:
            _confirm(patient_id.strip())
        purge_person(database, spool, person, operator(), search=search)
    typer.echo("Erased." if holdings.study_ids else "Anything that an earlier purge had left is erased.")
    _name_the_rest(holdings, on_s3=bool(settings.spool_url), on_sqlite=bool(database.file))
    raise typer.Exit(Exit.OK if holdings.study_ids else Exit.NOTHING)


def _describe(holdings: PatientData, other_issuers: list[str]) -> None:
    """Print what will be erased. Text from the images goes through `repr`, which escapes control codes."""
    if holdings.study_ids:
        studies = counted(len(holdings.own_studies), "study", "studies")
        names = ", ".join(map(repr, holdings.names))
        typer.echo(
            f"{names}: {studies} and {counted(holdings.images, 'image')}, with all results and reviews."
        )
    else:
        typer.echo("The database has no patient with that issuer and id.")
    if holdings.other_studies:
        studies = counted(len(holdings.other_studies), "study", "studies")
        typer.echo(f"Some of the images are held or set aside in {studies} of others, whose own images stay.")
    for issuer in other_issuers:
        typer.echo(f"The same id under --issuer {issuer!r} is another patient, and stays.")


def _confirm(patient_id: str) -> None:
    if not sys.stdin.isatty():
        typer.echo("Nothing was erased. Confirm on a terminal, or with --yes.", err=True)
        raise typer.Exit(Exit.ERROR)
    if typer.prompt("Type the patient id again to erase for good").strip() != patient_id:
        typer.echo("That is another id. Nothing was erased.", err=True)
        raise typer.Exit(Exit.ERROR)


def _name_the_rest(holdings: PatientData, *, on_s3: bool, on_sqlite: bool) -> None:
    places = [
        "the PACS and the router, which may also send the images again",
        *(f"{counted(count, 'object')} that thyrad sent to {to}" for to, count in holdings.sent_to.items()),
        "backups, snapshots and replicas, and the freed blocks of disks",
        "exports, saved results and key images, and bundles that were trained on them",
    ]
    if on_s3:
        places.append("the bucket's earlier versions, if it keeps any")
        places.append("a download that a crash left on another machine, until a worker there removes it")
    if not on_sqlite:
        places.append("PostgreSQL's write-ahead log, and the free space in its files until a VACUUM FULL")
    typer.echo("thyrad cannot reach:\n" + "\n".join(f"  - {place}" for place in places))
