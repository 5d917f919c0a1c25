"""TN5000 and the carotid frames, as their publishers lay them out."""

import cv2
import numpy as np
import pytest

from training.data.drawings import BoxDrawing, DataError
from training.data.folds import TEST_FOLD, assign_folds, calibration_groups
from training.data.sets import read_samples
from training.data.tn5000 import read_tn5000
from training.runs.run import Run

XML = """<annotation><object><name>{}</name>
<bndbox><xmin>10</xmin><ymin>20</ymin><xmax>50</xmax><ymax>44</ymax></bndbox></object></annotation>"""


def picture(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(path, np.random.default_rng(seed).integers(256, size=(64, 96), dtype=np.uint8))


def tn5000(folder, numbers, test):
    for part in ("Annotations", "ImageSets/Main"):
        (folder / part).mkdir(parents=True)
    for number in numbers:
        picture(folder / f"JPEGImages/{number:06}.jpg", number)
        (folder / f"Annotations/{number:06}.xml").write_text(XML.format(number % 2))
    (folder / "ImageSets/Main/test.txt").write_text("".join(f"{number:06}\r\n" for number in test))
    return folder


def test_neighbours_share_a_group_and_each_image_is_a_case(tmp_path):
    tn5000(tmp_path / "TN5000_forReview", [1, 50, 51], test=[])
    first, second, third = read_samples([tmp_path])
    assert first.group == second.group != third.group
    assert first.case != second.case
    assert (first.boxes, first.nodules, first.has_nodule) == ((BoxDrawing(10, 20, 50, 44),), (), True)
    assert (first.labels.malignant, second.labels.malignant) == (True, False)


def test_a_test_list_of_whole_blocks_is_the_test_fold_and_one_dealt_at_random_is_not(tmp_path):
    numbers = [block * 50 + place for block in range(12) for place in (1, 2)]
    whole = read_tn5000(tn5000(tmp_path / "whole", numbers, test=[101, 102]))
    folds = assign_folds(whole)
    assert [each.id for each in whole if folds[each.group] == TEST_FOLD] == ["tn5000/000101", "tn5000/000102"]
    dealt = read_tn5000(tn5000(tmp_path / "dealt", numbers, test=numbers[::2]))
    assert set(assign_folds(dealt).values()) == set(range(5))
    assert not any(each.test_only for each in dealt)
    assert len(calibration_groups(dealt)) == 3


@pytest.mark.parametrize(("only_fold", "kept"), [(0, True), (1, False), (None, False)])
def test_the_test_list_is_left_out_of_a_run_that_would_learn_from_it(tmp_path, only_fold, kept):
    data = tn5000(tmp_path / "tn5000", [1, 51, 101], test=[51])
    run = Run.start(tmp_path / "run", [data], 0, "a-bundle", only_fold)
    assert ("tn5000/000051" in {each.id for each in run.samples}) is kept


def test_another_voc_set_is_not_taken_for_biopsies(tmp_path):
    with pytest.raises(DataError, match="holds no manifest"):
        read_samples([tn5000(tmp_path / "voc" / "pets", [1], test=[])])


@pytest.mark.parametrize("text", ["<annotation>", "<annotation/>", XML.format("cat")])
def test_a_damaged_annotation_is_named(tmp_path, text):
    (tn5000(tmp_path / "tn5000", [7], test=[]) / "Annotations/000007.xml").write_text(text)
    with pytest.raises(DataError, match=r"000007\.xml has no box"):
        read_samples([tmp_path])


def test_carotid_frames_are_healthy_and_grouped_by_recording(tmp_path):
    names = [
        "202201121748100022VAS_slice_1069",
        "202201121748100022VAS_slice_1080",
        "202202071309050031VAS_slice_7",
    ]
    for seed, name in enumerate(names):
        picture(tmp_path / "Common Carotid Artery Ultrasound Images" / "US images" / f"{name}.png", seed)
    first, second, third = read_samples([tmp_path])
    assert first.group == second.group != third.group
    assert not first.has_nodule


def test_no_image_of_the_test_list_has_model_labels(shared_data):
    samples = read_tn5000(shared_data / "tn5000")
    listed = (shared_data / "tn5000/ImageSets/Main/test.txt").read_text().split()
    assert [each.image.stem for each in samples if each.test_only] == listed
    assert sum(each.model_labels is not None for each in samples) > 900
    assert not any(each.model_labels for each in samples if each.test_only)
