"""Records a validation trial's plan in a bundle's folder, and later its result."""

import hashlib
import tomllib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from pipeline.backends.backend import BackendChoice
from pipeline.bundle.bundle import STARTER, Bundle, assemble_bundle, load_bundle, save_bundle
from pipeline.bundle.manifest import BundleStatus, Evidence, Measurement, Plan, Trial
from training.data.digest import sample_digest
from training.data.sample import Sample
from training.evaluation.card import MODEL_CARD, with_trial
from training.evaluation.evaluation import Evaluation
from training.evaluation.figures import Figures
from training.evaluation.inference import run_inference
from training.evaluation.lineage import Lineage
from training.grading.experiment import check_scale
from training.validation.criteria import Criteria, TrialError


def read_plan(path: Path) -> Plan:
    try:
        return Plan.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise TrialError(f"{path} is not a readable TOML file: {error}") from error
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
        raise TrialError(f"{path} is not a valid plan. {'; '.join(problems)}") from error


def plan_trial(folder: Path, plan: Plan, samples: Sequence[Sample]) -> int:
    """Record a plan, and return how many patients it excludes.

    Patients who already have the reference standard are excluded, because their results may be known.
    """
    bundle = _open(folder)
    criteria, lineage = Criteria.of(plan, bundle.manifest), Lineage.of(bundle)
    criteria.check()
    _check_traceable(lineage, plan, samples)
    known = criteria.referenced(samples)
    trial = Trial(model=bundle.manifest.fingerprint, planned_at=_now(), plan=plan)
    save_bundle(_with(bundle, (*bundle.manifest.trials, trial), lineage.after_judging(known)), folder)
    return len({sample.group for sample in known})


def judge_trial(
    folder: Path, samples: Sequence[Sample], out: Path, *, backend: BackendChoice, cache: Path
) -> Trial:
    """Evaluate the planned trial, only once. If it passes, write the validated bundle to `out`."""
    bundle = _open(folder)
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise TrialError(f"{out} is not empty. Choose a new folder for the validated bundle.")
    *earlier, trial = bundle.manifest.trials or [None]
    if trial is None or trial.model != bundle.manifest.fingerprint:
        raise TrialError(f"No trial is planned for {bundle.id}. Run `thyrad-train plan` first.")
    if trial.evidence and not trial.passed:
        raise TrialError("This trial has been judged, and failed. Plan another, for patients still to come.")
    if not trial.evidence:
        criteria, lineage = Criteria.of(trial.plan, bundle.manifest), Lineage.of(bundle)
        new = _new_patients(criteria, lineage, samples)
        trial = trial.model_copy(update={"evidence": _evidence(folder, criteria, new, backend, cache)})
        bundle = _with(bundle, (*filter(None, earlier), trial), lineage.after_judging(new))
        save_bundle(bundle, folder)
        _write_card(folder, with_trial(_card(folder), trial))
    if trial.passed:
        _promote(bundle, _card(folder), out)
    return trial


def _open(folder: Path) -> Bundle:
    if not folder.is_dir() or folder.resolve() == STARTER.resolve():
        raise TrialError(
            f"A trial is recorded in the bundle's folder, and {folder} is not one of your own. "
            f"Unpack an archive, or copy the starter from {STARTER}."
        )
    bundle = load_bundle(folder)
    if bundle.manifest.status is BundleStatus.VALIDATED:
        raise TrialError(f"{bundle.id} is validated already.")
    return bundle


def _check_traceable(lineage: Lineage, plan: Plan, samples: Sequence[Sample]) -> None:
    if unknown := [name for name in lineage.untraceable(samples) if name not in plan.other_patients]:
        raise TrialError(
            f"The bundle learned from {', '.join(unknown)}, whose patients cannot be recognised in this "
            "data. If the trial holds none of them, list those names under `other_patients` in the plan."
        )


def _new_patients(criteria: Criteria, lineage: Lineage, samples: Sequence[Sample]) -> list[Sample]:
    """Return the eligible samples. Too few are refused before inference, so waiting reveals no result."""
    _check_traceable(lineage, criteria.plan, samples)
    met = lineage.groups_learned(samples) | lineage.groups_judged(samples)
    new = criteria.referenced(sample for sample in samples if sample.patient and sample.group not in met)
    check_scale(criteria.classes, new)
    counts = criteria.patients(new)
    if short := [
        f"{name} has {counts[name]} of {threshold.patients}"
        for name, threshold in criteria.plan.thresholds.items()
        if counts[name] < threshold.patients
    ]:
        raise TrialError(f"Too few new patients so far: {'; '.join(short)}. The trial stays open.")
    return new


def _evidence(
    folder: Path, criteria: Criteria, samples: Sequence[Sample], backend: BackendChoice, cache: Path
) -> Evidence:
    served, folds = run_inference(folder, samples, backend, cache), {sample.group: 0 for sample in samples}
    figures = Figures.of(Evaluation(served.bundle_id, "", [], samples, folds, [served], criteria.classes))
    counts = criteria.patients(samples)
    return Evidence(
        judged_at=_now(),
        patients=figures.patients,
        scanners=tuple(sorted({sample.scanner for sample in samples} - {""})),
        data=hashlib.sha256(b"".join(sorted(map(sample_digest, samples)))).hexdigest(),
        figures={
            name: Measurement(
                label=figure.label, value=figure.value, interval=figure.interval, patients=counts[name]
            )
            for name, figure in figures.chosen(*criteria.plan.thresholds).items()
        },
    )


def _with(bundle: Bundle, trials: tuple[Trial, ...], lineage: Lineage) -> Bundle:
    return assemble_bundle(
        bundle.manifest.model_copy(update={"trials": trials}), bundle.files | lineage.files
    )


def _promote(bundle: Bundle, card: str, out: Path) -> None:
    """Save the bundle as validated. Its id changes, so earlier results stay marked as research."""
    validated = Bundle(bundle.manifest.model_copy(update={"status": BundleStatus.VALIDATED}), bundle.files)
    save_bundle(validated, out)
    status = f"**{BundleStatus.RESEARCH}**", f"**{BundleStatus.VALIDATED}**"
    _write_card(out, card.replace(bundle.id, validated.id, 1).replace(*status, 1))


def _card(folder: Path) -> str:
    return (folder / MODEL_CARD).read_text(encoding="utf-8") if (folder / MODEL_CARD).exists() else ""


def _write_card(folder: Path, text: str) -> None:
    (folder / MODEL_CARD).write_text(text, encoding="utf-8")


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
