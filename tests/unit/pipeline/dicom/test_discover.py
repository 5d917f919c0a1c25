import os
import zipfile
from pathlib import Path

import pytest

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom import limits
from pipeline.dicom.discover import discover
from tests.support.encodings import dcmtk
from tests.support.scans import scan, write


@pytest.fixture(autouse=True)
def _inside_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def found(*names):
    """Each input's name, with its content or the reason why it has none."""
    inputs = {}
    for file in list(discover(map(Path, names))):
        assert file.name not in inputs
        try:
            with file.open() as stream:
                inputs[file.name] = stream.read()
        except RefusalError as refusal:
            inputs[file.name] = refusal.reason
    return inputs


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(b"x")


def zipped(members, name="a.zip", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(name, "w", method) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return Path(name)


def test_folders_are_walked_in_order_and_each_file_comes_once():
    touch("s/b", "s/a/2", "s/a/1", "s/.DS_Store", "s/.git/x", "s/__MACOSX/y", "s/Thumbs.db", ".named")
    Path("s/a/loop").symlink_to("..")
    assert list(found("s", "s/b", ".named")) == ["s/a/1", "s/a/2", "s/b", ".named"]


def test_rule_1_a_bad_path_is_named_and_stops_nothing():
    touch("s/z")
    os.mkfifo("s/pipe")
    Path("s/self").symlink_to("self")
    Path("s/dangling").symlink_to("nowhere")
    unreadable = dict.fromkeys(["absent", "s/pipe", "s/self", "s/dangling"], Reason.UNREADABLE)
    assert found("absent", "s") == unreadable | {"s/z": b"x"}


def test_names_are_safe_to_print():
    touch("a\x1b[2J", os.fsdecode(b"b\xff"))
    assert list(found(".")) == ["a\ufffd[2J", "b\ufffd"]


def test_zips_are_read_in_place():
    zipped({"s/": "", "s/1": "one", "../2": "two", "__MACOSX/s/._1": "", "s/.DS_Store": "", "DICOMDIR": ""})
    zipped({"3": "three"}, "b.ZIP")
    assert found(".") == {"a.zip/s/1": b"one", "a.zip/../2": b"two", "b.ZIP/3": b"three"}
    assert sorted(os.listdir()) == ["a.zip", "b.ZIP"]  # noqa: PTH208


def test_a_damaged_member_fails_alone():
    path = zipped({"1": "first", "2": "second"}, method=zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(b"first", b"worst"))
    assert found(path) == {"a.zip/1": Reason.CORRUPT, "a.zip/2": b"second"}


def test_a_cut_or_empty_zip_is_named():
    os.truncate(zipped({"1": "one"}), 40)
    zipped({}, "b.zip")
    assert found(".") == {"a.zip": Reason.CORRUPT, "b.zip": Reason.NOT_DICOM}


def test_an_encrypted_zip_is_named():
    path = zipped({"1": "one"})
    data = bytearray(path.read_bytes())
    data[data.index(b"PK\1\2") + 8] |= 1
    path.write_bytes(data)
    with pytest.raises(RefusalError, match="encrypted"):
        next(discover([path])).open()


def test_a_method_whose_memory_is_unbounded_is_refused():
    assert found(zipped({"1": "one"}, method=zipfile.ZIP_BZIP2)) == {"a.zip/1": Reason.UNSUPPORTED_ENCODING}


@pytest.mark.parametrize(("limit", "value"), [("ZIP_FILES", 2), ("ZIP_BYTES", 8), ("ZIP_INDEX_BYTES", 99)])
def test_zip_limits(monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    assert found(zipped(dict.fromkeys("123", "one"))) == {"a.zip": Reason.TOO_LARGE}


@pytest.mark.parametrize(
    ("claim", "expected"), [(4_000_000_000, {"a.zip": Reason.TOO_LARGE}), (10, {"a.zip/1": Reason.CORRUPT})]
)
def test_a_zip_bomb_is_refused_whether_it_owns_up_or_not(claim, expected):
    path = zipped({"1": bytes(1_000_000)})
    path.write_bytes(
        path.read_bytes().replace((1_000_000).to_bytes(4, "little"), claim.to_bytes(4, "little"))
    )
    assert found(path) == expected


@pytest.fixture
def disc():
    """As Linux mounts one: the names are in lower case."""
    Path("DICOM").mkdir()
    for number in (1, 2):
        dataset = scan(SOPInstanceUID=f"1.2.{number}")
        dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
        write(dataset, Path(f"DICOM/IM{number}"))
    dcmtk("dcmmkdir", "+r", "DICOM")
    for name in ("DICOM/IM1", "DICOM/IM2", "DICOM", "DICOMDIR"):
        Path(name).rename(Path(name).with_name(Path(name).name.lower()))
    touch("viewer.exe")


@pytest.mark.usefixtures("disc")
def test_a_dicomdir_gives_what_it_lists_and_its_folder_everything():
    assert list(found("dicomdir")) == ["dicom/im1", "dicom/im2"]
    assert list(found(".")) == ["dicom/im1", "dicom/im2", "viewer.exe"]


@pytest.mark.usefixtures("disc")
def test_a_dicomdir_says_how_many_files_are_missing():
    Path("dicom/im1").unlink()
    index, _missing, image = discover([Path("dicomdir")])
    assert image.name == "dicom/im2"
    with pytest.raises(RefusalError, match="1 of the 2 files"):
        index.open()


@pytest.mark.usefixtures("disc")
def test_a_dicomdir_cannot_lead_out_of_its_folder():
    touch("inner/keep", "SECRET")
    Path("inner/DICOMDIR").write_bytes(Path("dicomdir").read_bytes().replace(b"DICOM\\IM1", b"..\\SECRET"))
    assert found("inner/DICOMDIR") == {"inner/DICOMDIR": Reason.UNREADABLE}


def test_a_damaged_dicomdir_is_named():
    touch("DICOMDIR")
    assert found("DICOMDIR") == {"DICOMDIR": Reason.CORRUPT}
