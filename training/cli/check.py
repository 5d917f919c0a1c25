"""`thyrad-train check`: what training would read."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from training.common.terminal import plain
from training.data.sample import Sample
from training.data.sets import survey

SHOWN = 10


def check(
    paths: Annotated[
        list[Path], typer.Argument(help="Manifests, public sets' folders, or folders of those.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print everything, as one JSON object.")] = False,
) -> None:
    """Report bad rows, class counts, duplicates and near-duplicates. Exits with 1 on a problem."""
    with Console(stderr=True).status("Reading and comparing the images"):
        found = survey(paths)
    counts = _counts(found.samples)
    duplicates, near = (
        [[sample.id for sample in copies.samples] for copies in found.copies if copies.exact is exact]
        for exact in (True, False)
    )
    if as_json:
        copies = {"duplicates": duplicates, "near_duplicates": near}
        typer.echo(json.dumps({"counts": counts, **copies, "notes": found.notes, "problems": found.problems}))
    else:
        console = Console(highlight=False, soft_wrap=True)
        console.print(_table(counts))
        _section(console, "Duplicates, kept in one fold", _first(duplicates))
        _section(console, "Near-duplicates, kept in one fold", _first(near))
        _section(console, "Notes", found.notes)
        _section(console, "Problems", found.problems)
        if found.problems:
            console.print(f"\nProblems to fix before training: {len(found.problems)}.", style="red")
        else:
            console.print("\nReady to train.", style="green")
    if found.problems:
        raise typer.Exit(1)


def _counts(samples: Sequence[Sample]) -> dict[str, dict[str, dict[str, int]]]:
    """Count images and groups, by set and class."""
    groups: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for sample in samples:
        for name in ("all", *_classes(sample)):
            groups[sample.source][name][sample.group] += 1
    return {
        source: {
            name: {"images": members.total(), "groups": len(members)}
            for name, members in sorted(classes.items(), key=lambda entry: (":" in entry[0], entry[0]))
        }
        for source, classes in groups.items()
    }


def _classes(sample: Sample) -> Iterator[str]:
    labels = sample.labels
    if not sample.has_nodule:
        yield "no nodule"
    else:
        yield "nodule, " + ("outlined" if sample.nodules else "boxed" if sample.boxes else "not outlined")
    if sample.gland:
        yield "gland, outlined"
    if labels.malignant is not None:
        yield f"pathology: {'malignant' if labels.malignant else 'benign'}"
    if labels.foci is not None:
        yield from (f"foci: {focus}" for focus in labels.foci or ["none"])
    for name in ("grade", "composition", "echogenicity", "margin"):
        if value := getattr(labels, name):
            yield f"{name}: {value}"
    if source := sample.sources.grade or sample.sources.nodule:
        yield f"source: {source}"
    if sample.scanner:
        yield f"scanner: {sample.scanner}"


def _table(counts: dict[str, dict[str, dict[str, int]]]) -> Table:
    table = Table("Set", "Class")
    table.add_column("Images", justify="right")
    table.add_column("Groups", justify="right")
    for source, classes in counts.items():
        for index, (name, count) in enumerate(classes.items()):
            table.add_row(
                plain("" if index else source), plain(name), str(count["images"]), str(count["groups"])
            )
        table.add_section()
    return table


def _first(copies: list[list[str]]) -> list[str]:
    rest = [f"and {len(copies) - SHOWN} more, which --json lists"] if len(copies) > SHOWN else []
    return [", ".join(names) for names in copies[:SHOWN]] + rest


def _section(console: Console, title: str, lines: Sequence[str]) -> None:
    if lines:
        console.print(f"\n{title}", style="bold")
    for line in lines:
        console.print(plain(f"  {line}"))
