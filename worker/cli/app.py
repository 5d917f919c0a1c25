"""The list of commands. Each is imported only when it is called."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

import typer

from pipeline.core.lazy_commands import LazyGroup


class _Commands(LazyGroup):
    locations: ClassVar[Mapping[str, str]] = {
        "grade": "worker.cli.grade:grade",
        "enqueue": "worker.cli.enqueue:enqueue",
        "worker": "worker.cli.work:work",
        "serve": "worker.cli.serve:serve",
        "results": "worker.cli.results:results",
        "follow-up": "worker.cli.follow_up:follow_up",
        "status": "worker.cli.status:status",
        "resolve": "worker.cli.resolve:resolve",
        "patient": "worker.cli.patient:patient",
        "retry": "worker.cli.retry:retry",
        "withdraw": "worker.cli.withdraw:withdraw",
        "link": "worker.cli.link:link",
        "doctor": "worker.cli.doctor:doctor",
        "report-template": "worker.cli.report_template:report_template",
        "reprocess": "worker.cli.reprocess:reprocess",
        "tidy": "worker.cli.tidy:tidy",
        "purge": "worker.cli.purge:purge",
        "export": "worker.cli.export:export",
        "pathology": "worker.cli.pathology:pathology",
        "bench": "worker.cli.bench:bench",
        "score": "worker.cli.score:score",
        "phantoms": "worker.cli.phantoms:phantoms",
        "db": "worker.cli.db:db",
    }


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # These would print local variables, which may hold patient data.
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # noqa: PLC0415 - slow to import

        typer.echo(f"thyrad {version('thyrad')}")
        raise typer.Exit


@app.callback()
def thyrad(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Finds thyroid nodules in ultrasound studies and gives each a TI-RADS grade.

    Results are preliminary until a clinician signs them; thyrad is not a certified medical device.
    Settings are THYRAD_* environment variables.

    Exit codes: 0 done, 1 error, 2 wrong usage, 3 a file failed or a study is held, 4 no study found.
    """
