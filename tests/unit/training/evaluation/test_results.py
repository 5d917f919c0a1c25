"""The report and the comparison, from findings made by hand."""

import re
from dataclasses import replace

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from pipeline.core.descriptors import System
from tests.support.detections import HEALTHY
from tests.support.evaluations import REFUSED, Row, evaluation_of, graded, healthy, risky
from training.cli.compare import compare
from training.data.sample import Labels
from training.evaluation.comparison import compare_folders
from training.evaluation.delong import paired_test
from training.evaluation.inference import EvaluationError
from training.evaluation.results import write_results
from training.grading.target import Classes, Target

HOSTILE = "<script>alert(1)</script> $\\frac$ [red] | \x1b[2J"
GRADES = ["2", "3", "3", "4A", "4B", "4C", "4C", "5"]
RISKS = [0.1, 0.7, 0.3, 0.2, 0.8, 0.6, 0.9, 0.5]
TWO_CLASSES = Classes(Target(System.KWAK), 4)


def written(folder, rows, attention=(), **options):
    folder.mkdir(exist_ok=True)
    write_results(evaluation_of(rows, folder, **options), folder, attention)
    return folder


def page_of(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def titles(page):
    return set(re.findall(r'alt="([^"]*)"', page))


def test_the_report_shows_everything_loads_nothing_and_keeps_text_as_text(tmp_path):
    rows = [
        Row(graded(said), Labels(grade), scanner=HOSTILE)
        for grade, said in zip(GRADES, GRADES[::-1], strict=True)
    ]
    rows += [Row(REFUSED, Labels("5")), Row(HEALTHY, drawn=()), healthy(graded("3"))]
    crops, heat = np.zeros((1, 2, 32, 32), np.uint8), np.ones((1, 32, 32), np.float32)
    np.savez(attention := tmp_path / "attention.npz", ids=["site/seen"], crops=crops, heat=heat)
    training = {"importances": {"$\\frac$": 1.0}, "classifier_comparison": {"SVM": 0.7}}
    page = page_of(written(tmp_path, rows, [attention], name=HOSTILE, training=training))

    assert titles(page) >= {
        *("Dice by image", "Confusion matrix", "ROC", "Precision and recall", "Decision curves"),
        *("Calibration", "Feature importance", "Classifiers", "site/seen", "site/8", "site/9", "site/10"),
    }
    assert "No nodule was found in 1 of 9 cases" in page
    assert "Label 2, reported 5" in page
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert {address[:11] for address in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:image/"}
    assert not re.search("site/|patient-", (tmp_path / "figures.json").read_text())


@pytest.mark.parametrize(
    "rows",
    [
        [healthy(HEALTHY)],
        [Row(HEALTHY, drawn=())],
        [Row(REFUSED, Labels("3"))],
        [Row(graded("5"), Labels("5"))],
    ],
)
def test_a_single_image_makes_a_report_with_no_empty_figure(tmp_path, rows):
    page = page_of(written(tmp_path, rows))
    assert "ROC" not in titles(page)
    assert not re.search(r">(nan|None)\b", page)
    assert '"value": null' not in (tmp_path / "figures.json").read_text()


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("compared")
    exact = [Row(graded(grade), Labels(grade)) for grade in GRADES]
    rough = [Row(risky(TWO_CLASSES, risk), Labels(grade)) for grade, risk in zip(GRADES, RISKS, strict=True)]
    shuffled = [replace(row, labels=Labels(grade)) for row, grade in zip(exact, GRADES[::-1], strict=True)]
    return [
        written(root / "exact", exact, name="exact"),
        written(root / "rough", rough, name="rough", classes=TWO_CLASSES),
        written(root / "shuffled", shuffled, name=HOSTILE),
    ]


def test_each_experiment_is_tested_against_the_first_on_its_own_cut(folders):
    exact, rough, shuffled = compare_folders(folders).rows
    positive = np.arange(8) >= 3
    test = paired_test(positive, np.array(RISKS), positive.astype(float), list("abcdefgh"))
    assert (exact["Kappa"], exact["AUC, 4C and above"]) == ("1.000", "1.000")
    assert rough["AUC, 4A and above"].startswith("0.733 (")
    assert rough["Kappa"] == rough["AUC, 4C and above"] == ""
    assert re.fullmatch(rf"-0.267 \(.*\) at 4A, p = {test.p:.3f}", rough["AUC less the first's"])
    assert shuffled["AUC less the first's"] == "other labels"


def test_names_stay_text_in_markdown_and_in_the_terminal(folders):
    app = typer.Typer()
    app.command()(compare)
    terminal, markdown = (
        CliRunner()
        .invoke(app, [*map(str, folders), *flags], env={"COLUMNS": "400"}, catch_exceptions=False)
        .stdout
        for flags in ([], ["--markdown"])
    )
    assert "[red]" in terminal
    assert "\x1b[2J" not in terminal + markdown
    assert "\\<script\\>" in markdown
    cells = [len(re.findall(r"(?<!\\)\|", line)) for line in markdown.splitlines() if line.startswith("|")]
    assert cells == [cells[0]] * 5


def test_other_cases_and_other_folders_are_refused(folders, tmp_path):
    with pytest.raises(EvaluationError, match=r"holds no figures\.json"):
        compare_folders([folders[0], tmp_path])
    with pytest.raises(EvaluationError, match="not judged on the same cases"):
        compare_folders([folders[0], written(tmp_path, [Row(graded("5"), Labels("5"))])])
