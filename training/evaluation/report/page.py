"""Renders the report as one self-contained HTML file."""

from collections.abc import Sequence
from pathlib import Path

from training.evaluation.evaluation import Evaluation
from training.evaluation.figures import Figures
from training.evaluation.provenance import CREDITS
from training.evaluation.report import gallery, plots
from training.evaluation.templates import render

REPORT = "report.html"


def render_report(evaluation: Evaluation, figures: Figures, attention: Sequence[Path]) -> str:
    images, answers = evaluation.images, evaluation.answers
    worst = {
        "The worst outlines": gallery.worst_outlines(images),
        "Missed nodules that nobody outlined": gallery.missed_without_outline(images),
        "The most confident nodules in healthy frames": gallery.false_alarms(images),
        "The worst grades": gallery.worst_grades(answers),
    }
    sets = dict.fromkeys([*figures.images, *evaluation.provenances[0].data])
    return render(
        REPORT,
        {
            "figures": figures,
            "manifest": evaluation.manifest,
            "finding_plots": list(plots.finding_plots(images)),
            "grade_plots": list(plots.grade_plots(answers, figures)),
            "model_plots": list(plots.model_plots(figures)),
            "attention": list(gallery.attention_maps(attention)),
            "worst": {
                title: pictures for title, images_shown in worst.items() if (pictures := list(images_shown))
            },
            "credits": [CREDITS[name] for name in sets if name in CREDITS],
        },
    )
