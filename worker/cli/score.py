"""`thyrad score`: the rule tables alone."""

import json
from dataclasses import dataclass
from typing import Annotated

import typer

from pipeline.core.descriptors import Composition, Echogenicity, Focus, Margin, Shape, System
from pipeline.tirads.advice import EXTENSION_NOTE, Advice, advise
from pipeline.tirads.description import Description, DescriptionError
from pipeline.tirads.table import Score, Table, load_table


def score(
    composition: Annotated[Composition, typer.Option(help="Cystic and solid include nearly so.")],
    echogenicity: Annotated[Echogenicity, typer.Option(help="Of the solid part, if there is one.")],
    shape: Annotated[Shape, typer.Option(help="In the transverse plane.")],
    margin: Annotated[Margin, typer.Option(help="The most suspicious that applies.")],
    foci: Annotated[list[Focus] | None, typer.Option(help="Repeat for each kind present.")] = None,
    size_mm: Annotated[float | None, typer.Option(help="The largest diameter.")] = None,
    system: Annotated[System, typer.Option(help="The TI-RADS system.")] = System.ACR,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON.")] = False,
) -> None:
    """Grade a nodule that you describe, by the rule tables alone."""
    table = load_table(system)
    extension = margin is Margin.EXTRATHYROIDAL
    try:
        description = Description(composition, echogenicity, shape, margin, frozenset(foci or ()))
        scored = table.score(description)
        advice, reason = advise(table, scored.category, size_mm, extension=extension)
    except DescriptionError as error:
        raise typer.BadParameter(str(error)) from error
    report = _Report(
        table, description, scored, size_mm, advice, reason, [EXTENSION_NOTE] if extension else []
    )
    typer.echo(report.as_json() if as_json else report.as_text())


@dataclass(frozen=True)
class _Report:
    table: Table
    description: Description
    score: Score
    size_mm: float | None
    advice: Advice
    reason: str
    notes: list[str]

    @property
    def rescan(self) -> str | None:
        return self.score.category.rescan if self.advice is Advice.FOLLOW_UP else None

    def as_json(self) -> str:
        return json.dumps(
            {
                "system": self.table.system,
                "edition": self.table.edition,
                "points": self.score.points,
                "points_by_group": self.score.points_by_group,
                "category": self.score.category.name,
                "size_mm": self.size_mm,
                "advice": self.advice,
                "advice_reason": self.reason,
                "rescan": self.rescan,
                "notes": self.notes,
            }
        )

    def as_text(self) -> str:
        category = self.score.category
        title = f"{self.table.name} ({self.table.edition}): {category.name}, {category.meaning}"
        advice = f"Advice: {self.advice.label}" + (f" {self.rescan}" if self.rescan else "")
        reasons = [self.reason, *self.notes]
        return "\n".join(
            [typer.style(title, bold=True), "", *self._rows(), "", typer.style(advice, bold=True), *reasons]
        )

    def _rows(self) -> list[str]:
        nodule = self.description
        values = {
            "composition": nodule.composition,
            "echogenicity": nodule.echogenicity,
            "shape": nodule.shape,
            "margin": nodule.margin,
            "foci": ", ".join(sorted(nodule.foci)) or "none",
            "size": f"{self.size_mm:g} mm" if self.size_mm else "not given",
        }
        points = dict(self.score.points_by_group)
        if self.score.points is not None:
            values["points"], points["points"] = "", self.score.points
        width = max(map(len, values.values()))
        return [
            f"  {name:<14}{value.replace('_', ' '):<{width}}{points.get(name, ''):>4}".rstrip()
            for name, value in values.items()
        ]
