import shutil

import cv2
import numpy as np
import openpyxl
import pytest
import SimpleITK as sitk  # noqa: N813
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.descriptors import Composition, Echogenicity, Focus, Margin
from pipeline.phantoms.dicom import Exam, save, to_dicom
from tests.support.manifests import COLUMNS, ROWS, write_pictures
from training.data.drawings import BoxDrawing, DataError
from training.data.manifest.rows import read_manifest
from training.data.sample import Labels

PLAIN = "image,patient,nodule,mask,grade\nimages/0.png,12,yes,masks/0.png,4A\nimages/1.png,Zoë,no,,\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    write_pictures(folder)
    return folder


def read(folder, content, name="list.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_manifest(folder / name, "site")


def read_row(folder, **cells):
    cells = {"image": "images/0.png", "patient": "1"} | cells
    return read(folder, f"{';'.join(cells)}\n{';'.join(cells.values())}\n")


def sample_of(folder, **cells):
    found = read_row(folder, **cells)
    assert not found.problems
    (sample,) = found.samples
    return sample


def meaning(found):
    assert not found.problems
    return [(s.image, s.group, s.has_nodule, s.nodules, s.labels) for s in found.samples]


def test_a_full_row(folder):
    sample = sample_of(
        folder,
        mask="masks/0.png",
        gland="masks/1.png",
        grade="TI-RADS 4b",
        pathology="Malignant",
        composition="Solid",
        echogenicity="very hypoechoic",
        margins="Ill-defined",
        foci="Microcalcifications and rim",
        scanner="Logiq",
    )
    foci = frozenset({Focus.PUNCTATE, Focus.RIM})
    assert sample.labels == Labels(
        "4B", True, Composition.SOLID, Echogenicity.VERY_HYPOECHOIC, Margin.ILL_DEFINED, foci
    )
    assert (sample.id, sample.scanner, sample.has_nodule) == ("site/row-2", "Logiq", True)
    for drawing, name in ((sample.nodules[0], "0.png"), (sample.gland, "1.png")):
        assert (drawing.mask(ROWS, COLUMNS) == (cv2.imread(folder / "masks" / name, 0) > 0)).all()


@pytest.mark.parametrize(
    "name",
    ["Logiq\u00a0E9", "Logiq\u202fE9", "Logiq  E9", "Lo\u00adgiq \u200bE9\u200e", "LOGIQ-E9", "logiqe9"],
)
def test_one_scanner_spelt_two_ways_is_one(folder, name):
    rows = ["image,patient,nodule,scanner", "images/0.png,1,no,Logiq E9", f"images/1.png,2,no,{name}"]
    assert [sample.scanner for sample in read(folder, "\n".join(rows)).samples] == ["Logiq E9"] * 2


def test_a_file_whose_name_has_a_no_break_space_is_found(folder):
    path = shutil.copy(folder / "images/0.png", folder / "9.41\u202fAM.png")
    assert sample_of(folder, image=path.name, nodule="no").image == path


SAVED = {
    "decomposed accents": PLAIN.replace("ë", "e\u0308"),
    "semicolons": PLAIN.replace(",", ";"),
    "excel's unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "windows": PLAIN.replace("\n", "\r\n").replace("/", "\\").encode("cp1252"),
    "byte order mark": PLAIN.encode("utf-8-sig"),
    "title and gaps": "sep=,\nThyroid study; 2024\n,,,\n" + PLAIN.replace("\n", "\n,,,,\n\n") + "Total,2\n",
    "headings": PLAIN.replace(PLAIN.split()[0], "File Name,Patient-ID,Nodule?,MASK_PATH,TI-RADS (Kwak)"),
    "headings repeated": PLAIN + PLAIN.split()[0],
    "spaces and case": PLAIN.upper().replace(",", " , "),
    "another computer": PLAIN.replace("images/", "D:\\My study\\Images\\").replace("masks/", "/mnt/x/masks/"),
    "no extensions": PLAIN.replace(".png", ""),
    "leading zeros": PLAIN.replace(",12,", ",0012,"),
    "id as a number": PLAIN.replace(",12,", ",12.0,"),
    "blanks spelled out": PLAIN.replace("no,,", "FALSE,-,#N/A"),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving_mean_the_same(folder, way):
    assert meaning(read(folder, SAVED[way])) == meaning(read(folder, PLAIN))


def workbook(folder, *sheets, merge=None):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
    book.save(folder / "list.xlsx")
    return read_manifest(folder / "list.xlsx", "site")


def test_a_workbook_with_a_title_numbers_and_a_merged_patient(folder):
    rows = [["Study"], [], ["Image", "Patient", "ACR TI-RADS", "Malignant"]]
    found = workbook(
        folder, [*rows, ["images/0.png", 12.0, 4, True], ["images/1.png", None, 2, 0]], merge="B4:B5"
    )
    assert [(s.id, s.labels.grade, s.labels.malignant) for s in found.samples] == [
        ("site/row-4", "TR4", True),
        ("site/row-5", "TR2", False),
    ]
    assert {sample.group for sample in found.samples} == {sample_of(folder, patient="012", grade="3").group}


def test_two_sheets_of_images_are_ambiguous(folder):
    rows = [["image", "patient", "grade"], ["images/0.png", 1, 3]]
    with pytest.raises(DataError, match="hide all but one"):
        workbook(folder, rows, rows)


def test_different_patients_stay_apart(folder):
    ids = ["1", "10", "100", "1.1", "11", "1-1", "A1", "0"]
    assert len({sample_of(folder, patient=patient, grade="3").group for patient in ids}) == len(ids)


def test_rule_9_no_patient_id_or_file_name_is_in_a_samples_name(folder):
    shutil.copy(folder / "images/0.png", folder / "Garcia.png")
    sample = sample_of(folder, image="Garcia.png", patient="garcia", grade="3")
    assert "garcia" not in f"{sample.id} {sample.group}".lower()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({}, "nothing says whether there is a nodule"),
        ({"grade": "4A/4B"}, "'4A/4B' is not a grade"),
        ({"grade": "3?"}, "'3?' is not a grade"),
        ({"grade": "-3"}, "'-3' is not a grade"),
        ({"grade": "1"}, "write 'no' under 'nodule'"),
        ({"pathology": "1"}, "'1' could mean either"),
        ({"pathology": "benign?"}, "Write one of: benign, malignant"),
        ({"pathology": "benign", "malignant": "1"}, "contradicts"),
        ({"margin": "fuzzy"}, "'fuzzy' is not understood. Write one of: smooth, ill_defined"),
        ({"nodule": "no", "grade": "5"}, "nodule is 'no', but"),
        ({"nodule": "no", "mask": "masks/0.png"}, "nodule is 'no', but"),
        ({"patient": "", "grade": "3"}, "patient is empty"),
        ({"patient": "1.23457E+11", "grade": "3"}, "has lost digits"),
        ({"image": "images/9.png", "grade": "3"}, "'images/9.png' was not found"),
        ({"image": "list.csv", "grade": "3"}, "not DICOM, a picture or a video"),
        ({"mask": "images/0.png"}, "has many shades"),
        ({"mask": "list.csv"}, "cannot be read"),
        ({"box": "10 10 50 50"}, "two corners, or a corner and a size"),
        ({"x": "0.2", "y": "0.2", "w": "0.5", "h": "0.5"}, "in the image's pixels"),
        ({"x": "100", "y": "10", "w": "100", "h": "50"}, "leaves the 160x120 image"),
        ({"x": "1.024", "y": "10", "w": "50", "h": "50"}, "thousands or decimals"),
        ({"x": "10", "y": "10", "width (mm)": "12", "height (mm)": "9"}, "the box has no width"),
        ({"grade": "3;extra"}, "'extra' is under no heading"),
    ],
)
def test_a_bad_row_is_named_with_its_value_and_fix(folder, cells, message):
    found = read_row(folder, **cells)
    (problem,) = found.problems
    assert "list.csv, row 2: " in problem
    assert message in problem
    assert not found.samples


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("list.csv", "", "no row of headings"),
        ("list.csv", "image,grade\nimages/0.png,3", "copy the image column"),
        ("list.csv", "image,patient\n", "lists no images"),
        ("list.csv", "image,patient,grade,ACR\n", "each give the grade"),
        ("list.xlsx", PLAIN, "damaged or encrypted"),
        ("list.xls", PLAIN, "Save it as .csv or .xlsx"),
    ],
)
def test_a_bad_file(folder, name, content, message):
    with pytest.raises(DataError, match=message):
        read(folder, content, name)


def test_a_grade_from_another_scale(folder):
    found = read(folder, "image,patient,grade\nimages/0.png,1,4A\nimages/1.png,2,4\nimages/2.png,3,4C")
    (problem,) = found.problems
    assert "row 3: grade '4' is not on the scale of the other rows. Use 2, 3, 4A, 4B, 4C, 5" in problem


def test_an_unknown_column_is_reported(folder):
    assert "'grdae' is not used" in read_row(folder, nodule="yes", grdae="3").notes[0]


def test_no_foci_is_a_finding_and_an_empty_cell_is_not(folder):
    assert sample_of(folder, foci="None").labels.foci == frozenset()
    assert sample_of(folder, foci="", nodule="yes").labels.foci is None


def test_both_forms_of_box_give_the_same_box_and_no_outline(folder):
    by_corners = sample_of(
        folder, xmin="10", ymin="20,0", xmax="7.0E+01", ymax="60", width="160", height="120"
    )
    by_size = sample_of(folder, x="10", y="20", width="60", height="40")
    assert by_corners.boxes == by_size.boxes == (BoxDrawing(10, 20, 70, 60),)
    assert (by_corners.nodules, by_corners.has_nodule) == ((), True)


def test_rows_of_one_image_are_one_sample_unless_they_disagree(folder):
    rows = "image,patient,mask,grade\nimages/0.png,1,masks/0.png,3\nimages/0.png,1,masks/1.png,"
    (sample,) = read(folder, rows + "3").samples
    assert len(sample.nodules) == 2
    assert "row 3: site/row-2 has this image" in read(folder, rows + "5").problems[0]


def test_a_dicom_still_may_be_outlined_and_a_cine_may_not(folder):
    pixels = cv2.imread(folder / "images/0.png", 0)
    save(to_dicom(pixels, Exam("a")), folder / "IM0001")
    save(to_dicom([pixels, pixels], Exam("a")), folder / "IM0002")
    assert len(sample_of(folder, image="IM0001", mask="masks/0.png").nodules) == 1
    assert "has 2 frames" in read_row(folder, image="IM0002", mask="masks/0.png").problems[0]


def two_pieces(first=1, second=1):
    labels = np.zeros((ROWS, COLUMNS), np.uint8)
    labels[8:32, 16:64], labels[64:96, 104:120] = first, second
    return labels


PAINTED = {
    "ones.png": two_pieces(),
    "numbered.png": two_pieces(1, 2),
    "deep.png": two_pieces().astype(np.uint16),
    "red.png": np.dstack([two_pieces(0, 0), two_pieces(0, 0), two_pieces(128, 128)]),
    "black on clear.png": np.dstack([two_pieces(0, 0)] * 3 + [two_pieces(255, 255)]),
    "line only.png": two_pieces() - cv2.erode(two_pieces(), np.ones((3, 3))),
    "with a speck.png": two_pieces() | np.pad([[1]], ((110, 9), (5, 154))).astype(np.uint8),
    "lossy.jpg": two_pieces(255, 255),
}


def painted(folder, name):
    return [nodule.mask(ROWS, COLUMNS) for nodule in sample_of(folder, mask=name).nodules]


@pytest.mark.parametrize("name", PAINTED)
def test_mask_pictures(folder, name):
    cv2.imwrite(folder / name, PAINTED[name])
    assert np.array_equal(painted(folder, name), [two_pieces(1, 0), two_pieces(0, 1)])


@pytest.mark.parametrize("slices", [(), (1,)])
def test_nifti_as_itk_writes_it(folder, slices):
    volume = two_pieces(1, 2).astype(np.uint16).reshape(*slices, ROWS, COLUMNS)
    sitk.WriteImage(sitk.GetImageFromArray(volume), folder / "snap.nii.gz")
    assert np.array_equal(painted(folder, "snap.nii.gz"), [two_pieces(1, 0), two_pieces(0, 1)])


def test_nifti_that_is_mirrored_thick_or_cut_off(folder):
    mirrored = sitk.GetImageFromArray(two_pieces())
    mirrored.SetDirection((1, 0, 0, -1))
    sitk.WriteImage(mirrored, folder / "mirrored.nii")
    sitk.WriteImage(sitk.GetImageFromArray(np.stack([two_pieces()] * 2)), folder / "thick.nii")
    sitk.WriteImage(sitk.GetImageFromArray(two_pieces()), folder / "cut.nii")
    (folder / "cut.nii").write_bytes((folder / "cut.nii").read_bytes()[:2000])
    for name, message in {"mirrored": "mirrored copy", "thick": "several slices", "cut": "damaged"}.items():
        assert message in read_row(folder, mask=f"{name}.nii").problems[0]


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        (two_pieces(0, 0), "is empty"),
        (255 - two_pieces(255, 255), "white on black"),
        (two_pieces().T, "is 120x160 and its image 160x120"),
        (two_pieces() + cv2.dilate(two_pieces(), np.ones((9, 9))), "labels that touch"),
    ],
)
def test_a_mask_that_could_be_misread_is_refused(folder, picture, message):
    cv2.imwrite(folder / "doubtful.png", picture)
    assert message in read_row(folder, mask="doubtful.png").problems[0]


def test_an_empty_mask_suits_a_row_with_no_nodule(folder):
    cv2.imwrite(folder / "blank.png", two_pieces(0, 0))
    assert not sample_of(folder, mask="blank.png", nodule="no").has_nodule


@given(
    st.sampled_from(["image", "patient", "mask", "x", "grade", "foci", "malignant"]), st.text(max_size=300)
)
def test_any_text_in_a_cell_gives_a_sample_or_a_problem(folder, column, text):
    found = read_row(folder, nodule="yes", **{column: '"' + text.replace('"', '""') + '"'})
    assert len(found.samples) + len(found.problems) == 1
