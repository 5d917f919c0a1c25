"""That the composed studies can be read, and that their scoring notices each kind of fault."""

from copy import deepcopy
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pipeline.core.anatomy import Axis, Side, Structure
from pipeline.phantoms.departments import DISPLAYS
from tests.benchmarks.composed.scoring import Tally, score_study
from tests.benchmarks.composed.tissue import TissueBank
from tests.benchmarks.composed.writing import TRUTH_JSON, write_study
from tests.benchmarks.composed_studies import Reader

# The built-in font, so that this test needs no font package.
STYLES = SimpleNamespace(DISPLAYS=DISPLAYS, NAMES=("Wright, Ann", "Li, Na"))


@pytest.fixture(scope="module")
def study(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("composed")
    write_study(folder, 0, TissueBank(shared_data, held_out=False), STYLES, seed=0)
    truth = TRUTH_JSON.validate_json((folder / "truth.json").read_bytes())
    reader = Reader(folder / "cache")
    findings, _ = reader.analyse(
        sorted({folder / pane.file for pane in truth.panes if pane.target is not None})
    )
    return truth, reader.aggregate(findings)


def faults(truth, result):
    found = []
    score_study(truth, result, Tally(found.append))
    return "\n".join(found)


def nodules_of(truth):
    return [target for target in truth.targets if target.label.structure is Structure.NODULE]


def test_three_nodules_of_real_tissue_are_read_without_a_fault(study):
    assert len(nodules_of(study[0])) == 3
    assert faults(*study) == ""


def test_a_wrong_number_is_noticed(study):
    truth = deepcopy(study[0])
    for target in nodules_of(truth):
        target.dimensions[Axis.LENGTH] += 0.1
    assert "wrong, and taken silently" in faults(truth, study[1])


def test_a_nodule_that_is_listed_twice_is_noticed(study):
    truth, result = study
    assert "NOT Nodules listed once" in faults(truth, replace(result, nodules=result.nodules * 2))


def test_a_merge_across_sides_is_noticed(study):
    truth, result = deepcopy(study[0]), study[1]
    file = result.nodules[0].views[0].sop_uid
    for pane in truth.panes:
        if pane.file == file:
            pane.side = Side.LEFT if pane.side is Side.RIGHT else Side.RIGHT
    assert "merged across sides" in faults(truth, result)
