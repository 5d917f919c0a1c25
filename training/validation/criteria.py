"""The figures that a plan may set thresholds on, and the patients that each is counted over."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pipeline.bundle.manifest import Manifest, Plan
from pipeline.core.errors import ThyradError
from training.data.sample import Labels, Sample, blinded_only
from training.evaluation.cases import GradingTask
from training.evaluation.external import learned_classes
from training.evaluation.provenance import Provenance
from training.grading.target import PATHOLOGY, Classes, Target

MIN_PATIENTS = 30
MIN_ASKED = {"kappa": 0.4, "auc": 0.7}
"""A plan must ask for one of these. Sensitivity alone could be met by calling everything suspicious."""
LOWER_IS_BETTER = ("healthy_flagged",)


class TrialError(ThyradError):
    """A trial cannot be planned or evaluated."""


@dataclass(frozen=True)
class Criteria:
    """A trial's plan, with the classes that it is evaluated on."""

    plan: Plan
    classes: Classes

    @classmethod
    def of(cls, plan: Plan, manifest: Manifest) -> "Criteria":
        if plan.system:
            return cls(plan, Classes(Target(plan.system)))
        return cls(plan, learned_classes(manifest.labels, Provenance.of(manifest)))

    def referenced(self, samples: Iterable[Sample]) -> list[Sample]:
        """Return the samples that have the reference standard, with only its labels."""
        if self.plan.reference == "blinded":
            return blinded_only(samples)
        return [
            replace(sample, nodules=(), labels=Labels(malignant=sample.labels.malignant))
            for sample in samples
            if sample.labels.malignant is not None
        ]

    def patients(self, samples: Sequence[Sample]) -> dict[str, int]:
        """Count the patients behind each figure, from the labels alone. An AUC counts its rarer class."""
        if self.plan.reference == "pathology" and self.classes.target.system:
            truths = _truths(Classes(PATHOLOGY), samples)
            return {"pathology_auc": min(truths.count(0), truths.count(1))}
        question, truths = GradingTask.learned(self.classes), _truths(self.classes, samples)
        overall = ("kappa", "accuracy", "within_one", "coverage") if question.is_ordinal else ("accuracy",)
        counts = dict.fromkeys(overall, len(truths))
        for cut in question.main_cuts:
            above = sum(truth >= cut.index for truth in truths)
            below = len(truths) - above
            sides = {"auc": min(above, below), "sensitivity": above, "specificity": below}
            counts |= {f"{name}_{cut.name}": count for name, count in sides.items()}
        if self.plan.reference == "blinded":
            counts["nodule_found"] = len({sample.group for sample in samples if sample.has_nodule})
            counts["detection"] = len({sample.group for sample in samples if sample.nodules})
            counts["healthy_flagged"] = len({sample.group for sample in samples if not sample.has_nodule})
        return counts

    def check(self) -> None:
        """Raise `TrialError` if the plan is invalid or asks for too little."""
        thresholds, known = self.plan.thresholds, self.patients([])
        if self.plan.reference == "blinded" and not self.classes.target.system:
            raise TrialError(
                "The bundle learned no grades. Judge it on pathology, or give the plan a system."
            )
        for name, threshold in thresholds.items():
            bound = "at_most" if name in LOWER_IS_BETTER else "at_least"
            if name not in known:
                raise TrialError(f"This trial has no figure {name!r}. Choose from: {', '.join(known)}.")
            if threshold.model_fields_set != {bound, "patients"}:
                raise TrialError(f"The threshold on {name} takes `{bound}` and `patients`.")
            if threshold.patients < MIN_PATIENTS:
                raise TrialError(f"The threshold on {name} must ask for {MIN_PATIENTS} patients or more.")
        if not any(
            kind in name.split("_") and threshold.at_least >= least
            for name, threshold in thresholds.items()
            for kind, least in MIN_ASKED.items()
        ):
            raise TrialError(
                f"A plan must ask for a kappa of at least {MIN_ASKED['kappa']}, "
                f"or an AUC of at least {MIN_ASKED['auc']}."
            )


def _truths(classes: Classes, samples: Sequence[Sample]) -> list[int]:
    """Each patient's most suspicious label."""
    highest: dict[str, int] = defaultdict(int)
    for sample in samples:
        if (index := classes.index(sample.labels)) is not None:
            highest[sample.group] = max(highest[sample.group], index)
    return list(highest.values())
