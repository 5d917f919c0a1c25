"""That the benchmark runs, and would notice a disagreement. Nothing here depends on a time."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest

from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.dicom.image import open_image
from pipeline.inference.parity import compare
from tests.benchmarks.ratios import agree
from tests.benchmarks.screens import Scans
from tests.benchmarks.sides import files_in
from tests.benchmarks.workload import JPEG, SCANNERS, write_studies
from tests.support.detections import HEALTHY, box, detection, image, kwak_scores

FOUND = [image(detection()), HEALTHY]


def test_the_three_services_run_and_find_the_same_nodules(shared_data):
    small = "--data", shared_data, "--studies", "1", "--stills", "3"
    command = [sys.executable, "-m", "tests.benchmarks.service", "ratios", "stages", *small]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("4 of 4 images have the same outcome") == 2
    for expected in ("decode", "rest of the worker", "textbook baseline", "careful baseline", "bare graphs"):
        assert expected in result.stdout


def test_each_scanner_writes_what_it_says_and_both_readers_see_the_same(shared_data, tmp_path):
    write_studies(shared_data, tmp_path, len(SCANNERS), seed=1, stills=1, loop_frames=0)
    for scanner, path in zip(SCANNERS, files_in(tmp_path), strict=True):
        dataset = pydicom.dcmread(path)
        assert dataset.file_meta.TransferSyntaxUID == scanner.stills
        assert dataset.pixel_array.shape == (scanner.rows, scanner.columns, *[3] * scanner.colour)
        with open_image(path) as opened:
            (ours,) = opened.frames([0])
        difference = np.abs(dataset.pixel_array.astype(int) - ours)
        assert difference.mean() < 1 if scanner.stills == JPEG else not difference.any()


def test_the_heavy_workload_has_no_healthy_scan(shared_data, tmp_path, monkeypatch):
    asked, still = [], Scans.still
    monkeypatch.setattr(Scans, "still", lambda scans, nodule: asked.append(nodule) or still(scans, nodule))
    write_studies(
        shared_data, tmp_path, 2, 1, stills=2, loop_frames=2, scanners=[SCANNERS[3]] * 2, heavy=True
    )
    assert asked == [True] * 6


def test_an_outline_may_move_by_a_pixel():
    assert agree(compare(FOUND, [image(detection(outline=box(101, 80, 140, 80))), HEALTHY]))


@pytest.mark.parametrize(
    "other",
    [
        [HEALTHY, HEALTHY],
        [image(detection(outline=box(140, 80, 140, 80))), HEALTHY],
        [image(detection(scores=kwak_scores({"4B": 0.9, "5": 0.1}))), HEALTHY],
        [FOUND[0], image(detection())],
        [FOUND[0], ImageFindings(Outcome.SKIPPED, Reason.NO_TISSUE)],
    ],
    ids=["missed", "elsewhere", "other grade", "one more", "skipped"],
)
def test_a_difference_is_noticed(other):
    assert not agree(compare(FOUND, other))


def test_finding_nothing_is_no_agreement():
    assert not agree(compare([HEALTHY], [HEALTHY]))
