"""That the benchmark runs, and would notice a disagreement. Nothing here depends on a time."""

import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.findings import ImageFindings
from pipeline.outcomes import Outcome, Reason
from tests.benchmarks.agreement import compare
from tests.support.sightings import HEALTHY, box, image, kwak_scores, sighting

FOUND = {"1": image(sighting()), "2": HEALTHY}


def test_both_services_run_and_find_the_same_nodules(shared_data):
    command = [sys.executable, "-m", "tests.benchmarks.service", "--data", shared_data, "--studies", "2"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    for expected in ("of 60 images", "read and decode", "find graph", "grade graph", "times as fast"):
        assert expected in result.stdout


def test_an_outline_may_move_by_a_pixel():
    assert compare(FOUND, FOUND | {"1": image(sighting(outline=box(101, 80, 140, 80)))}).holds


@pytest.mark.parametrize(
    "other",
    [
        FOUND | {"1": HEALTHY},
        FOUND | {"1": image(sighting(outline=box(140, 80, 140, 80)))},
        FOUND | {"1": image(sighting(scores=kwak_scores({"4B": 0.9, "5": 0.1})))},
        FOUND | {"2": image(sighting())},
        FOUND | {"2": ImageFindings(Outcome.SKIPPED, Reason.NO_TISSUE)},
        {"1": FOUND["1"]},
    ],
    ids=["missed", "elsewhere", "other grade", "one more", "skipped", "lost"],
)
def test_a_difference_is_noticed(other):
    assert not compare(FOUND, other).holds


def test_finding_nothing_is_no_agreement():
    assert not compare({"2": HEALTHY}, {"2": HEALTHY}).holds
