"""From a spreadsheet of phantoms to a bundle that the worker serves, by the commands alone."""

import csv
import json

import cv2
import pytest

from pipeline.bundle.bundle import load_bundle, save_bundle
from pipeline.bundle.manifest import Manifest
from pipeline.core.graphs import Graph
from pipeline.phantoms.neck import random_neck
from pipeline.phantoms.probe import over_nodule
from pipeline.phantoms.study import random_study
from pipeline.phantoms.tissue import scan
from tests.support.commands import Thyrad
from tests.support.grading import GRADE_OF_ECHO, brief, fitted, phantom_table
from training.experiments.bundles import make_bundle
from training.recipes.recipe import RECIPES

PATIENTS = 40
RECIPE = """
name = "brief"
crop = { rows = 32, columns = 32 }
inner_folds = 2
network = { architecture = "resnet18", training = { steps = 2, batch = 8, rate = 1e-3 } }
inputs = { measured = ["sono"], components = 2 }
classifier = { kind = "xgboost", rounds = 40, depth = 2, rate = 0.2 }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    (folder / "brief.toml").write_text(RECIPE)
    rows = [("Image", "Patient", "Mask", "Grade")]
    for seed in range(PATIENTS):
        neck = random_neck(seed, 1)
        picture = scan(neck, over_nodule(neck), 240, 280, seed=seed)
        cv2.imwrite(folder / f"{seed}.png", picture.pixels)
        cv2.imwrite(folder / f"{seed}-mask.png", picture.nodule_mask.astype("uint8") * 255)
        rows.append((f"{seed}.png", seed, f"{seed}-mask.png", GRADE_OF_ECHO[neck.nodules[0].echogenicity]))
    with (folder / "manifest.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder


def train(folder, *options, expect=0):
    command = Thyrad(folder)
    command.module = "training"
    recipe = "--recipe", folder / "brief.toml", "--outline-from", "starter"
    return command.run(
        "train", folder / "manifest.csv", "--out", folder / "run", *recipe, *options, expect=expect
    )


def graded_by(bundle, folder):
    files = random_study(1, healthy=0).write(folder / "study")
    (study,) = Thyrad(folder).json("grade", *files, bundle=bundle)
    assert (study["status"], study["bundle"]["id"]) == ("graded", load_bundle(bundle).id)
    return study["nodules"][0]["grades"][0]


@pytest.fixture(scope="module")
def trained(folder):
    printed = train(folder).stdout
    assert str(folder / "run/brief/bundle") in printed
    return folder / "run/brief"


def test_the_bundle_is_served_with_its_report_and_card(trained, tmp_path):
    assert graded_by(trained / "bundle", tmp_path)["source"] == "model"
    assert "<html" in (trained / "report.html").read_text()
    assert "research" in (trained / "bundle/MODEL_CARD.md").read_text()


def test_each_fold_is_left_out_of_its_bundle(trained):
    names = ["bundle", *(f"fold-{fold}" for fold in range(5))]
    everyone, *folds = (load_bundle(trained / name).manifest.training["patients"] for name in names)
    assert everyone > 0.7 * PATIENTS
    assert sum(everyone - patients for patients in folds) == everyone


def test_a_finished_run_is_not_trained_again(folder, trained):
    before = (trained / "fold-0/grade.onnx").stat().st_mtime_ns
    train(folder)
    assert (trained / "fold-0/grade.onnx").stat().st_mtime_ns == before
    assert json.loads((folder / "run/run.json").read_text())["data"][folder.name]["images"] == PATIENTS


def test_a_run_is_never_mixed_with_another(folder, trained):
    assert "differs in: seed" in train(folder, "--seed", 1, expect=1).stderr


@pytest.mark.parametrize(
    ("target", "cause"), [("acr", "is not a grade of acr"), ("pathology", "No image has")]
)
def test_labels_that_do_not_fit_the_target_are_refused(folder, target, cause):
    assert cause in train(folder, "--target", target, expect=1).stderr


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_ends_in_a_bundle_that_is_served(name, folder, tmp_path):
    recipe, starter = brief(name), load_bundle()
    grader = fitted(recipe, phantom_table(recipe, range(24)), tmp_path)
    manifest = Manifest(name=name, labels=grader.labels, find=starter.manifest.find, grade=grader.settings)
    images = [folder / f"{seed}.png" for seed in range(8)]
    save_bundle(
        bundle := make_bundle(manifest, starter.graph(Graph.FIND), grader.files(), images), tmp_path / name
    )
    assert bundle.ranges[Graph.FIND]
    assert graded_by(tmp_path / name, tmp_path)["source"] == ("rules" if recipe.suspicious_from else "model")
