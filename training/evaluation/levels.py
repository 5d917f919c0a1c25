"""How the levels that the descriptors give agree with biopsies, and with readers' grades."""

from collections.abc import Sequence

import numpy as np

from pipeline.core.descriptors import System
from pipeline.tirads.table import load_table
from training.evaluation.bootstrap import Numbers, quadratic_kappa, share
from training.evaluation.cases import Case
from training.evaluation.delong import auc
from training.evaluation.figure import Table, table_of
from training.evaluation.grades import Rows

SUSPICIOUS_FROM = "TR4"


def level_figures(cases: Sequence[Case]) -> Table:
    """Of the cases in which the labelled nodule was found."""
    found = [case for case in cases if case.nodules]
    return table_of(dict([*_against_biopsies(found), *_against_readers(found)]))


def _against_biopsies(cases: Sequence[Case]) -> Rows:
    results = [(case, {image.sample.labels.malignant for image in case.images} - {None}) for case in cases]
    biopsied = [case for case, result in results if result]
    malignant = np.array([any(result) for _, result in results if result], bool)
    levels, groups = _levels(biopsied, System.ACR), np.array([case.group for case in biopsied], str)
    suspicious = levels >= _names(System.ACR).index(SUSPICIOUS_FROM)
    yield "acr_auc", ("AUC of the ACR level against biopsy", auc(malignant, levels, groups))
    yield "cancers_suspicious", ("Cancers at TR4 or above", share(suspicious[malignant], groups[malignant]))
    yield "benign_low", ("Benign nodules at TR3 or below", share(~suspicious[~malignant], groups[~malignant]))


def _against_readers(cases: Sequence[Case]) -> Rows:
    for system in System:
        graded, truth = [], []
        for case in cases:
            samples = [image.sample for image in case.images if image.sample.system is system]
            if grades := [each.labels.grade for each in samples if each.labels.grade]:
                graded.append(case)
                truth.append(max(map(_names(system).index, grades)))
        figure = quadratic_kappa(np.array(truth), _levels(graded, system), [case.group for case in graded])
        yield f"{system}_kappa", (f"Quadratic kappa of the {load_table(system).name} grade", figure)


def _levels(cases: Sequence[Case], system: System) -> Numbers:
    """The place of each case's most suspicious grade on its scale."""
    names = _names(system)
    return np.array(
        [max(names.index(each.grade_in(system).category) for each in case.nodules) for case in cases], int
    )


def _names(system: System) -> list[str]:
    return [category.name for category in load_table(system).categories]
