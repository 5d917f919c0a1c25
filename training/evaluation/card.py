"""Writes an evaluation into a bundle's `manifest.validation` and model card. Its id does not change."""

from functools import reduce
from pathlib import Path

from pydantic import JsonValue

from pipeline.bundle.bundle import Bundle, load_bundle, save_bundle
from pipeline.bundle.manifest import Trial
from pipeline.core.descriptors import LEARNED_NAMES
from pipeline.tirads.table import load_table
from pipeline.tirads.uncertainty import in_words
from training.evaluation.figures import Figures
from training.evaluation.provenance import CREDITS, Provenance
from training.evaluation.templates import render

MODEL_CARD = "MODEL_CARD.md"
"""Not listed in the manifest, so a site can edit it without stopping its workers."""


def write_card(folder: Path, figures: Figures) -> None:
    bundle = load_bundle(folder)
    manifest = bundle.manifest.model_copy(update={"validation": _validation(figures)})
    values = {
        "bundle": bundle,
        "scale": load_table(manifest.labels.system).name if manifest.labels.system else None,
        "figures": figures,
        "provenance": Provenance.of(manifest),
        "credits": CREDITS,
        "not_assessed": [in_words(name) for name in LEARNED_NAMES if name not in manifest.grade.descriptors],
    }
    judged = (trial for trial in manifest.trials if trial.evidence)
    card = reduce(with_trial, judged, render(MODEL_CARD, values) + "\n")
    (folder / MODEL_CARD).write_text(card, encoding="utf-8")
    save_bundle(Bundle(manifest, files={}), folder)


def with_trial(card: str, trial: Trial) -> str:
    """Append a validation trial's result to the text of a model card."""
    return f"{card.rstrip()}\n\n{render('trial.md', {'trial': trial}).strip()}\n".lstrip()


def _validation(figures: Figures) -> dict[str, JsonValue]:
    grading = figures.grading[figures.unit]
    return {
        **figures.model_dump(mode="json", include={"method", "warnings", "images", "patients", "unit"}),
        "graded": grading.units,
        "no_nodule_found": grading.missed,
        "figures": {
            key: {
                "value": round(figure.value, 4),
                "interval": [round(end, 4) for end in figure.interval] if figure.interval else None,
                "count": figure.count,
            }
            for key, figure in figures.headline.items()
        },
    }
