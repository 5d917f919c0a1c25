"""Phantoms go through training, serving and both evaluations."""

import json
import shutil

import cv2
import pytest
import typer
from typer.testing import CliRunner

from pipeline.backends.backend import BackendChoice
from pipeline.bundle.bundle import load_bundle
from pipeline.core.descriptors import System
from pipeline.phantoms.neck import random_neck
from pipeline.phantoms.probe import random_probe
from pipeline.phantoms.tissue import scan
from tests.support.grading import GRADE_OF_ECHO, brief
from training.cli.evaluate import evaluate
from training.common.controls import Control
from training.data.drawings import DataError
from training.evaluation.comparison import SavedEvaluation
from training.evaluation.inference import EvaluationError, infer_folds, load_findings
from training.experiments.bundles import train_bundles
from training.experiments.cross_validation import evaluate_experiment
from training.grading.experiment import Experiment
from training.runs.run import Run
from training.segmentation.trained_networks import SegmentationNetworks

NODULES, HEALTHY = 40, 5


def write_manifest(folder, heading, rows):
    (folder / "manifest.csv").write_text("\n".join([heading, *(",".join(map(str, row)) for row in rows)]))
    return folder


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("phantoms"), []
    for seed in range(NODULES + HEALTHY):
        neck = random_neck(seed, int(seed < NODULES))
        picture = scan(neck, random_probe(neck, seed), 192, 224, seed=seed)
        cv2.imwrite(folder / f"{seed}.png", picture.pixels)
        cv2.imwrite(folder / f"{seed}-mask.png", picture.nodule_mask.astype("uint8") * 255)
        labels = ("yes", GRADE_OF_ECHO[neck.nodules[0].echogenicity]) if neck.nodules else ("no", "")
        rows.append((f"{seed}.png", f"{seed}-mask.png", f"Patient{seed}", *labels))
    return write_manifest(folder, "image,mask,patient,nodule,grade", rows)


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    lender, experiment = load_bundle(), Experiment(recipe=brief("default"), system=System.KWAK)
    run = Run.start(tmp_path_factory.mktemp("run"), [data], 0, lender.id)
    experiment.enter(run)
    train_bundles(run, SegmentationNetworks.borrowed_from(run, lender), experiment)
    before = load_bundle(run.folder / "default/bundle")
    evaluate_experiment(run, experiment, BackendChoice.CPU)
    return run, experiment, before


@pytest.fixture
def moved(trained, tmp_path):
    """The run on another machine, which has its findings and none of its bundles."""
    bundles = shutil.ignore_patterns("fold-?", "bundle", "cache", "figures.json", "report.html")
    return shutil.copytree(trained[0].folder, tmp_path / "moved", ignore=bundles)


def run_evaluate(*arguments):
    app = typer.Typer()
    app.command()(evaluate)
    arguments = [*map(str, arguments), "--backend", "cpu"]
    return CliRunner().invoke(app, arguments, env={"COLUMNS": "300"}, catch_exceptions=False)


def test_each_image_is_served_by_the_bundle_that_never_saw_it(trained):
    run, experiment, _ = trained
    for fold, served in enumerate(infer_folds(run, experiment)):
        assert served.bundle_id == load_bundle(experiment.bundle_folder(run.folder, fold)).id
        assert served.findings.keys() == {each.id for each in run.samples if run.fold_of(each) == fold}
    figures = SavedEvaluation.read(run.folder / "default").figures
    assert len(set(figures.bundles)) == 5
    assert figures.grading["case"].units == figures.finding["dice"].count == NODULES
    assert figures.finding["dice"].value > 0.5
    assert "Grad-CAM" in (run.folder / "default/report.html").read_text()


def test_the_final_bundle_gains_its_figures_and_a_card_and_keeps_its_id(trained):
    run, _, before = trained
    folder = run.folder / "default/bundle"
    after, card = load_bundle(folder), (folder / "MODEL_CARD.md").read_text()
    dice = SavedEvaluation.read(folder.parent).figures.finding["dice"]
    assert (after.id, after.files) == (before.id, before.files)
    assert after.manifest.validation["figures"]["dice"]["value"] == round(dice.value, 4)
    for expected in (after.id, "**research**", f"| Dice | {dice.point} | {dice.span} |", "suspicion and not"):
        assert expected in card
    for private in ("patient1", "row-", ".png"):
        assert private not in (card + json.dumps(after.manifest.validation)).lower()


def test_the_same_report_is_made_from_the_findings_alone(trained, moved, data):
    assert run_evaluate(moved / "default", data).stdout.strip() == str(moved / "default/report.html")
    for name in ("figures.json", "report.html"):
        assert (moved / "default" / name).read_bytes() == (trained[0].folder / "default" / name).read_bytes()


def test_a_fold_that_was_trained_again_is_served_again_and_a_lost_one_is_named(trained, moved, data):
    run, experiment = Run.reopen(moved, [data]), trained[1]
    findings = moved / "default/fold-0.findings.json.gz"
    shutil.copytree(trained[0].folder / "default/fold-1", moved / "default/fold-0")
    served = infer_folds(run, experiment, BackendChoice.CPU)
    assert load_findings(findings).bundle_id == served[1].bundle_id

    findings.write_bytes(findings.read_bytes()[:100])
    with pytest.raises(EvaluationError, match="damaged"):
        infer_folds(run, experiment)
    findings.unlink()
    shutil.rmtree(moved / "default/fold-0")
    with pytest.raises(EvaluationError, match=r"neither a bundle at .*fold-0"):
        infer_folds(run, experiment)


def test_a_control_says_so_and_is_judged_by_its_own_labels(trained, moved, data):
    folder = (moved / "default").rename(moved / "default-shuffled")
    control = trained[1].model_copy(update={"control": Control.SHUFFLED})
    evaluate_experiment(Run.reopen(moved, [data]), control)
    result, true = SavedEvaluation.read(folder), SavedEvaluation.read(trained[0].folder / "default")
    assert "shuffled" in result.figures.warnings[0]
    assert result.scores.cuts["4A"].positive != true.scores.cuts["4A"].positive
    assert not (folder / "bundle").exists()


def test_a_bundle_on_its_own_training_data_is_warned_of(trained, data, tmp_path):
    result = run_evaluate(trained[0].folder / "default/bundle", data, "--out", tmp_path)
    for text in (result.stderr, (tmp_path / "report.html").read_text()):
        assert "trained on this very data" in text


def test_so_is_a_renamed_copy_of_that_data(trained, data, tmp_path):
    copy = shutil.copytree(data, tmp_path / "renamed")
    result = run_evaluate(trained[0].folder / "default/bundle", copy, "--out", tmp_path / "out")
    assert "the name or the size of renamed" in result.stderr


def test_a_site_checks_the_starter_with_no_masks_and_its_own_scale(data, tmp_path):
    rows = [(data / f"{seed}.png", seed, "yes", f"TR{2 + seed % 4}") for seed in range(8)]
    site, out = write_manifest(tmp_path, "image,patient,nodule,grade", rows), tmp_path / "out"
    with pytest.raises(DataError, match="--system"):
        run_evaluate("starter", site, "--out", out)
    assert "trained on" not in run_evaluate("starter", site, "--out", out, "--system", "acr").stderr
    figures = SavedEvaluation.read(out).figures
    assert "dice" not in figures.finding
    assert figures.finding["nodule_found"].count == 8
    assert figures.finding["nodule_found"].value > 0.5
    assert figures.main_cuts == ["TR4", "TR5"]


@pytest.mark.parametrize("place", [".", "default", "run.json"])
def test_the_output_never_lands_on_a_run(trained, data, place):
    with pytest.raises(EvaluationError, match=r"another --out|Nothing can be written"):
        run_evaluate("starter", data, "--out", trained[0].folder / place)
