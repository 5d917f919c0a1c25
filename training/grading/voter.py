"""A classifier with its calibration: the graph's columns in, probabilities out."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from torch import Tensor, nn

from training.grading.calibration import fit_calibration
from training.grading.classifier import Classifier, FeatureMatrix
from training.grading.lowering.linear import Select, evaluate

Fit = Callable[[FeatureMatrix], Classifier]


@dataclass(frozen=True)
class VoterSpec:
    """How to fit a voter's classifier, and which columns the voter uses."""

    fit: Fit
    inputs: tuple[str, ...]
    """The classifier's columns."""
    scores: tuple[str, ...]
    """The network's own evidence, which is mixed in at `network_share`."""
    network_share: float = 0


class Voter(nn.Sequential):
    """One member of the grader's ensemble: a classifier followed by its calibration."""

    def __init__(
        self, spec: VoterSpec, examples: FeatureMatrix, classifier: nn.Module, calibration: nn.Module
    ) -> None:
        inputs, scores = (Select(examples.places(names)) for names in (spec.inputs, spec.scores))
        super().__init__(inputs, classifier, scores, calibration)
        self.network_share = spec.network_share

    def forward(self, columns: Tensor) -> Tensor:
        inputs, classifier, scores, calibration = self
        evidence = classifier(inputs(columns))
        if self.network_share:
            evidence = (1 - self.network_share) * evidence + self.network_share * scores(columns)
        probabilities: Tensor = calibration(evidence)
        return probabilities


def fit_voter(spec: VoterSpec, learned: FeatureMatrix, calibrating: FeatureMatrix) -> Classifier:
    """Fit a classifier, and calibrate it on rows that neither it nor the network was trained on."""
    classifier = spec.fit(learned.only(spec.inputs))
    evidence = evaluate(Voter(spec, learned, classifier.module, nn.Identity()), calibrating.columns)
    calibration = fit_calibration(evidence, calibrating.answers)
    return replace(classifier, module=Voter(spec, learned, classifier.module, calibration))
