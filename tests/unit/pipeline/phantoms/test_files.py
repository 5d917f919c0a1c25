import json
import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pydicom
import pytest
import typer
from typer.testing import CliRunner

from pipeline.core.anatomy import Plane
from pipeline.dicom.header import Patient, Region, RegionKind
from pipeline.dicom.image import read_header
from pipeline.phantoms.dicom import Exam, save, to_dicom
from pipeline.phantoms.screen import ScreenStyle
from pipeline.phantoms.study import random_study
from worker.cli.phantoms import phantoms

REGION = Region(RegionKind.TISSUE, 10, 5, 131, 121, (0.25, 0.3125))


def run(*arguments):
    app = typer.Typer()
    app.command()(phantoms)
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.mark.parametrize("shape", [(121, 131), (121, 131, 3)])
@pytest.mark.parametrize("frames", [1, 3])
def test_any_pixels_become_valid_dicom_and_come_back_unchanged(tmp_path, shape, frames):
    pixels = np.random.default_rng(0).integers(256, size=(frames, *shape), dtype=np.uint8)
    path = save(
        to_dicom(list(pixels), Exam(), regions=[REGION], pixel_aspect=1.25, plane=Plane.TRANSVERSE),
        tmp_path / "image.dcm",
    )
    assert np.array_equal(pydicom.dcmread(path).pixel_array, pixels.squeeze())
    report = subprocess.run(["dciodvfy", path], capture_output=True, text=True, check=False).stderr
    assert ("USMultiFrameImage" if frames > 1 else "USImage") in report
    assert "Error" not in report


def test_the_header_reads_back(tmp_path):
    exam = Exam("a", Patient("ID-1", "SITE", "SYNTHETIC^ONE", 17), description="US NECK")
    dataset = to_dicom(np.zeros((121, 131), np.uint8), exam, 2, regions=[REGION], pixel_aspect=1.25)
    header = read_header(save(dataset, tmp_path / "image.dcm"))
    assert (header.study_uid, header.sop_uid) == (exam.study_uid, exam.sop_uid(2))
    assert (header.patient, header.study_description) == (exam.patient, "US NECK")
    assert header.regions == (REGION,)
    assert header.synthetic


@pytest.mark.parametrize("told", [True, False])
def test_headers_give_scale_and_plane_unless_told_not_to(tmp_path, told):
    study = replace(random_study(1, healthy=0), calibrated=told, names_planes=told)
    headers = [read_header(path) for path in study.write(tmp_path)]
    assert [header.plane for header in headers] == (
        ["transverse", "longitudinal"] if told else ["unknown"] * 2
    )
    assert all(bool(header.regions) == told for header in headers)


def test_real_pixels_are_not_called_synthetic(tmp_path):
    dataset = to_dicom(np.zeros((121, 131), np.uint8), Exam(synthetic=False))
    assert not read_header(save(dataset, tmp_path / "image.dcm")).synthetic


@pytest.mark.parametrize("pixels", [np.zeros((8, 8), np.float32), np.zeros((5, 8, 8), np.uint8)])
def test_what_is_not_a_frame_is_refused(pixels):
    with pytest.raises(ValueError, match="a frame is uint8"):
        to_dicom(pixels, Exam())


def test_different_studies_share_no_uid():
    small = ScreenStyle(150, 200)
    studies = [
        random_study(1, screen=small),
        random_study(2, screen=small),
        random_study(1, nodules=2, screen=small),
        random_study(1, screen=ScreenStyle(150, 201)),
    ]
    uids = [dataset.SOPInstanceUID for study in studies for dataset in study.datasets()]
    assert len(set(uids)) == len(uids)


def test_the_command_writes_the_same_bytes_each_time(tmp_path):
    def written():
        assert run(tmp_path, "--studies", 2).exit_code == 0
        return {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    first = written()
    assert len(first) == 8 + 13 + 2
    assert written() == first


def test_the_truth_outlines_the_nodule_in_the_file_that_it_names(tmp_path):
    run(tmp_path, "--studies", 1, "--seed", 7, "--cine-frames", 3)
    (nodule,) = json.loads((tmp_path / "truth/phantom-7.json").read_text())["nodules"]
    headers = {header.sop_uid: header for header in map(read_header, tmp_path.rglob("*.dcm"))}
    widths = []
    for view in nodule["views"]:
        header = headers[view["sop_uid"]]
        assert view["frame"] <= header.frames
        widths.append(cv2.boundingRect(np.array(view["outline"]))[2] * header.regions[0].mm_per_pixel[0])
    assert len(widths) == 6
    assert max(widths) == pytest.approx(nodule["size_mm"], abs=0.4)
    assert max(nodule["dimensions_mm"]) == pytest.approx(nodule["size_mm"], abs=0.6)


def test_the_command_leaves_another_study_alone(tmp_path):
    run(tmp_path, "--studies", 1, "--nodules", 2)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert run(tmp_path, "--studies", 1, "--nodules", 0).exit_code == 2
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before
