"""A support vector machine on selected features, and the eleven classifiers that it is compared with."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from torch import nn
from xgboost import XGBClassifier

from pipeline.core.arrays import Floats
from training.grading.classifier import Classifier, FeatureMatrix
from training.grading.inner_folds import Folds, Rows, out_of_fold
from training.grading.lowering.linear import evaluate
from training.grading.lowering.svm import KernelMachine
from training.grading.selection import fit_selection
from training.recipes.recipe import Svm


def fit_svm(examples: FeatureMatrix, settings: Svm, seed: int) -> Classifier:
    selection = fit_selection(examples, settings.correlation_limit, seed)
    selected = evaluate(selection.module, examples.columns)
    machine = _machine(selected.shape[1]).fit(selected, examples.answers.classes)
    return Classifier(nn.Sequential(selection.module, KernelMachine(machine)), selection.weights)


def compare_classifiers(examples: FeatureMatrix, folds: Folds, settings: Svm, seed: int) -> dict[str, float]:
    """Return each classifier's AUC over the inner folds. Features are selected again in each fold."""
    classes = examples.answers.classes

    def predict(learn: Rows, held: Rows) -> NDArray[Any]:
        selection = fit_selection(examples.take(learn), settings.correlation_limit, seed)
        selected = evaluate(selection.module, examples.columns)
        rivals = _baseline_classifiers(selected[learn], seed).values()
        return np.stack(
            [_scores(rival.fit(selected[learn], classes[learn]), selected[held]) for rival in rivals], 1
        )

    with warnings.catch_warnings():
        # Each runs with its library's default budget, as in the paper.
        warnings.simplefilter("ignore", ConvergenceWarning)
        scores = out_of_fold(folds, predict)
    return {
        name: float(roc_auc_score(classes, column, sample_weight=examples.answers.weights))
        for name, column in zip(_baseline_classifiers(examples.columns, seed), scores.T, strict=True)
    }


def _machine(width: int) -> SVC:
    return SVC(gamma=1 / width, class_weight="balanced")


def _baseline_classifiers(selected: Floats, seed: int) -> dict[str, Any]:
    rows, width = selected.shape
    return {
        "SVM": _machine(width),
        "logistic regression": LogisticRegression(),
        "naive Bayes": GaussianNB(),
        "k nearest neighbours": KNeighborsClassifier(min(5, rows)),
        "decision tree": DecisionTreeClassifier(random_state=seed),
        "random forest": ensemble.RandomForestClassifier(random_state=seed),
        "extra trees": ensemble.ExtraTreesClassifier(random_state=seed),
        "XGBoost": XGBClassifier(random_state=seed),
        "histogram boosting (as LightGBM)": ensemble.HistGradientBoostingClassifier(random_state=seed),
        "gradient boosting": ensemble.GradientBoostingClassifier(random_state=seed),
        "AdaBoost": ensemble.AdaBoostClassifier(random_state=seed),
        "multilayer perceptron": MLPClassifier(random_state=seed),
    }


def _scores(model: Any, rows: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(
        model.decision_function(rows) if isinstance(model, SVC) else model.predict_proba(rows)[:, 1]
    )
