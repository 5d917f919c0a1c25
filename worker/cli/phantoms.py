"""`thyrad phantoms`: synthetic studies to try thyrad on."""

import json
from pathlib import Path
from typing import Annotated

import typer

from pipeline.phantoms.protocol import measured_study
from pipeline.phantoms.truth import truth_of

_NODULES_IN_TURN = (1, 2, 1, 0)


def phantoms(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="Gets studies/ and truth/.")],
    studies: Annotated[int, typer.Option(min=1, help="How many to write.")] = 4,
    seed: Annotated[int, typer.Option(min=0, max=10**9, help="The first study's; the rest count on.")] = 1,
    nodules: Annotated[
        int | None, typer.Option(min=0, max=6, help="In each study.", show_default="1, 2, 1 and 0 in turn")
    ] = None,
    healthy: Annotated[int, typer.Option(min=1, max=200, help="Unmeasured stills with no nodule.")] = 2,
    cine_frames: Annotated[int, typer.Option(min=0, max=300, help="Adds a sweep of this length.")] = 0,
) -> None:
    """Write synthetic DICOM studies with captions and measurements, and the truth about them."""
    for index in range(studies):
        count = _NODULES_IN_TURN[index % len(_NODULES_IN_TURN)] if nodules is None else nodules
        study = measured_study(seed + index, nodules=count, healthy=healthy, cine_frames=cine_frames)
        name = f"phantom-{seed + index}"
        images, truth = folder / "studies" / name, folder / "truth" / f"{name}.json"
        try:
            _refuse_leftovers(images, len(study.images))
            study.write(images)
            truth.parent.mkdir(exist_ok=True)
            truth.write_text(json.dumps(truth_of(study)) + "\n")
        except OSError as error:
            raise typer.BadParameter(f"cannot write there: {error.strerror}", param_hint="FOLDER") from error
    typer.echo(f"Wrote {studies} synthetic {'study' if studies == 1 else 'studies'} to {folder / 'studies'}")


def _refuse_leftovers(images: Path, count: int) -> None:
    """Files of a longer study from an earlier run would be graded too, and the truth would not cover them."""
    if sum(1 for _ in images.glob("*.dcm")) > count:
        message = f"{images} holds another study; remove it, or choose another folder"
        raise typer.BadParameter(message, param_hint="FOLDER")
