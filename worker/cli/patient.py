"""Update and merge patients, as ADT messages do."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

import typer

from pipeline.dicom.identity import MAX_IDENTIFIER_LENGTH, MAX_TEXT_LENGTH, printable
from worker.cli.exits import Exit
from worker.cli.options import operator, start
from worker.common.errors import MergeError
from worker.common.plurals import counted
from worker.intake.patient_merging import merge_patients, merges_of, spellings_of
from worker.intake.patient_unmerging import unmerge_patient
from worker.intake.patient_updates import update_patient
from worker.store.merges import survivor_of
from worker.store.patients import PatientId
from worker.store.schema import open_database

patient = typer.Typer(help=__doc__, no_args_is_help=True, rich_markup_mode=None)


class Sex(StrEnum):
    FEMALE = "F"
    MALE = "M"


OldId = Annotated[str, typer.Argument(help="The id that is merged away.")]
Issuer = Annotated[str, typer.Option(help="The id's issuer.", show_default="none")]


@patient.command()
def update(
    patient_id: str,
    issuer: Issuer = "",
    name: Annotated[str | None, typer.Option(help="As Family^Given.")] = None,
    birth_date: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The day.")] = None,
    sex: Sex | None = None,
) -> None:
    """Correct a patient's details in all their studies."""
    given: dict[str, Any] = {
        "patient_name": name and printable(name)[:MAX_TEXT_LENGTH],
        "birth_date": birth_date and birth_date.date(),
        "sex": sex,
    }
    if not (demographics := {column: value for column, value in given.items() if value}):
        raise typer.BadParameter("give --name, --birth-date or --sex")
    settings = start()
    with open_database(settings) as database, database.writing() as connection:
        ids = [
            survivor_of(connection, one) for one in spellings_of(_id(patient_id, issuer), settings.hl7_issuer)
        ]
        changed = update_patient(connection, ids, demographics, operator())
    if not changed:
        typer.echo("Nothing changed: no study has that issuer and id, or all have these details.")
        raise typer.Exit(Exit.NOTHING)
    typer.echo(f"Updated {counted(changed, 'study', 'studies')}.")


@patient.command()
def merge(
    old_id: OldId,
    new_id: Annotated[str, typer.Argument(help="The surviving id, which may be new.")],
    issuer: Issuer = "",
    new_issuer: Annotated[str | None, typer.Option(help="If it differs.")] = None,
) -> None:
    """Merge two patients, or change an id. Late images under the old id follow."""
    old, new = _id(old_id, issuer), _id(new_id, issuer if new_issuer is None else new_issuer)
    if old == new:
        raise typer.BadParameter("the two ids are the same")
    settings = start()
    with open_database(settings) as database, database.writing() as connection:
        moved = merge_patients(connection, merges_of(old, new, settings.hl7_issuer), {}, operator())
    doubt = "" if moved else " If that is unexpected, check --issuer."
    typer.echo(
        f"Merged, and moved {counted(moved, 'study', 'studies')}.{doubt} `thyrad patient unmerge` undoes it."
    )


@patient.command()
def unmerge(old_id: OldId, issuer: Issuer = "") -> None:
    """Undo a wrong merge. Studies that were signed or sent meanwhile need a new signature."""
    settings = start()
    with open_database(settings) as database, database.writing() as connection:
        undone = unmerge_patient(connection, _id(old_id, issuer), operator())
    typer.echo(
        f"Returned {counted(undone.returned, 'study', 'studies')} to that id. To be signed again: "
        f"{undone.reopened:,}. Reports recalled from the PACS or the RIS: {undone.recalled:,}."
    )


def _id(patient_id: str, issuer: str) -> PatientId:
    given = PatientId(printable(patient_id), printable(issuer))
    if max(map(len, given)) > MAX_IDENTIFIER_LENGTH:
        raise MergeError(f"An id or an issuer has at most {MAX_IDENTIFIER_LENGTH} characters.")
    return given
