from dataclasses import replace

import numpy as np
import pytest
import tensorrt_rtx
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from pipeline.backends.cpu import CpuBackend
from pipeline.backends.tensorrt_engines import build_engine
from pipeline.core.graphs import Graph
from tests.support.grading import brief, fitted, phantom_table
from training.data.drawings import DataError
from training.data.sample import Labels, Organ
from training.grading import deep, training_loop
from training.grading.classifier import FeatureMatrix
from training.grading.descriptors import fit_descriptors
from training.grading.label_arrays import LabelArrays
from training.grading.lowering.linear import evaluate
from training.grading.table import NoduleTable
from training.grading.target import PATHOLOGY

RECIPE = brief("default")
BRIDGED = brief("se-inception")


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
    assert confidence(replace(thrice, groups=(rows := np.arange(180).astype(str)), cases=rows)) > 0.25


def test_rule_6_a_descriptor_that_cannot_be_told_is_left_unassessed():
    generator = np.random.default_rng(0)
    columns = generator.normal(size=(600, 3)).astype(np.float32)
    truth = np.float32([generator.random(600) < 0.5, generator.random(600) < expit(2 * columns[:, 0])]).T
    answers = LabelArrays(np.zeros(600, int), 2, truth, np.ones(600, np.float32))
    examples = FeatureMatrix(columns, ("a", "b", "c"), answers, np.arange(600).astype(str))
    model = fit_descriptors(examples, ("foci.rim", "foci.macro"), seed=0)
    assert model.names == ("foci.macro",)
    assert abs(expit(evaluate(model, columns)[:, 0]) - expit(2 * columns[:, 0])).mean() < 0.04


def test_simulated_cysts_are_no_benign_biopsies(nodules, tmp_path):
    labels = [replace(each, malignant=True) for each in nodules.labels]
    cancers = replace(nodules, labels=np.where(nodules.simulated, nodules.labels, np.array(labels)))
    assert any(each.malignant is False for each in cancers.labels)
    with pytest.raises(DataError, match="Too few labels"):
        fitted(brief("default"), cancers, tmp_path, target=PATHOLOGY)


def test_no_network_learns_from_the_patients_that_calibrate(nodules, tmp_path, monkeypatch):
    def recording(start, crops, *rest):
        seen.update(crop.tobytes() for crop in crops)
        return tune_network(start, crops, *rest)

    seen, tune_network = set(), deep.tune_network
    monkeypatch.setattr(deep, "tune_network", recording)
    fitted(RECIPE, nodules, tmp_path)
    learned = np.array([crop.tobytes() in seen for crop in nodules.crops])
    assert set(nodules.groups[~learned]) == set(np.unique(nodules.groups)[::3])
    assert not set(nodules.groups[~learned]) & set(nodules.groups[learned])


def test_rule_7_a_risk_names_the_prevalence_that_it_was_calibrated_to(nodules, tmp_path):
    grader = fitted(RECIPE, nodules, tmp_path, target=PATHOLOGY)
    calibrating = nodules.take(nodules.original & np.isin(nodules.groups, np.unique(nodules.groups)[::3]))
    share = np.mean([each.malignant for each in calibrating.labels])
    assert grader.labels.prevalence == pytest.approx(share, abs=0.03)
    assert grader.predict(calibrating)[0][:, 1].mean() == pytest.approx(share, abs=0.05)


def test_a_network_is_trained_once_and_a_fit_repeats_exactly(tmp_path, monkeypatch):
    nodules, breast = phantom_table(BRIDGED, range(30)), phantom_table(BRIDGED, range(100, 112), Organ.BREAST)

    def weights(bridge):
        return next(fitted(BRIDGED, nodules, tmp_path, bridge).graph.parameters())

    first, without = weights(breast), weights(None)
    monkeypatch.setattr(training_loop, "augment", None)
    assert weights(breast).equal(first)
    assert not without.equal(first)
    with pytest.raises(TypeError, match="not callable"):
        weights(breast.take(np.arange(10)))


def test_pathology_alone_exports_with_no_descriptor_assessed(nodules, unseen, tmp_path):
    bare = replace(nodules, labels=np.array([Labels(malignant=each.malignant) for each in nodules.labels]))
    grader = fitted(RECIPE, bare, tmp_path, target=PATHOLOGY)
    assert (grader.labels.classes, grader.settings.descriptors) == (("benign", "malignant"), ())
    inputs = {"crops": unseen.crops, "features": unseen.features}
    outputs = CpuBackend({Graph.GRADE: grader.export()}, threads=1).run(Graph.GRADE, inputs)
    assert (outputs["scores"].shape, outputs["descriptors"].shape) == ((60, 2), (60, 0))
    assert build_engine(tensorrt_rtx, Graph.GRADE, grader.export())


def test_a_bridge_that_holds_the_nodules_is_refused(tmp_path):
    nodules = phantom_table(BRIDGED, range(12))
    with pytest.raises(DataError, match="bridge shares patients"):
        fitted(BRIDGED, nodules, tmp_path, nodules.take(np.arange(4)))


def test_one_class_is_refused(nodules, tmp_path):
    with pytest.raises(DataError, match="two classes with at least 2 patients"):
        fitted(RECIPE, nodules.take(np.array([each.grade == "2" for each in nodules.labels])), tmp_path)


def test_a_table_of_another_recipe_is_refused(nodules, tmp_path):
    with pytest.raises(DataError, match="for another recipe"):
        fitted(brief("se-inception"), nodules, tmp_path)
