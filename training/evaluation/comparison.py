"""Several evaluations of the same cases as one table, each tested against the first."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import ValidationError

from training.evaluation.delong import paired_test
from training.evaluation.figures import FIGURES, Figures
from training.evaluation.inference import EvaluationError
from training.evaluation.scores import SCORES, Scores


@dataclass(frozen=True)
class SavedEvaluation:
    """The saved figures and scores of one evaluation."""

    folder: Path
    figures: Figures
    scores: Scores

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            figures = Figures.model_validate_json((folder / FIGURES).read_bytes())
            return cls(folder, figures, Scores.model_validate_json((folder / SCORES).read_bytes()))
        except (OSError, ValidationError) as error:
            raise EvaluationError(
                f"{folder} holds no {FIGURES} and {SCORES} that this release can read. Give an experiment's "
                "folder, such as RUN/default, or the --out folder of `thyrad-train evaluate`."
            ) from error


@dataclass(frozen=True)
class Comparison:
    rows: list[dict[str, str]]
    """By heading."""
    notes: list[str]


def compare_folders(folders: Sequence[Path]) -> Comparison:
    """Tabulate saved evaluations of the same cases, and test each AUC against the first's."""
    results = [SavedEvaluation.read(folder) for folder in folders]
    first = results[0]
    for result in results:
        if result.scores.cases != first.scores.cases:
            raise EvaluationError(
                f"{result.folder} ({len(result.scores.cases)} labelled cases) and {first.folder} "
                f"({len(first.scores.cases)}) were not judged on the same cases, so they cannot be compared."
            )
    names = [result.figures.name for result in results]
    if len(set(names)) < len(names):
        names = list(map(str, folders))
    figures = _figure_columns(results)
    columns = {
        "Experiment": names,
        **figures,
        "AUC less the first's": ["", *(_against(result, first) for result in results[1:])],
        "CPU ms a frame": [f"{result.figures.cost.cpu_ms_a_frame:.1f}" for result in results],
        "Budget": [result.figures.grader_budget for result in results],
    }
    rows = [
        {heading: cells[row] for heading, cells in columns.items() if any(cells)}
        for row in range(len(results))
    ]
    return Comparison(rows, _notes(results, names))


def _figure_columns(results: Sequence[SavedEvaluation]) -> dict[str, list[str]]:
    aucs = sorted({key for result in results for key in result.figures.aucs})
    tables = [result.figures.chosen("dice", "kappa", "rule_kappa", *aucs) for result in results]
    labels = {key: figure.label for table in tables for key, figure in table.items()}
    headings = {"dice": "Dice", "kappa": "Kappa", "rule_kappa": "Rule kappa"}
    headings |= {key: labels[key] for key in aucs if key in labels}
    return {heading: [str(table.get(key, "")) for table in tables] for key, heading in headings.items()}


def _against(result: SavedEvaluation, first: SavedEvaluation) -> str:
    """Format the paired DeLong test, at the highest of the result's main cutoffs that the first also has."""
    shared = [cut for cut in result.figures.main_cuts if cut in first.scores.cuts]
    if not shared:
        return "no cut in common"
    own, baseline = result.scores.cuts[shared[-1]], first.scores.cuts[shared[-1]]
    if own.positive != baseline.positive:
        return "other labels"
    positive, groups = np.array(own.positive, bool), result.scores.groups
    if not (test := paired_test(positive, np.array(own.probability), np.array(baseline.probability), groups)):
        return ""
    difference = f"{test.difference} at {shared[-1]}"
    if test.p is None:
        return difference
    return f"{difference}, p < 0.001" if test.p < 0.001 else f"{difference}, p = {test.p:.3f}"


def _notes(results: Sequence[SavedEvaluation], names: Sequence[str]) -> list[str]:
    first = results[0].figures
    counts = [result.figures.grading[result.figures.unit].missed for result in results]
    missed = " to ".join(map(str, sorted({min(counts), max(counts)})))
    backends: dict[str, list[str]] = {}
    for name, result in zip(names, results, strict=True):
        backends.setdefault(result.figures.cost.backend, []).append(name)
    return [
        f"{first.grading[first.unit].units} {first.unit}s, with 95% intervals by patient. Those with no "
        f"nodule found ({missed}) count as the least suspicious class. Kappas are quadratic.",
        "The p values are of paired DeLong tests, and are not corrected for their number.",
        *(f"Served with {backend}: {', '.join(served)}." for backend, served in backends.items()),
        *(
            f"{name}: {warning}"
            for name, result in zip(names, results, strict=True)
            for warning in result.figures.warnings
        ),
    ]
