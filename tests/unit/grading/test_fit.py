from dataclasses import replace

import numpy as np
import pytest
import tensorrt_rtx
import torch
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from pipeline.backends.backend import Graph
from pipeline.backends.cpu import CpuBackend
from pipeline.backends.engines import build_engine
from tests.support.grading import brief, fitted, phantom_table
from training.data.drawings import DataError
from training.data.sample import Labels, Organ
from training.grading import bridge, deep
from training.grading.answers import Answers, answers_of
from training.grading.classifier import Examples
from training.grading.descriptors import fit_descriptors
from training.grading.lowering.linear import evaluate
from training.grading.network import Encoder
from training.grading.table import NoduleTable
from training.grading.target import PATHOLOGY, Classes

RECIPE = brief("default")


@pytest.fixture(scope="module")
def nodules():
    return phantom_table(RECIPE, range(60))


@pytest.fixture(scope="module")
def unseen():
    return phantom_table(RECIPE, range(200, 260)).originals()


def test_grades_and_descriptors_are_learned(nodules, unseen, tmp_path):
    grader = fitted(RECIPE, nodules, tmp_path)
    scores, descriptors = grader.predict(unseen)
    assert roc_auc_score([each.grade != "2" for each in unseen.labels], scores @ np.arange(6)) > 0.85
    beliefs = dict(zip(grader.settings.descriptors, descriptors.T, strict=True))
    isoechoic = [each.echogenicity == "isoechoic" for each in unseen.labels]
    assert roc_auc_score(isoechoic, beliefs["echogenicity.isoechoic"]) > 0.8
    echoes = [column for name, column in beliefs.items() if name.startswith("echogenicity.")]
    np.testing.assert_allclose(sum(echoes), 1, atol=1e-5)


def test_shuffled_labels_leave_a_grader_unsure_unless_its_groups_are_broken(tmp_path):
    """Every patient has three identical images, so a split by row anywhere inside finds the labels."""
    recipe = brief("googlenet-forest")
    coins = np.random.default_rng(0).permutation(60) % 2
    labels = np.array([Labels(malignant=bool(coin)) for coin in coins])
    once = replace(phantom_table(recipe, range(60)), labels=labels)
    thrice = NoduleTable.joined([once] * 3)

    def confidence(table):
        return abs(fitted(recipe, table, tmp_path, target=PATHOLOGY).predict(once)[0] - 0.5).mean()

    assert confidence(thrice) < 0.15
    assert confidence(replace(thrice, groups=np.arange(180).astype(str))) > 0.25


def test_rule_6_a_descriptor_that_cannot_be_told_is_left_unassessed():
    generator = np.random.default_rng(0)
    columns = generator.normal(size=(600, 3)).astype(np.float32)
    truth = np.float32([generator.random(600) < 0.5, generator.random(600) < expit(2 * columns[:, 0])]).T
    answers = Answers(np.zeros(600, int), 2, truth, np.ones(600, np.float32))
    examples = Examples(columns, ("a", "b", "c"), answers, np.arange(600).astype(str))
    model = fit_descriptors(examples, ("foci.punctate", "foci.macro"), seed=0)
    assert model.names == ("foci.macro",)
    assert abs(evaluate(model, columns)[:, 0] - expit(2 * columns[:, 0])).mean() < 0.04


def test_the_classifier_reads_only_networks_that_never_saw_the_row(nodules, tmp_path, monkeypatch):
    def marking(start, crops, *rest):
        network = tune_network(start, crops, *rest)
        seen[network.encoder] = {crop.tobytes() for crop in crops}
        return network

    def telling(model, inputs, device):
        """Seen crops get an embedding of ones, and the head passes that on."""
        if model in seen:
            return np.float32([[crop.tobytes() in seen[model]] * model.width for crop in inputs])
        return inputs[:, :1]

    seen, tune_network = {}, deep.tune_network
    monkeypatch.setattr(deep, "tune_network", marking)
    monkeypatch.setattr(deep, "apply", telling)
    recipe = brief("nclsnet")
    answers = answers_of(nodules, Classes(PATHOLOGY), ())
    start, folds = Encoder(recipe.network), np.arange(len(nodules)) // 2 % 2
    features = deep.fit_deep_features(
        recipe, start, nodules.crops, answers, folds, torch.device("cpu"), tmp_path
    )
    assert len(seen[features.network.encoder]) == len({crop.tobytes() for crop in nodules.crops})
    assert features.outputs.tolist() == [[0]] * len(nodules)


def test_the_bridge_is_trained_once_and_a_fit_repeats_exactly(nodules, unseen, tmp_path, monkeypatch):
    breast = phantom_table(RECIPE, range(100, 112), Organ.BREAST)
    first = fitted(RECIPE, nodules, tmp_path, breast).predict(unseen)
    without = fitted(RECIPE, nodules, tmp_path).predict(unseen)
    monkeypatch.setattr(bridge, "tune_network", None)
    np.testing.assert_array_equal(fitted(RECIPE, nodules, tmp_path, breast).predict(unseen)[0], first[0])
    assert (without[0] != first[0]).any()
    with pytest.raises(TypeError, match="not callable"):
        fitted(RECIPE, nodules, tmp_path, breast.take(np.arange(10)))


def test_pathology_alone_exports_with_no_descriptor_assessed(nodules, unseen, tmp_path):
    bare = replace(nodules, labels=np.array([Labels(malignant=each.malignant) for each in nodules.labels]))
    grader = fitted(RECIPE, bare, tmp_path, target=PATHOLOGY)
    assert (grader.labels.classes, grader.settings.descriptors) == (("benign", "malignant"), ())
    inputs = {"crops": unseen.crops, "features": unseen.features}
    outputs = CpuBackend({Graph.GRADE: grader.export()}, threads=1).run(Graph.GRADE, inputs)
    assert (outputs["scores"].shape, outputs["descriptors"].shape) == ((60, 2), (60, 0))
    assert build_engine(tensorrt_rtx, Graph.GRADE, grader.export())


def test_a_bridge_that_holds_the_nodules_is_refused(nodules, tmp_path):
    with pytest.raises(DataError, match="bridge shares patients"):
        fitted(RECIPE, nodules, tmp_path, nodules.take(np.arange(4)))


def test_one_class_is_refused(nodules, tmp_path):
    with pytest.raises(DataError, match="two classes with at least 2 patients"):
        fitted(RECIPE, nodules.take(np.array([each.grade == "2" for each in nodules.labels])), tmp_path)


def test_a_table_of_another_recipe_is_refused(nodules, tmp_path):
    with pytest.raises(DataError, match="for another recipe"):
        fitted(brief("se-inception"), nodules, tmp_path)
