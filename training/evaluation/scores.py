"""`scores.json`: each case's label and probability at each cut, kept for paired comparisons."""

from typing import Self

from pipeline.bundle.manifest import ManifestSection
from training.evaluation.cases import Predictions

SCORES = "scores.json"


class CutScores(ManifestSection):
    positive: list[bool]
    probability: list[float]


class Scores(ManifestSection):
    cases: list[str]
    groups: list[str]
    cuts: dict[str, CutScores]

    @classmethod
    def of(cls, answers: Predictions) -> Self:
        columns = {cut.name: answers.at(cut) for cut in answers.question.cuts}
        return cls(
            cases=[case.id for case in answers.cases],
            groups=answers.groups.tolist(),
            cuts={
                name: CutScores(positive=positive.tolist(), probability=probability.tolist())
                for name, (positive, probability) in columns.items()
            },
        )
