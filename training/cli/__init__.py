"""The `thyrad-train` command. Each subcommand is imported only when it is called."""

from collections.abc import Mapping
from typing import ClassVar

import typer

from pipeline.core.errors import ThyradError
from pipeline.core.lazy_commands import LazyGroup


class _Commands(LazyGroup):
    locations: ClassVar[Mapping[str, str]] = {
        "check": "training.cli.check:check",
        "train": "training.cli.train:train",
        "evaluate": "training.cli.evaluate:evaluate",
        "compare": "training.cli.compare:compare",
        "tune": "training.cli.tune:tune",
        "plan": "training.cli.validate:plan",
        "validate": "training.cli.validate:validate",
        "quantise": "training.cli.quantise:quantise",
        "engines": "training.cli.engines:engines",
    }


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def thyrad_train() -> None:
    """Train, evaluate and compile thyrad's models."""


def main() -> None:
    try:
        app()
    except ThyradError as error:
        typer.echo(f"Error: {error}", err=True)
        raise SystemExit(1) from error
    except ModuleNotFoundError as error:
        typer.echo(f"Error: training needs {error.name}. Install thyrad with its `train` extra.", err=True)
        raise SystemExit(1) from error
