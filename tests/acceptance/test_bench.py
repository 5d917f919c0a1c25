"""`thyrad bench`, as an operator runs it."""

import zipfile

import numpy as np
import pytest

from pipeline.inference.parity import Parity
from pipeline.phantoms.dicom import Exam, save, to_dicom
from pipeline.phantoms.study import random_study
from tests.support.commands import Thyrad
from tests.support.site import MANIFEST
from worker.cli.benchmark import samples
from worker.cli.benchmark.advice import counts_to_try, suggested
from worker.cli.benchmark.result import BenchmarkResult
from worker.cli.benchmark.runner import Timing
from worker.cli.terminal import console
from worker.common.worker_info import Model


@pytest.fixture
def thyrad(tmp_path):
    return Thyrad(tmp_path)


def timing(processes, rate, megabytes=400):
    return Timing(processes, rate, cpu_ms=10, stage_ms={"find": 10}, peak_megabytes=megabytes)


def test_it_sizes_a_node_on_the_operators_files_and_touches_no_database(thyrad, tmp_path):
    files = random_study(5, nodules=0, healthy=2).write(tmp_path / "Anna Berg")
    unusable = f"sqlite:///{tmp_path}/missing/thyrad.db"
    (found,) = thyrad.json("bench", *files, "--seconds", 0, processes=1, database_url=unusable)
    assert found["sample"] == {"images": 2, "synthetic": False}
    (alone,) = found["timings"]
    assert alone["studies_a_day"] == pytest.approx(alone["frames_per_second"] * 86_400 / 30, rel=0.05)
    assert {"decode", "views", "find"} <= alone["stage_ms"].keys()
    assert 100 < alone["peak_megabytes"] < 1024
    assert found["suggested_processes"] == 1
    # The files show no nodule, so the phantoms supply those that are compared.
    assert found["parity"]["holds"]
    assert found["parity"]["matched"] > 0
    assert found["backend"].endswith(", INT8)")
    assert not (tmp_path / "home").exists()


def test_paths_without_an_image_are_an_error_and_not_a_phantom_run(thyrad, tmp_path):
    (letter := tmp_path / "letter.txt").write_text("Dear colleague")
    assert "No ultrasound image" in thyrad.run("bench", letter, expect=4).stderr


def test_a_sample_is_bounded_and_copies_only_what_is_in_an_archive(tmp_path, monkeypatch):
    blank, scratch = np.zeros((64, 64), np.uint8), tmp_path / "scratch"
    scratch.mkdir()
    loose = [save(to_dicom(blank, Exam(), number), tmp_path / f"{number}.dcm") for number in range(3)]
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.write(loose.pop(), "image.dcm")
        archive.writestr("letter.txt", "Dear colleague")
    drawn = samples.sample_images([*loose, tmp_path / "more.zip"], scratch)
    assert sorted(path.parent for path in drawn) == [tmp_path, tmp_path, scratch]
    monkeypatch.setattr(samples, "MAX_FRAMES", 1)
    assert len(samples.sample_images(loose, scratch)) == 1


def test_no_more_processes_are_tried_than_fit_in_memory():
    assert counts_to_try(16, 64_000, timing(1, 100)) == [8, 16]
    assert counts_to_try(16, 2_000, timing(1, 100)) == [2, 4]
    assert counts_to_try(16, 300, timing(1, 100)) == counts_to_try(1, 64_000, timing(1, 100)) == []


def test_processes_that_add_nothing_are_not_suggested():
    assert suggested([timing(1, 100), timing(8, 780), timing(16, 800)]).processes == 8
    assert suggested([timing(1, 100), timing(8, 780), timing(16, 1400)]).processes == 16


def test_a_node_that_departs_from_fp32_is_told_so(capsys):
    parity = Parity(images=1, other_outcomes=0, unmatched=0, other_levels=0, dice=(1.0,), gaps=(0.06,))
    verdict = BenchmarkResult(Model("first", MANIFEST, "cpu"), 1, True, 2, 8000, 30, [timing(2, 200)], parity)
    console().print(verdict.as_text())
    shown = capsys.readouterr().out
    assert "Parity with FP32 FAILS" in shown
    assert "THYRAD_PROCESSES=2, and 800 MB" in shown
    assert not verdict.as_json()["parity"]["holds"]
