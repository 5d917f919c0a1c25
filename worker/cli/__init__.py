"""The `thyrad` command. `app.py` lists the subcommands."""

import gc
import io
import os
import sys

from pipeline.core.errors import ThyradError
from worker.cli.exits import Exit


def main() -> None:
    # Work is spread over processes. A thread pool in each of them would fight for the same cores.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A name may be in a script that the locale lacks.

    from worker.cli.app import app  # noqa: PLC0415 - child processes need no Typer

    try:
        app(prog_name="thyrad")
    except ThyradError as error:
        sys.stderr.write(f"Error: {' '.join(str(error).split())}\n")
        sys.exit(Exit.ERROR)
    finally:
        gc.freeze()  # Spares the interpreter's last collection.
