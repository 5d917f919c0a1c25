"""The parts of a report that need no study: surgery, names, the indication and typed text."""

import pytest
from pydicom import Dataset

from pipeline.core.anatomy import Side, Structure
from pipeline.core.descriptors import System
from pipeline.dicom.image import read_header
from pipeline.phantoms.dicom import save
from pipeline.tirads.table import load_table
from tests.support.site import scan
from worker.common.errors import ReviewError
from worker.review.actions import parse_action
from worker.review.report.examination import written_name
from worker.review.report.gland import describe_gland
from worker.review.report.template import BUILT_IN
from worker.store.report_entries import ReportEntries, Surgery
from worker.store.report_findings import Size, StructureFinding

R, L = Side.RIGHT, Side.LEFT


def gland(beds, lobes, nodules=(), **entries):
    size = Size((40, 20, 20), (None,) * 3, 8.384)
    structures = [StructureFinding(Structure.THYROID_BED, side, None, Size(), None, (), "") for side in beds]
    structures += [StructureFinding(Structure.LOBE, side, None, size, None, (), "") for side in lobes]
    return describe_gland(structures, nodules, ReportEntries(**entries))


@pytest.mark.parametrize(
    ("beds", "lobes", "nodules", "surgery", "volume_ml"),
    [
        ([], [R, L], [], None, 16.8),
        ([], [R], [], None, None),
        ([R, L], [], [], "total", None),
        ([None], [], [], "total", None),
        ([R], [], [], "right", None),
        ([R], [L], [L], "right", 8.4),
        ([None], [R], [], "left", 8.4),
        ([R], [R, L], [], "other", 16.8),
        ([R, L], [], [None], "other", None),
    ],
)
def test_a_lobe_counts_as_removed_only_with_a_bed_and_no_tissue(beds, lobes, nodules, surgery, volume_ml):
    described = gland(beds, lobes, nodules)
    assert (described.surgery, described.volume_ml) == (surgery, volume_ml)


def test_the_reader_overrules_a_bed():
    assert not gland([R], [L], surgery=Surgery.NONE).right.absent


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("Doe^Jane^Q^Dr^PhD", "Dr Jane Q Doe PhD"),
        ("Yamada^Tarou=山田^太郎", "Tarou Yamada / 山田 太郎"),
        ("a=b@example.org", "a=b@example.org"),
        ("^^^^", ""),
    ],
)
def test_a_dicom_name_is_written_as_it_is_spoken(name, written):
    assert written_name(name) == written


def test_the_indication_is_the_orders_text_or_else_its_codes(tmp_path):
    def indication(**request):
        dataset = scan()
        dataset.AdmittingDiagnosesDescription = ["Goitre", "Dysphagia"]
        dataset.RequestAttributesSequence = [Dataset()]
        dataset.RequestAttributesSequence[0].update(request)
        return read_header(save(dataset, tmp_path / "scan.dcm")).indication

    code = Dataset()
    code.CodeMeaning = "Nontoxic single thyroid nodule"
    coded = {"ReasonForRequestedProcedureCodeSequence": [code]}
    assert indication() == "Goitre; Dysphagia"
    assert indication(**coded) == code.CodeMeaning
    assert indication(**coded, ReasonForTheRequestedProcedure="Lump") == "Lump"


@pytest.mark.parametrize("text", ["a\0b", "\x1b[2J", "\ud800", "\u202e21", "x" * 10_001])
def test_text_that_a_terminal_or_a_database_would_mishandle_is_refused(text):
    with pytest.raises(ReviewError, match="Check text"):
        parse_action({"action": "set_impression", "text": text})


def test_the_built_in_template_has_each_tables_own_words_for_its_categories():
    for system in System:
        meanings = ", ".join(f'"{level.name}": "{level.meaning}"' for level in load_table(system).categories)
        assert f'"{system}": {{{meanings}}}' in BUILT_IN.read_text()
