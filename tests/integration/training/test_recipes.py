"""Every recipe trains for a moment on phantoms, is exported, and runs or compiles on every backend."""

import numpy as np
import onnx
import pytest
import tensorrt_rtx
import torch

from pipeline.backends.cpu import CpuBackend
from pipeline.backends.tensorrt_engines import build_engine
from pipeline.backends.torch_module import OnnxModule
from pipeline.core.graphs import Graph
from tests.support.grading import brief, fitted, phantom_table
from training.data.sample import Organ
from training.grading.attention import grad_cam
from training.recipes.recipe import RECIPES


@pytest.fixture(scope="module", params=RECIPES)
def trained(request, tmp_path_factory):
    recipe = brief(request.param)
    bridge = phantom_table(recipe, range(100, 112), Organ.BREAST)
    grader = fitted(recipe, phantom_table(recipe, range(64)), tmp_path_factory.mktemp("work"), bridge)
    return recipe, grader, grader.export(), phantom_table(recipe, range(200, 207)).originals()


def test_the_exported_graph_answers_as_pytorch_does(trained):
    _, grader, content, table = trained
    inputs = {"crops": table.crops, "features": table.features}
    on_cpu = CpuBackend({Graph.GRADE: content}, threads=1).run(Graph.GRADE, inputs)
    as_cuda = OnnxModule(onnx.load_from_string(content))(
        {name: torch.tensor(x) for name, x in inputs.items()}
    )
    scores, descriptors = grader.predict(table)
    for outputs in (on_cpu, as_cuda):
        # Kernels are stored in float16, which now and then sends a row down another branch of a tree.
        np.testing.assert_allclose(outputs["scores"], scores, atol=0.02)
        assert np.median(abs(np.asarray(outputs["scores"]) - scores)) < 1e-3
        np.testing.assert_allclose(outputs["descriptors"], descriptors, atol=2e-3)


def test_the_graph_compiles_for_tensorrt(trained):
    assert build_engine(tensorrt_rtx, Graph.GRADE, trained[2])


def test_rule_5_scores_are_probabilities_on_a_named_scale(trained):
    recipe, grader, _, table = trained
    scores, descriptors = grader.predict(table)
    assert scores.shape == (7, 2 if recipe.suspicious_from else 6) == (7, len(grader.labels.classes))
    assert (grader.labels.system is None) == bool(recipe.suspicious_from)
    assert scores.min() > 0
    np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-5)
    assert descriptors.shape[1] == len(grader.settings.descriptors) > 0


def test_grad_cam_covers_the_crop(trained):
    recipe, grader, _, table = trained
    heat = grad_cam(grader.graph, table.crops)
    assert heat.shape == (7, recipe.crop.rows, recipe.crop.columns)
    assert 0 <= heat.min() <= heat.max() <= 1


def test_a_recipe_reports_what_its_classifier_has_to_tell(trained):
    recipe, grader, _, _ = trained
    kind = recipe.classifier.kind
    assert len(grader.comparison) == (12 if kind == "svm" else 0)
    assert len(grader.boosters) == (kind == "xgboost")
    assert set(grader.importances) <= set(grader.columns)
    assert sum(grader.importances.values()) == pytest.approx(0 if kind == "network" else 1)
