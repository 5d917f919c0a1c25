import json
import shutil
from collections import defaultdict

import cv2
import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from pipeline.phantoms.tissue import random_scan
from tests.support.manifests import write_pictures
from training.cli.check import check
from training.data.ddti import read_ddti
from training.data.drawings import DataError
from training.data.duplicates import ScanFingerprint, find_duplicates
from training.data.sets import read_samples, survey


@pytest.fixture(scope="module")
def published(shared_data):
    return survey([shared_data / name for name in ("busi", "ddti", "tg3k")])


def test_ddti_keeps_its_groups_and_labels(shared_data, published):
    assert not published.problems
    assert [s for s in published.samples if s.source == "ddti"] == read_ddti(shared_data.resolve() / "ddti")


def test_ddtis_shared_images_are_found_from_the_pixels(published):
    cases = [
        {int(sample.image.stem.partition("_")[0]) for sample in copies.samples}
        for copies in published.copies
        if copies.samples[0].source == "ddti"
    ]
    assert [numbers for numbers in cases if len(numbers) > 1] == [{150, 233, 323, 326, 349}, {353, 396}]


def test_busis_copies_share_a_group_and_lose_contradictory_labels(published):
    samples = {sample.id.removeprefix("busi/"): sample for sample in published.samples}
    for benign, malignant in ((433, 145), (399, 93)):
        pair = samples[f"benign ({benign})"], samples[f"malignant ({malignant})"]
        assert pair[0].group == pair[1].group
        assert [sample.labels.malignant for sample in pair] == [None, None]
    assert "normal (34)" not in samples
    groups = defaultdict(set)
    for sample in published.samples:
        groups[sample.source].add(sample.group)
    assert 570 < len(groups["busi"]) < 600
    assert sum(map(len, groups.values())) == len(set().union(*groups.values()))


def test_tg3ks_sweeps_of_one_neck_share_a_group(published):
    groups = {sample.id: sample.group for sample in published.samples}
    assert groups["tg3k/0000"] == groups["tg3k/0270"] != groups["tg3k/1200"] == groups["tg3k/1510"]


def annotated(pixels):
    marked = cv2.putText(pixels.copy(), "LT LOBE 1.2cm", (20, 200), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255)
    return cv2.line(marked, (60, 90), (200, 120), 255)


def on_a_screen(pixels):
    screen = np.pad(pixels, ((70, 50), (120, 90)))
    return cv2.putText(screen, "GENERAL HOSPITAL", (10, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 255)


@pytest.mark.parametrize(
    "alter",
    [
        annotated,
        on_a_screen,
        lambda pixels: pixels[4:-10, 14:-6],
        lambda pixels: cv2.resize(pixels, None, fx=0.6, fy=0.7, interpolation=cv2.INTER_AREA),
        lambda pixels: cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], 0),
        lambda pixels: (255 * (pixels / 255) ** 0.7).astype(np.uint8),
    ],
    ids=["annotated", "on a screen", "cropped", "rescaled", "recompressed", "brightened"],
)
def test_an_altered_copy_is_matched_with_its_original_alone(alter):
    scans = [random_scan(seed, 240, 320).pixels for seed in range(6)]
    prints = [ScanFingerprint.of(pixels) for pixels in (*scans, *map(alter, scans))]
    assert list(find_duplicates(prints, list("abcdefghijkl"))) == [(index, index + 6) for index in range(6)]


def test_blank_and_tiny_pictures_match_only_their_exact_copies():
    pictures = [np.zeros((1, 1)), np.zeros((40, 40)), np.full((40, 40), 90), np.zeros((40, 40))]
    prints = [ScanFingerprint.of(picture.astype(np.uint8)) for picture in pictures]
    assert list(find_duplicates(prints, list("abcd"))) == [(1, 3)]


@pytest.fixture
def site(tmp_path):
    """Patients b and c are linked by a copy, which one calls benign and the other malignant."""
    folder = tmp_path / "site"
    write_pictures(folder)
    shutil.copy(folder / "images/1.png", folder / "copy.png")
    (folder / "manifest.csv").write_text(
        "image,patient,pathology\nimages/0.png,a,benign\nimages/1.png,b,benign\n"
        "copy.png,c,malignant\nimages/2.png,c,malignant\n"
    )
    return folder


def test_a_copy_joins_whole_patients_and_costs_only_its_own_label(site):
    a, b, copy, c = samples = read_samples([site])
    assert a.group != b.group == copy.group == c.group
    assert [sample.labels.malignant for sample in samples] == [False, None, None, True]


def test_a_folder_of_sets_names_what_it_leaves_out(site):
    (site.parent / "other").mkdir()
    found = survey([site.parent, site / "manifest.csv"])
    assert len(found.samples) == 4
    assert "other is left out" in found.notes[0]


def test_a_patient_in_two_manifests_is_one_group(site):
    (site / "later").mkdir()
    for folder, number in ((site, 0), (site / "later", 2)):
        (folder / "list.csv").write_text(f"image,patient,grade\n{site}/images/{number}.png,a,3")
    first, second = read_samples([site / "list.csv", site / "later/list.csv"])
    assert first.id != second.id
    assert first.group == second.group


@pytest.mark.parametrize("prefix", ["trainval-", ""])
def test_a_nodule_set_is_never_taken_for_the_healthy_sweeps(tmp_path, prefix):
    for kind in ("image", "mask"):
        (tmp_path / f"nodules/{prefix}{kind}").mkdir(parents=True)
        cv2.imwrite(tmp_path / f"nodules/{prefix}{kind}/0000.jpg", np.zeros((8, 8), np.uint8))
    with pytest.raises(DataError, match="holds no manifest"):
        read_samples([tmp_path])


def test_damaged_files_of_a_published_set_are_named(tmp_path):
    (tmp_path / "1.xml").write_text("<case/>")
    (tmp_path / "1_1.jpg").write_text("not a picture")
    with pytest.raises(DataError, match=r"1_1\.jpg: the image cannot be used"):
        read_samples([tmp_path])
    (tmp_path / "1.xml").write_text("<case")
    with pytest.raises(DataError, match=r"1\.xml is damaged"):
        read_samples([tmp_path])


def run_check(*arguments):
    app = typer.Typer()
    app.command()(check)
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_check_counts_classes_and_lists_copies(site):
    outcome = run_check(site, "--json")
    report = json.loads(outcome.stdout)
    assert outcome.exit_code == 0
    assert report["counts"]["site"]["all"] == {"images": 4, "groups": 2}
    assert report["counts"]["site"]["pathology: benign"] == {"images": 1, "groups": 1}
    assert (report["duplicates"], report["near_duplicates"]) == ([["site/row-3", "site/row-4"]], [])


def test_check_lists_every_bad_row_and_shows_text_as_text(site):
    rows = [
        "image,patient,grade,scanner",
        "images/0.png,a,3,[/red]\x1b[2J",
        "x.png,b,3",
        "images/1.png,c,[b]9",
    ]
    (site / "manifest.csv").write_text("\n".join(rows))
    outcome = run_check(site, site / "absent.csv")
    assert outcome.exit_code == 1
    for text in (
        "[/red]\\x1b[2J",
        "row 3: image 'x.png'",
        "row 4: grade '[b]9'",
        "absent.csv does not exist",
    ):
        assert text in outcome.stdout
    assert "\x1b" not in outcome.stdout
