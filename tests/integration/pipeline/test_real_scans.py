import cv2
import pydicom

from pipeline.core.outcomes import Outcome, Reason
from pipeline.phantoms.dicom import Exam, save, to_dicom
from tests.support.encodings import LOSSLESS, dcmtk, transcode

PRINTED_GRADE = slice(314, None)


def test_no_file_of_the_public_test_suites_gets_a_grade(chain, shared_data):
    files = sorted((shared_data / "dicom").glob("*/*"))
    findings = dict(zip(files, chain.analyse(files), strict=True))
    assert len(files) >= 48
    assert [path.name for path, each in findings.items() if each.detections] == []
    assert [path.name for path, each in findings.items() if each.reason is Reason.CRASHED] == []
    analysed = {path.name.lower() for path, each in findings.items() if each.outcome is Outcome.ANALYSED}
    assert all("thyroid_" in name for name in analysed)


def test_the_healthy_thyroid_has_no_nodule_in_any_encoding(study_of, shared_data, tmp_path):
    folder = shared_data / "dicom"
    files = [folder / "us/acuson_THYROID_ybrfull_rle.dcm"]
    files += [folder / f"derived/thyroid_{name}.dcm" for name in ("rgb_deflate", "mono1", "h264")]
    dcmtk("dcmconv", "+te", files[1], plain := tmp_path / "plain")
    dcmtk("dcmcjpeg", "+eb", "+un", plain, lossy := tmp_path / "lossy")
    assert pydicom.dcmread(lossy).file_meta.TransferSyntaxUID == pydicom.uid.JPEGBaseline8Bit
    files += [plain, lossy, *(transcode(plain, name, tmp_path / name) for name in LOSSLESS)]
    assert {file.name: study_of([file]).status for file in files} == {
        file.name: "no_nodule" for file in files
    }


def test_the_grade_printed_under_a_scan_changes_nothing(chain, shared_data, tmp_path):
    graded = 0
    for path in sorted((shared_data / "ddti").glob("3[0-9][05]_1.jpg")):
        printed = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
        erased = printed.copy()
        erased[PRINTED_GRADE] = 0
        forged = cv2.putText(erased.copy(), "TIRADS 5", (200, 340), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255,) * 3)
        screens = enumerate([printed, erased, forged])
        first, *others = chain.analyse(
            [save(to_dicom(each, Exam()), tmp_path / str(n)) for n, each in screens]
        )
        assert others == [first, first], path.name
        graded += bool(first.detections)
    assert graded >= 8
