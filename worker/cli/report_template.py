"""`thyrad report-template`."""

from pathlib import Path
from typing import Annotated

import typer

from worker.review.report.samples import check_template
from worker.review.report.template import BUILT_IN


def report_template(
    file: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, metavar="[FILE]", help="A template to try.")
    ] = None,
) -> None:
    """Print the built-in report template. With FILE, check that template and print its sample reports."""
    if file is None:
        typer.echo(BUILT_IN.read_text(encoding="utf-8"), nl=False)
        return
    samples = check_template(file)
    for name, wording in samples.items():
        typer.echo(f"===== Sample: {name} =====\n{wording.text}\n")
    typer.echo("===== The first sample's fields =====")
    for name, value in next(iter(samples.values())).fields.items():
        typer.echo(f"{name} = {value!r}")
