from dataclasses import replace
from pathlib import Path

import pytest

from pipeline.bundle.bundle import Bundle, load_bundle
from training.data.drawings import DataError
from training.data.sample import Labels, PatientKey, Sample
from training.evaluation.lineage import Lineage
from training.finetune.candidate import Tuner, Tuning
from training.finetune.segmentation import reason_to_skip
from training.finetune.split import PatientSplit


def exported(numbers, has_nodule=True):
    patients = (PatientKey(f"patient/{number}", "export-1") for number in numbers)
    return [
        Sample(each.hashed_id, "site", Path(), each.hashed_id, has_nodule, patient=each) for each in patients
    ]


def ids(samples):
    return {sample.id for sample in samples}


def test_a_held_out_patient_stays_so_as_the_data_grows_and_bundles_follow_each_other():
    first = PatientSplit.of(exported(range(100)), Lineage())
    heir = Bundle(load_bundle().manifest, Lineage().after_learning(first.learned).files)
    second = PatientSplit.of(exported(reversed(range(500))), Lineage.of(heir))
    assert ids(first.held_out) < ids(second.held_out)
    assert not ids(first.learned) & ids(second.held_out)
    assert (75 < len(second.held_out) < 125, second.spoiled) == (True, 0)


def test_a_copy_of_a_learned_scan_spoils_a_held_out_patient():
    first = PatientSplit.of(samples := exported(range(100)), Lineage())
    twins = first.learned[0], first.held_out[0]
    joined = [replace(sample, group="joined") if sample in twins else sample for sample in samples]
    second = PatientSplit.of(joined, Lineage().after_learning(first.learned))
    assert not ids(twins) & ids(second.learned + second.held_out)
    assert second.spoiled == 1


def test_a_bundle_that_learned_from_everyone_cannot_be_compared_on_them():
    samples = exported(range(50))
    with pytest.raises(DataError, match="new to the bundle"):
        PatientSplit.of(samples, Lineage().after_learning(samples))


def test_rule_9_a_bundle_holds_no_hash_of_a_hospital_number(tmp_path):
    (path := tmp_path / "scan").write_bytes(b"pixels")
    sample = Sample("own/row-2", "own", path, "patient/abc", True, patient=PatientKey("patient/abc"))
    lineage = Lineage().after_learning([sample])
    assert "abc" not in str(lineage.files)
    assert (lineage.groups_learned([sample]), lineage.untraceable([sample])) == ({"patient/abc"}, ["own"])


def test_the_outline_network_is_not_tuned_on_nodules_alone():
    outlined = [replace(sample, nodules=(None,)) for sample in exported(range(50))]
    assert "healthy frames" in reason_to_skip(outlined + exported(range(4), has_nodule=False))
    assert reason_to_skip(outlined + exported(range(5), has_nodule=False)) is None


def test_only_patients_who_are_new_to_a_bundle_calibrate_it(tmp_path):
    (image := tmp_path / "scan").write_bytes(b"pixels")
    samples = [replace(each, image=image, labels=Labels(malignant=True)) for each in exported(range(100))]
    starter = load_bundle()

    def calibrating(learned):
        parent = Bundle(starter.manifest, starter.files | Lineage().after_learning(learned).files)
        split = PatientSplit.of(samples, Lineage.of(parent))
        return Tuner(parent, Tuning.of(parent, split, None, budget=1, seed=0), split, tmp_path).calibrating

    assert set() < calibrating(samples[:40]) <= {each.group for each in samples[40:]}
    with pytest.raises(DataError, match="new to the bundle"):
        calibrating(samples[:80])
