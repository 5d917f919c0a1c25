import pytest
import torch

from pipeline.core.descriptors import System
from training.data.sample import Labels
from training.grading.descriptor_groups import probabilities_of
from training.grading.rules import RuleLoss

NAMES = (
    *("composition.cystic", "composition.solid"),
    *("echogenicity.isoechoic", "echogenicity.hypoechoic"),
    *("foci.macro", "foci.punctate"),
)
CYST, TR3, TR4, TR5 = [1, 0, 1, 0, 0, 0], [0, 1, 1, 0, 0, 0], [0, 1, 0, 1, 0, 0], [0, 1, 0, 1, 0, 1]


def losses(labels, descriptions, system=None, taller=0.0):
    loss, count = RuleLoss(NAMES, [labels], [system]), len(descriptions)
    rows = torch.zeros(count, dtype=torch.long)
    return loss(torch.tensor(descriptions).float(), torch.full((count,), taller), rows).tolist()


def test_a_biopsy_favours_the_levels_that_fit_it():
    cancer, benign = (losses(Labels(malignant=result), [TR3, TR4, TR5]) for result in (True, False))
    assert cancer[0] > cancer[1] > cancer[2]
    assert benign[0] < benign[1] < benign[2]


def test_a_benign_nodule_gains_nothing_from_being_called_a_cyst():
    as_cyst, as_solid = losses(Labels(malignant=False), [CYST, TR3])
    assert as_cyst == pytest.approx(as_solid)


def test_a_grade_favours_the_descriptors_that_give_it_and_counts_the_shape():
    assert losses(Labels("TR4"), [TR3, TR4, TR5], System.ACR) == pytest.approx([1.25, 0, 1.25])
    assert losses(Labels("TR5"), [TR4], System.ACR, taller=1.0) == pytest.approx([0])


def test_a_row_with_neither_teaches_nothing():
    assert losses(Labels("4A"), [CYST, TR5], system=None) == pytest.approx([0, 0])


def test_values_of_a_group_share_one_probability_and_foci_do_not():
    assert probabilities_of(torch.full((1, 6), 9.0), NAMES)[0].tolist() == pytest.approx(
        [0.5] * 4 + [1, 1], abs=1e-3
    )
