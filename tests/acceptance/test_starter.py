"""The starter bundle through `thyrad grade`, on real patients that it never saw.

Each bound lies a little beyond the figure in docs/explanation/accuracy.md.
"""

import hashlib

import pytest

from tests.benchmarks.accuracy import held_out, measure
from training.data.folds import assign_folds
from training.data.sets import read_samples

FLOORS = {
    "Cancers located": 0.945,
    "Benign nodules located": 0.835,
    "Cancers located, without calipers": 0.94,
    "Benign nodules located, without calipers": 0.8,
    "DDTI Dice": 0.815,
    "TN3K images with a nodule reported": 0.95,
    "Outline's length over the calipers' distance, median": 0.92,
    "Malignancy AUC": 0.905,
    "Specificity at 95% sensitivity": 0.68,
    "AUC of the ACR level": 0.865,
    "Cancers at TR4 or above": 0.93,
    "Benign nodules at TR3 or below": 0.68,
    "Kappa of the Kwak grade": 0.3,
    "AUC for punctate foci": 0.69,
    "Plain cysts at TR1": 0.95,
    "The same level after a one-pixel shift": 0.91,
    "The same level after a JPEG save": 0.93,
    "The same level after 10% more gain": 0.91,
}
CEILINGS = {
    "Images refused": 0.005,
    "Healthy frames with a false nodule": 0.031,
    "Healthy frames refused": 0.01,
    "Advice undetermined, where the size is known": 0.09,
}


@pytest.fixture(scope="module")
def figures(shared_data, tmp_path_factory):
    return measure(held_out(shared_data), tmp_path_factory.mktemp("accuracy"))


def test_the_folds_have_not_moved(shared_data):
    """Otherwise the starter would be judged on images that it learned from."""
    samples = sorted(read_samples([shared_data / "ddti", shared_data / "tg3k"]), key=lambda each: each.id)
    folds = assign_folds(samples)
    listing = " ".join(f"{sample.id}:{folds[sample.group]}" for sample in samples)
    assert hashlib.sha256(listing.encode()).hexdigest()[:16] == "f50ba2ff9d816d8e"


@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", {**FLOORS, **CEILINGS})
def test_the_starter_keeps_its_accuracy(figures, name):
    assert FLOORS.get(name, 0) <= figures[name].value <= CEILINGS.get(name, 1)
