from tests.faults.run import fault_run
from tests.faults.strikes import STRIKES


def test_rule_1_and_9_nothing_is_lost_doubled_or_leaked_under_each_kind_of_fault(tmp_path):
    outcome = fault_run(tmp_path, studies=30, faults=len(STRIKES), seed=1)
    assert outcome.problems == []
    assert all(outcome.caught[strike][0] > 0 for strike in STRIKES)
    assert outcome.counts["studies"] >= 30 and outcome.counts["nodules"] > 0
    assert outcome.counts["objects offered again"] > 0 and outcome.counts["messages offered again"] > 0
