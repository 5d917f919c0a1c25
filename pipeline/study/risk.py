"""A nodule's learned risk, at the site's prevalence of cancer."""

from collections.abc import Mapping

from pipeline.bundle.manifest import LabelScale
from pipeline.study.result import Risk

DEFAULT_PREVALENCE = 0.1
HIGH_RISK = {"malignancy": 0.2, "suspicion": 0.5}
"""The probability from which a risk contradicts a benign category. ACR's TR5 begins at 20%."""


def risk_of(scores: Mapping[str, float], labels: LabelScale, prevalence: float) -> Risk | None:
    """Shift a two-class bundle's score from the bundle's prevalence to the site's, by Bayes' rule."""
    if labels.system or not scores:
        return None
    score = scores[labels.classes[-1]]
    if labels.meaning != "malignancy" or labels.prevalence is None:
        return Risk("suspicion", score)
    malignant = score * prevalence / labels.prevalence
    benign = (1 - score) * (1 - prevalence) / (1 - labels.prevalence)
    return Risk("malignancy", malignant / (malignant + benign), prevalence)


def is_high(risk: Risk) -> bool:
    return risk.probability >= HIGH_RISK[risk.meaning]
