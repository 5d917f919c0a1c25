import csv
import io
from datetime import date

import openpyxl
import pytest

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam
from pipeline.sheets.dates import DateOrder, infer_date_order, parse_cell_date
from pipeline.sheets.sheet import SheetError
from tests.support.detections import detection, image
from tests.support.recorded import R2, THREE, label, measured_view
from tests.support.reviewing import Clinic, Reader
from tests.support.servers import database_url, postgresql  # noqa: F401
from tests.support.site import SUSPICIOUS, Site, scan, site  # noqa: F401
from worker.feedback import pathology
from worker.feedback.specimens import read_specimens
from worker.results.as_csv import write_csv
from worker.results.reports import read_reports
from worker.review.actions import SetSide
from worker.store.edits import PathologyKind

# ruff: noqa: F811

HEADINGS = "patient,issuer,accession,date,side,nodule,kind,result"


def receive(site, key, patient, day=date(2024, 3, 9), *, sides=(None,), issuer="", signed=True):
    site.send(scan(Exam(key, Patient(patient, issuer), accession=f"ACC-{key}", day=day), shade=SUSPICIOUS))
    site.drain(lambda *_: [image(*(detection(track=track) for track in range(len(sides))))])
    reader = Reader(site, exam=key)
    for number, side in enumerate(sides, 1):
        if side:
            reader.do(SetSide(nodule=number, side=side))
    if signed:
        reader.sign()


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("clinic"), None)
    receive(site, "one", "0012")
    receive(site, "early", "twice", date(2021, 1, 5))
    receive(site, "late", "twice", date(2024, 1, 5))
    receive(site, "sided", "sided", sides=("left", "right"))
    receive(site, "pair", "pair", sides=("left", None))
    receive(site, "here", "77", issuer="A")
    receive(site, "there", "77", issuer="B")
    receive(site, "unread", "unread", signed=False)
    Clinic(site).grade(THREE, Exam("named", Patient("named"), day=date(2024, 3, 9)))
    with site.database:
        yield site


def imported(site, *lines, **options):
    (path := site.folder / "results.csv").write_text("\n".join(lines))
    return pathology.import_pathology(site.database, read_specimens(path), "op", **options)


def recorded(site):
    return [tuple(row.values()) for row in site.rows("SELECT kind, result FROM pathology ORDER BY 1, 2")]


@pytest.mark.parametrize(
    ("row", "exam", "nodule"),
    [
        ("12,,,,,", "one", 1),
        ("twice,,,2024-02-01,,", "late", 1),
        ("twice,,,2021-02-01,,", "early", 1),
        ("twice,,acc-early,2024-02-01,,", "early", 1),
        ("sided,,,,R,", "sided", 2),
        ("pair,,,,,2", "pair", 2),
        ("pair,,,,,2.0", "pair", 2),
        ("named,,,,,Nodule r-2", "named", 2),
        ("named,,,,,L1", "named", 3),
        ("named,,,,left,1", "named", 3),
        ("77,B,,,,", "there", 1),
        ("77,,ACC-here,,,", "here", 1),
        ("unread,,,,,1", "unread", 1),
    ],
)
def test_a_row_finds_its_nodule(clinic, row, exam, nodule):
    result = imported(clinic, HEADINGS, f"{row},FNA,Benign", dry_run=True)
    assert [(uid, action.nodule) for uid, action in result.new] == [(Exam(exam).study_uid, nodule)]
    assert recorded(clinic) == []


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("nobody,,,,,,FNA,benign", "No study has this patient id"),
        ("012,,,,,,FNA,benign", "No study has this patient id"),
        ("77,,,,,,FNA,benign", "fits 2 patients"),
        ("twice,,,,,,FNA,benign", "fits 2 studies"),
        ("twice,,,2023-02-01,,,FNA,benign", "over a year"),
        ("12,,ACC-late,,,,FNA,benign", "that accession"),
        ("12,,,2020-01-01,,,FNA,benign", "older than the study"),
        ("12,,,04/05/2024,,,FNA,benign", "day or the month first"),
        ("12,,,2999-01-01,,,FNA,benign", "in the future"),
        ("sided,,,,,,FNA,benign", "fits nodules 1, 2"),
        ("pair,,,,left,,FNA,benign", "fits nodules 1, 2"),
        ("sided,,,,left,2,FNA,benign", "no nodule 2 in the left lobe"),
        ("unread,,,,left,,FNA,benign", "not signed"),
        ("named,,,,right,L1,FNA,benign", "name and the side disagree"),
        ("named,,,,,R1?,FNA,benign", "such as 2 or R1"),
        ("named,,,,,1+2,FNA,benign", "such as 2 or R1"),
        ("12,,,,,,,benign", "cytology or histology"),
        ("12,,,,,,FNA,benign?", "not understood"),
        (",,,,,,FNA,benign", "patient is empty"),
        ("1.23457E+11,,,,,,FNA,benign", "lost digits"),
    ],
)
def test_a_doubtful_row_is_named_and_stops_the_whole_table(clinic, row, cause):
    result = imported(clinic, HEADINGS, "77,A,,,,,FNA,benign", row)
    ((number, message),) = result.problems
    assert (number, cause in message, result.written, recorded(clinic)) == (3, True, False, [])


def test_a_list_from_thyrad_with_results_added_is_matched_by_name_and_not_by_id(site):
    from_two = {1: measured_view(R2, 18.0, 12.0, 9.0), 2: measured_view(label("right", 3), 11.0, 9.0, 7.0)}
    Clinic(site).grade(from_two, Exam("a", Patient("0012")))
    listed = io.StringIO()
    write_csv(read_reports(site.database, [1]), listed)
    headings, *rows = csv.reader(io.StringIO(listed.getvalue()))
    (row,) = (row for row in rows if row[headings.index("nodule")] == "2")
    assert row[headings.index("nodule_name")] == "3"
    with (path := site.folder / "results.csv").open("w", newline="") as file:
        csv.writer(file).writerows([[*headings, "cytology"], [*row, "VI"]])
    result = pathology.import_pathology(site.database, read_specimens(path), "op", dry_run=True)
    assert (result.problems, [action.nodule for _, action in result.new]) == ([], [2])


def test_importing_again_changes_nothing_and_only_a_later_sample_replaces_one(site):
    receive(site, "a", "12")
    table = "MRN;Date;Cytology;Histology", "12;20.03.2024;III;", "12;20.04.2024;Bethesda VI;malignant", "9;;;"
    assert len(imported(site, *table).new) == 2
    before = site.rows("SELECT id FROM reviews")
    again = imported(site, *table)
    assert (again.new, again.known, again.problems, site.rows("SELECT id FROM reviews")) == (
        [],
        3,
        [],
        before,
    )
    assert "already has another" in imported(site, table[0], "12;;II;").problems[0][1]
    assert "differ on one nodule" in imported(site, table[0], "12;;II;", "12;;VI;").problems[0][1]
    assert imported(site, table[0], "12;20.05.2024;II;", "99;;II;", skip_problems=True).written
    assert recorded(site) == [("cytology", "benign"), ("histology", "malignant")]
    assert Reader(site).study.stage == "signed"


def test_a_bethesda_category_may_bring_its_own_name_but_not_anothers(tmp_path):
    cells = (
        "II - Benign",
        "Bethesda category III (AUS/FLUS)",
        "5: suspicious for malignancy",
        "II - Malignant",
    )
    (path := tmp_path / "lab.csv").write_text("\n".join(["MRN,Cytology", *(f"12,{cell}" for cell in cells)]))
    read = read_specimens(path)
    assert [specimen.pathology.bethesda for specimen in read.found] == [2, 3, 5]
    assert [row for row, _ in read.problems] == [5]


NAMES = {
    "Nondiagnostic or Unsatisfactory": 1,
    "AUS/FLUS": 3,
    "Atypia of undetermined significance or follicular lesion of undetermined significance": 3,
    "AUS \u2013 nuclear atypia (Bethesda \u2162)": 3,
    "Follicular neoplasm / Suspicious for a follicular neoplasm": 4,
    "Follicular neoplasm, Hürthle cell type": 4,
    "Oncocytic follicular neoplasm": 4,
    "Suspicious for\u00a0malignancy": 5,
    "V: suspicious": 5,
    "Malignant (Category 6)": 6,
}


def read_column(folder, heading, cells, kind=None):
    lines = [f"MRN;{heading}", *(f"12;{cell}" for cell in cells)]
    (path := folder / "lab.csv").write_text("\n".join(lines), encoding="utf-8")
    return read_specimens(path, kind)


@pytest.mark.parametrize("heading", ["Bethesda", "Cytology", "Result", "Diagnosis"])
def test_bethesdas_own_names_need_no_numeral(tmp_path, heading):
    read = read_column(tmp_path, heading, NAMES)
    assert not read.problems
    assert [specimen.pathology.bethesda for specimen in read.found] == list(NAMES.values())
    assert {specimen.pathology.kind for specimen in read.found} == {"cytology"}
    assert [specimen.pathology.result for specimen in read.found] == [
        "nondiagnostic",
        *["indeterminate"] * 8,
        "malignant",
    ]


@pytest.mark.parametrize(
    ("heading", "cell", "kind"),
    [
        *(
            ("Bethesda", cell, None)
            for cell in ("I/II", "I-V", "AUS/FN", "Suspicious", "Not malignant", "AUS?", "7")
        ),
        ("Result", "1", PathologyKind.CYTOLOGY),
        ("Result", "Follicular neoplasm", PathologyKind.HISTOLOGY),
        ("Histology", "Suspicious for malignancy", None),
        ("Bethesda;Cytology", "IV;AUS", None),
    ],
)
def test_a_doubtful_bethesda_category_is_not_guessed(tmp_path, heading, cell, kind):
    read = read_column(tmp_path, heading, [cell], kind)
    assert (read.found, [row for row, _ in read.problems]) == ([], [2])


def test_a_failure_half_way_leaves_nothing(clinic, monkeypatch):
    record = pathology.record_pathology

    def fail_on_the_second(connection, study_uid, *rest):
        if study_uid == Exam("here").study_uid:
            raise KeyboardInterrupt
        record(connection, study_uid, *rest)

    monkeypatch.setattr(pathology, "record_pathology", fail_on_the_second)
    with pytest.raises(KeyboardInterrupt):
        imported(clinic, HEADINGS, "12,,,,,,FNA,benign", "77,A,,,,,FNA,benign")
    assert recorded(clinic) == []


def test_a_workbook_is_read_with_its_title_numbers_and_dates(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Thyroid FNA"],
        [],
        ["Patient ID", "Sample date", "Bethesda"],
        [12, date(2024, 4, 5), 6],
    ):
        book.active.append(row)
    book.save(tmp_path / "lab.xlsx")
    (specimen,) = read_specimens(tmp_path / "lab.xlsx").found
    assert (specimen.row, specimen.patient, specimen.pathology.result) == (4, "12", "malignant")
    assert specimen.pathology.sampled_on == date(2024, 4, 5)


@pytest.mark.parametrize(
    "text", ["2024-04-05", "20240405", "5.4.2024", "05/04/24 10:30", "5 Apr 2024", "April 5th, 2024", "45387"]
)
def test_dates_as_people_write_them(text):
    assert parse_cell_date(text, DateOrder.DAY_FIRST) == date(2024, 4, 5)


def test_a_tables_other_dates_settle_the_order_unless_they_disagree():
    assert parse_cell_date("04/05/2024", infer_date_order(["04/05/2024", "04/25/2024"])) == date(2024, 4, 5)
    with pytest.raises(SheetError):
        parse_cell_date("04/05/2024", infer_date_order(["25/04/2024", "04/25/2024"]))
