"""The report's plots, each an SVG image in a `data:` URL."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

from training.evaluation.bootstrap import Numbers
from training.evaluation.cases import Predictions
from training.evaluation.figure import FigureTable
from training.evaluation.figures import Figures
from training.evaluation.images import MIN_DETECTION_DICE, EvaluatedImage

BLUE, ORANGE, GREY, INK = "#1f6fb2", "#d9730d", "#98a2b0", "#1c2430"
MAX_RANKED = 15
WIDE = 6.4
STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.prop_cycle": f"cycler(color={[BLUE, ORANGE]})",
    "font.size": 9,
    "legend.frameon": False,
    "svg.hashsalt": "thyrad",
    "text.parse_math": False,
    "xtick.color": "#566173",
    "ytick.color": "#566173",
}

Curve = tuple[str, Numbers, Numbers]
"""A cut's name, its positives and their probabilities."""


@dataclass(frozen=True)
class ReportImage:
    """A captioned image in the report. `address` is its `data:` URL."""

    title: str
    caption: str
    address: str


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


def _plot(title: str, caption: str, draw: Callable[[Axes], None], inches: float = 4.4) -> ReportImage:
    with style.context(["default", STYLE]):
        canvas = Canvas((inches, 3.5), layout="constrained")
        draw(canvas.subplots())
        canvas.savefig(file := BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return ReportImage(title, caption, data_url(file.getvalue(), "svg+xml"))


def finding_plots(images: Sequence[EvaluatedImage]) -> Iterator[ReportImage]:
    if values := [image.dice for image in images if image.sample.nodules]:
        yield _plot("Dice by image", "Orange images count as not detected.", partial(_dice, values))


def grade_plots(answers: Predictions, figures: Figures) -> Iterator[ReportImage]:
    if not answers.cases:
        return
    yield _plot("Confusion matrix", "Shaded by the share of each label.", partial(_confusion, figures))
    if curves := _curves(answers):
        yield _plot("ROC", "All, with the missed ones ranked lowest.", partial(_roc, curves))
        yield _plot("Precision and recall", "Dotted lines are chance.", partial(_precision, curves))
        caption = "Dotted lines act on everyone; acting on no one gives zero."
        yield _plot("Decision curves", caption, partial(_decision, curves))
    if curves := _curves(answers.found):
        caption = "Where a nodule was found, in bins of equal size."
        yield _plot("Calibration", caption, partial(_calibration, curves))
    if figures.descriptors:
        caption = "Of the most suspicious nodule, where one was found."
        yield _plot("Descriptors", caption, partial(_intervals, figures.descriptors))


def model_plots(figures: Figures) -> Iterator[ReportImage]:
    if figures.importances:
        caption = "The classifier's leading inputs, averaged over the bundles."
        yield _plot("Feature importance", caption, partial(_ranking, figures.importances, "Share"), WIDE)
    if figures.classifiers:
        caption = "On inner folds of the training data, so not comparable with the figures above."
        yield _plot("Classifiers", caption, partial(_ranking, figures.classifiers, "AUC"), WIDE)


def _curves(answers: Predictions) -> list[Curve]:
    curves = [(cut.words, *answers.at(cut)) for cut in answers.question.main_cuts]
    return [(name, positive, scores) for name, positive, scores in curves if len(set(positive)) == 2]


def _dice(values: Sequence[float], axes: Axes) -> None:
    counts, edges = np.histogram(values, 20, (0, 1))
    colours = [BLUE if edge >= MIN_DETECTION_DICE else ORANGE for edge in edges[:-1]]
    axes.bar(edges[:-1], counts, 0.045, align="edge", color=colours)
    axes.set(xlabel="Dice", ylabel="Images", xlim=(0, 1))


def _confusion(figures: Figures, axes: Axes) -> None:
    counts = np.array(figures.confusion)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolor="white")
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else INK if count else GREY
        weight = "bold" if column == row + 1 else "normal"
        axes.text(column + 0.5, row + 0.5, str(count), ha="center", va="center", color=colour, weight=weight)
    axes.set_xticks(np.arange(counts.shape[1]) + 0.5, ["none\nfound", *figures.classes])
    axes.set_yticks(np.arange(len(counts)) + 0.5, figures.classes)
    axes.set(xlabel="Reported", ylabel="Label", frame_on=False)
    axes.tick_params(length=0)
    axes.invert_yaxis()


def _finish(axes: Axes, across: str, up: str) -> None:
    axes.set(xlabel=across, ylabel=up, xlim=(-0.01, 1.01))
    axes.grid(color="#e9edf2")
    axes.legend()


def _roc(curves: Sequence[Curve], axes: Axes) -> None:
    for name, positive, scores in curves:
        axes.plot(*roc_curve(positive, scores)[:2], label=name)
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    _finish(axes, "1 - specificity", "Sensitivity")


def _precision(curves: Sequence[Curve], axes: Axes) -> None:
    for name, positive, scores in curves:
        precision, recall, _ = precision_recall_curve(positive, scores)
        (line,) = axes.step(recall, precision, where="post", label=name)
        axes.axhline(positive.mean(), linestyle=":", color=line.get_color())
    axes.set_ylim(0, 1.02)
    _finish(axes, "Recall", "Precision")


def net_benefit(positive: Numbers, acted_on: Numbers, thresholds: Numbers) -> Numbers:
    """Return the net benefit of Vickers and Elkin (2006). `acted_on` has a row for each threshold."""
    hits, false_alarms = ((acted_on & side).mean(axis=-1) for side in (positive, ~positive))
    benefit: Numbers = hits - false_alarms * thresholds / (1 - thresholds)
    return benefit


def _decision(curves: Sequence[Curve], axes: Axes) -> None:
    thresholds = np.linspace(0.01, 0.95, 95)
    for name, positive, scores in curves:
        (line,) = axes.plot(
            thresholds, net_benefit(positive, scores >= thresholds[:, None], thresholds), label=name
        )
        axes.plot(
            thresholds, net_benefit(positive, np.ones_like(positive), thresholds), ":", color=line.get_color()
        )
    axes.axhline(0, color=GREY, linewidth=1)
    axes.set_ylim(-0.05, max(positive.mean() for _, positive, _ in curves) + 0.05)
    _finish(axes, "Probability from which to act", "Net benefit")


def _calibration(curves: Sequence[Curve], axes: Axes) -> None:
    for name, positive, scores in curves:
        bins = int(np.clip(len(scores) // 40, 2, 10))
        observed, predicted = calibration_curve(positive, scores, n_bins=bins, strategy="quantile")
        axes.plot(predicted, observed, "o-", label=name, markersize=4)
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    _finish(axes, "Probability given", "Share that was positive")


def _intervals(table: FigureTable, axes: Axes) -> None:
    for row, figure in enumerate(table.values()):
        axes.hlines(
            row, *(figure.interval or (figure.value, figure.value)), color=BLUE, alpha=0.45, linewidth=3
        )
        axes.plot(figure.value, row, "o", color=BLUE, markersize=5)
    axes.axvline(0.5, linestyle=":", color=GREY)
    axes.set_yticks(range(len(table)), [figure.label for figure in table.values()])
    axes.set(xlabel="AUC", xlim=(None, 1.01), ylim=(len(table) - 0.5, -0.5))


def _ranking(values: Mapping[str, float], measure: str, axes: Axes) -> None:
    names = list(values)[:MAX_RANKED][::-1]
    bars = axes.barh(names, [values[name] for name in names], color=BLUE, height=0.7)
    axes.bar_label(bars, fmt="%.3f", padding=3, fontsize=8)
    axes.tick_params(axis="y", length=0)
    axes.set_xlabel(measure)
    axes.margins(x=0.2, y=0.01)
