"""The three files that every evaluation leaves in its folder."""

from collections.abc import Sequence
from pathlib import Path

from training.evaluation.evaluation import Evaluation
from training.evaluation.figures import FIGURES, Figures
from training.evaluation.report.page import REPORT, render_report
from training.evaluation.scores import SCORES, Scores


def write_results(evaluation: Evaluation, folder: Path, attention: Sequence[Path] = ()) -> Figures:
    """Compute the figures, and write `figures.json`, `scores.json` and `report.html`."""
    figures = Figures.of(evaluation)
    for name, text in {
        FIGURES: figures.model_dump_json(indent=2),
        SCORES: Scores.of(evaluation.answers).model_dump_json(),
        REPORT: render_report(evaluation, figures, attention),
    }.items():
        (folder / name).write_text(text + "\n", encoding="utf-8")
    return figures
