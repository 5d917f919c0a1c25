"""How the levels that the descriptors give agree with biopsies, and with readers' grades."""

from collections.abc import Sequence

import numpy as np

from pipeline.core.descriptors import System
from pipeline.tirads.table import load_table
from training.evaluation.bootstrap import Numbers, proportion, quadratic_kappa
from training.evaluation.cases import Case
from training.evaluation.delong import auc
from training.evaluation.figure import FigureTable, table_of
from training.evaluation.grades import Rows

MIN_SUSPICIOUS_LEVEL = 4


def level_figures(cases: Sequence[Case]) -> FigureTable:
    """Compare TI-RADS levels with biopsies and readers, where the labelled nodule was found."""
    found = [case for case in cases if case.nodules]
    return _against_biopsies(found) | table_of(dict(_against_readers(found)))


def acr_level_figures(malignant: Numbers, levels: Numbers, groups: Numbers) -> FigureTable:
    """Compare ACR levels (1 for TR1, up to 5 for TR5) with biopsy results."""
    suspicious = levels >= MIN_SUSPICIOUS_LEVEL
    sensitivity = proportion(suspicious[malignant], groups[malignant])
    specificity = proportion(~suspicious[~malignant], groups[~malignant])
    return table_of(
        {
            "acr_auc": ("AUC of the ACR level against biopsy", auc(malignant, levels, groups)),
            "cancers_suspicious": ("Cancers at TR4 or above", sensitivity),
            "benign_low": ("Benign nodules at TR3 or below", specificity),
        }
    )


def _against_biopsies(cases: Sequence[Case]) -> FigureTable:
    biopsied, malignant = [], []
    for case in cases:
        if results := {image.sample.labels.malignant for image in case.images} - {None}:
            biopsied.append(case)
            malignant.append(any(results))
    groups = np.array([case.group for case in biopsied], str)
    return acr_level_figures(np.array(malignant, bool), _levels(biopsied, System.ACR) + 1, groups)


def _against_readers(cases: Sequence[Case]) -> Rows:
    for system in System:
        graded, truth = [], []
        for case in cases:
            samples = [image.sample for image in case.images if image.sample.system is system]
            if grades := [sample.labels.grade for sample in samples if sample.labels.grade]:
                graded.append(case)
                truth.append(max(map(_names(system).index, grades)))
        figure = quadratic_kappa(np.array(truth), _levels(graded, system), [case.group for case in graded])
        yield f"{system}_kappa", (f"Quadratic kappa of the {load_table(system).name} grade", figure)


def _levels(cases: Sequence[Case], system: System) -> Numbers:
    """Return the category index of each case's most suspicious grade."""
    names = _names(system)
    return np.array(
        [max(names.index(nodule.grade_in(system).category) for nodule in case.nodules) for case in cases], int
    )


def _names(system: System) -> list[str]:
    return [category.name for category in load_table(system).categories]
