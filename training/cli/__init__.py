"""The `thyrad-train` command."""

import typer

from pipeline.core.errors import ThyradError
from training.cli.check import check
from training.cli.compare import compare
from training.cli.engines import engines
from training.cli.evaluate import evaluate
from training.cli.train import train
from training.cli.tune import tune
from training.cli.validate import plan, validate

app = typer.Typer(
    help="Train, evaluate and compile thyrad's models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (check, train, evaluate, compare, tune, plan, validate, engines):
    app.command()(command)


def main() -> None:
    try:
        app()
    except ThyradError as error:
        typer.echo(f"Error: {error}", err=True)
        raise SystemExit(1) from error
    except ModuleNotFoundError as error:
        typer.echo(f"Error: training needs {error.name}. Install thyrad with its `train` extra.", err=True)
        raise SystemExit(1) from error
