"""`thyrad grade`: files through the whole job, with no server."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.core.descriptors import System
from worker.cli.options import AsJson, Paths, SetAside, start
from worker.jobs.local_pool import LocalPool


def grade(
    paths: Paths,
    as_json: AsJson = False,
    overlays: Annotated[
        Path | None, typer.Option(file_okay=False, metavar="DIR", help="Write each nodule's key image here.")
    ] = None,
    system: Annotated[
        System | None, typer.Option(help="The primary system.", show_default="THYRAD_SYSTEM, or acr")
    ] = None,
    set_aside: SetAside = None,
) -> None:
    """Grade studies here and now; store and print the results."""
    settings = start()
    settings = settings.model_copy(update={"system": system or settings.system, "flush_seconds": 0})
    if overlays:
        _make_folder(overlays)
    with LocalPool(settings) as pool:
        from worker.cli.grade_job import grade_files  # noqa: PLC0415 - slow, so done while the bundle loads

        code = grade_files(paths, settings, pool, overlays=overlays, set_aside=set_aside, as_json=as_json)
    raise typer.Exit(code)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise typer.BadParameter(f"cannot create it: {error.strerror}", param_hint="--overlays") from None
