"""The correction of the starter's last layer, on phantoms whose darker nodules are the malignant ones."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from pipeline.bundle.bundle import load_bundle
from pipeline.core.graphs import Graph
from tests.support.grading import phantom_table
from training.finetune.head import corrected_grade_graph, outputs_of
from training.recipes.recipe import Recipe

STARTER = load_bundle()
RECIPE = Recipe.model_validate(
    STARTER.manifest.training["recipe"] | {"jittered_copies": 0, "simulate": False}
)


@pytest.fixture(scope="module")
def nodules():
    return phantom_table(RECIPE, range(150))


def tuned(nodules):
    torch.manual_seed(0)
    return corrected_grade_graph(STARTER, RECIPE, nodules)


def test_without_enough_biopsies_the_descriptors_learn_and_the_risk_stays(nodules):
    few = nodules.take(np.arange(40))
    (_, risks, described), (_, new_risks, redescribed) = (
        outputs_of(graph, few) for graph in (STARTER.graph(Graph.GRADE), tuned(few))
    )
    np.testing.assert_allclose(new_risks, risks, atol=1e-5)
    names = STARTER.manifest.grade.descriptors
    said = [
        (row, names.index(name))
        for row, labels in enumerate(few.labels)
        if (name := f"echogenicity.{labels.echogenicity}") in names
    ]
    assert np.mean([redescribed[place] - described[place] for place in said]) > 0.03


def test_with_biopsies_the_risk_learns_on_new_patients_and_keeps_its_prevalence(nodules):
    contrary = replace(
        nodules, labels=np.array([replace(each, malignant=not each.malignant) for each in nodules.labels])
    )
    learned, unseen = contrary.take(np.arange(120)), contrary.take(np.arange(120, 150))
    graphs = STARTER.graph(Graph.GRADE), tuned(learned)
    before, after = (
        roc_auc_score([each.malignant for each in unseen.labels], outputs_of(graph, unseen)[1])
        for graph in graphs
    )
    assert after > max(before + 0.2, 0.7)
    old, new = (outputs_of(graph, learned)[1].logit().mean().item() for graph in graphs)
    assert new == pytest.approx(old, abs=0.05)
