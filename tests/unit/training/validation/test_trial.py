import json
from dataclasses import replace

import pytest

from pipeline.bundle.bundle import assemble_bundle, graph_file, load_bundle, save_bundle
from pipeline.core.errors import BundleError
from pipeline.core.graphs import BUNDLE_GRAPHS
from tests.support.evaluations import Row, evaluation_of, graded
from training.data.sample import Labels, LabelSource, PatientKey, Sources
from training.evaluation.lineage import Lineage
from training.validation import trial as trials
from training.validation.criteria import TrialError

PLAN = 'reference = "blinded"\nthresholds.kappa = { at_least = 0.6, patients = 60 }\n'


class Hospital:
    """Its bundle grades one patient in ten wrongly, and has learned from the first twenty."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.bundle, self.out = folder, folder / "bundle", folder / "validated"
        truths = ["3", "5", "5"] * 70
        said = [{"3": "5", "5": "3"}[truth] if not n % 10 else truth for n, truth in enumerate(truths)]
        rows = [
            Row(graded(one), Labels(truth, truth == "5")) for one, truth in zip(said, truths, strict=True)
        ]
        made = evaluation_of(rows, folder)
        self.samples = [replace(each, patient=PatientKey(each.group, "export-1")) for each in made.samples]
        files = {graph_file(graph): b"" for graph in BUNDLE_GRAPHS} | Lineage().after_learning(
            self.samples[:20]
        ).files
        save_bundle(assemble_bundle(made.manifest, files), self.bundle)
        (self.bundle / "MODEL_CARD.md").write_text(
            f"# {load_bundle(self.bundle).id}\n\nStatus: **research**."
        )
        self.served = []
        monkeypatch.setattr(
            trials, "run_inference", lambda _, given, *__: self.served.append(given) or made.served[0]
        )

    def read(self, numbers, source=LabelSource.BLINDED):
        return [replace(self.samples[number], sources=Sources(*[source] * 7)) for number in numbers]

    def plan(self, text=PLAN, today=None):
        (path := self.folder / "plan.toml").write_text(text)
        return trials.plan_trial(self.bundle, trials.read_plan(path), today or self.read(range(1)))

    def judge(self, samples):
        return trials.judge_trial(self.bundle, samples, self.out, backend="cpu", cache=self.folder)


@pytest.fixture
def hospital(tmp_path, monkeypatch):
    return Hospital(tmp_path, monkeypatch)


def test_rule_8_a_passed_trial_makes_a_validated_bundle_with_an_id_of_its_own(hospital):
    before = load_bundle(hospital.bundle).id
    hospital.plan()
    trial = hospital.judge(hospital.read(range(210)))
    research, validated = load_bundle(hospital.bundle), load_bundle(hospital.out)
    assert (trial.passed, trial.evidence.patients, validated.manifest.trials) == (True, 190, (trial,))
    assert (research.id, research.manifest.status) == (before, "research")
    assert (validated.id != before, validated.manifest.status) == (True, "validated")
    card = (hospital.out / "MODEL_CARD.md").read_text()
    assert all(
        part in card for part in (validated.id, "**validated**", ": passed", "| 0.6 to 1 | 190 | 60 | yes |")
    )


def test_rule_8_the_status_is_lost_with_the_evidence_or_the_model(hospital):
    hospital.plan()
    hospital.judge(hospital.read(range(210)))
    manifest = json.loads((path := hospital.out / "manifest.json").read_text())
    for change in ({"trials": []}, {"find": manifest["find"] | {"detection_threshold": 0.9}}):
        path.write_text(json.dumps(manifest | change))
        with pytest.raises(BundleError, match="no trial that this very model passed"):
            load_bundle(hospital.out)


def test_the_bound_is_judged_and_not_the_value_and_only_once(hospital):
    hospital.plan(PLAN.replace("0.6", "0.7"))
    trial = hospital.judge(hospital.read(range(90)))
    assert (trial.evidence.figures["kappa"].value > 0.7, trial.passed, hospital.out.exists()) == (
        True,
        False,
        False,
    )
    with pytest.raises(TrialError, match="has been judged"):
        hospital.judge(hospital.read(range(210)))
    hospital.plan()
    assert hospital.judge(hospital.read(range(210))).evidence.patients == 120
    assert [each.passed for each in load_bundle(hospital.out).manifest.trials] == [False, True]


@pytest.mark.parametrize("source", [LabelSource.ACCEPTED, LabelSource.CORRECTED, None])
def test_labels_given_in_sight_of_the_model_never_count(hospital, source):
    hospital.plan()
    with pytest.raises(TrialError, match="kappa has 0 of 60"):
        hospital.judge(hospital.read(range(210), source))


def test_nothing_is_served_without_a_plan_or_before_there_are_enough_new_patients(hospital):
    with pytest.raises(TrialError, match="No trial is planned"):
        hospital.judge(hospital.read(range(210)))
    assert hospital.plan(today=hospital.read(range(10, 160))) == 150
    with pytest.raises(TrialError, match="kappa has 50 of 60"):
        hospital.judge(hospital.read(range(210)))
    assert hospital.served == []


def test_pathology_is_a_reference_too_and_an_auc_counts_its_rarer_class(hospital):
    hospital.plan('reference = "pathology"\nthresholds.pathology_auc = { at_least = 0.8, patients = 50 }')
    with pytest.raises(TrialError, match="has 43 of 50"):
        hospital.judge(hospital.samples[:150])
    assert hospital.judge(hospital.samples).passed


def test_patients_that_cannot_be_traced_need_the_sites_word(hospital):
    others = [replace(each, patient=PatientKey(each.group, "export-2")) for each in hospital.read(range(5))]
    with pytest.raises(TrialError, match="learned from export-1"):
        hospital.plan(today=others)
    assert hospital.plan(f'other_patients = ["export-1"]\n{PLAN}', others) == 5


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.6", "0.1", "kappa of at least 0.4"),
        ("kappa", "sensitivity_4A", "kappa of at least 0.4"),
        ("60", "5", "30 patients or more"),
        ("kappa", "dice", "no figure 'dice'"),
        ("at_least", "at_most", "takes `at_least`"),
        ("blinded", "accepted", "not a valid plan"),
    ],
)
def test_a_plan_that_would_prove_nothing_is_refused(hospital, old, new, cause):
    with pytest.raises(TrialError, match=cause):
        hospital.plan(PLAN.replace(old, new))
