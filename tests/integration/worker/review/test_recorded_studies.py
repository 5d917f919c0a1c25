"""What the sonographer recorded reaches SQL, JSON, CSV, the command line and the PACS."""

import csv
import io
import json

import pytest
from rich.console import Console

from tests.support.detections import HEALTHY
from tests.support.outbox import deliver, outbox_sender_of
from tests.support.pacs import KEY_IMAGE, pacs  # noqa: F401
from tests.support.recorded import AROUND, R1, THREE, UNSEEN, WEAK, scanner_report
from tests.support.reviewing import LOW, sop
from worker.cli.listing import print_listing
from worker.cli.report import render_report
from worker.common.errors import SigningError
from worker.results.as_csv import write_csv
from worker.results.filters import Filter
from worker.results.worklist import read_entries
from worker.review.actions import (
    Accept,
    Correct,
    Draw,
    Reject,
    RemoveStructure,
    SetDimensions,
    SetStructure,
    Undo,
)
from worker.review.report.structures import list_structures
from worker.settings.delivery import DeliveryMode


@pytest.fixture(autouse=True)
def _default_system(site):
    site.configure(system=None)


def printed(site):
    console = Console(file=io.StringIO(), width=300)
    console.print(render_report(*site.reports()))
    return " ".join(console.file.getvalue().split())


def csv_rows(site):
    write_csv(site.reports(), stream := io.StringIO())
    return list(csv.DictReader(io.StringIO(stream.getvalue())))


def test_every_output_gives_the_place_the_dimensions_and_their_origins(site, clinic, capsys):
    ann = clinic.grade({**THREE, **AROUND, 7: scanner_report((R1, 14.0, 12.0, 9.0))})
    query = (
        "SELECT side, level, sonographer_number, length_mm, width_mm, depth_mm, dimensions, volume_ml, "
        "measurement_doubts, CAST(origins AS text) AS origins FROM nodule_results WHERE nodule_name = 'R1'"
    )
    *values, doubts, origins = site.rows(query)[0].values()
    assert values == ["right", "upper", 1, 14, 12, 9, "14 x 12 x 9", 0.792]
    assert doubts == "Check the length: 14 mm by the scanner's report, but 18 mm by the screen."
    assert json.loads(origins)["length"] == "sr"
    assert {row["side"] for row in site.rows("SELECT side FROM grade_results")} == {"right", "left"}

    ann.do(SetDimensions(nodule=1, corrected_mm={"length": 18}))
    (row,) = site.rows(query)
    assert (row["length_mm"], row["measurement_doubts"]) == (18, None)
    assert [json.loads(row["origins"])[axis] for axis in ("length", "width")] == ["reader", "sr"]
    nodules = {nodule["name"]: nodule for nodule in site.result()["nodules"]}
    assert [nodules["R1"][name] for name in ("side", "level", "dimensions_mm")] == [
        "right",
        "upper",
        [18, 12, 9],
    ]
    assert nodules["L1"]["dimensions"][0]["source"] == {"origin": "screen", "sop_uid": sop(3), "frame": 1}
    assert nodules["L1"]["location_sources"]["side"]["sop_uid"] == sop(3)
    first = csv_rows(site)[0]
    assert [first[name] for name in ("nodule_name", "side", "dimensions")] == ["R1", "right", "18 x 12 x 9"]
    assert "length: reader, width: sr" in first["origins"]

    structures = site.rows("SELECT structure, side, neck_level, depth_mm, volume_ml FROM structure_results")
    assert sorted(tuple(row.values()) for row in structures) == [
        ("isthmus", "isthmus", None, 3.2, None),
        ("lobe", "right", None, 15, 6.414),
        ("lymph_node", "left", "3", 6, 0.352),
    ]
    assert [found["dimensions_mm"] for found in site.result()["structures"]] == [
        [48, 17, 15],
        [3.2],
        [14, 8, 6],
    ]
    text = printed(site)
    assert "R1 right upper ACR TI-RADS TR4" in text and "length by the reader" in text
    assert "Lymph node, left, level 3 14 x 8 x 6 mm 0.4 mL" in text
    print_listing(site.reports())
    assert "Lymph node" in capsys.readouterr().out


def test_a_readers_corrections_of_structures_reach_sql_and_json_until_they_are_undone(site, clinic):
    def listed():
        query = "SELECT structure, side, dimensions, depth_mm, assessment FROM structure_results"
        rows = sorted(tuple(row.values()) for row in site.rows(query))
        as_json = sorted((found["structure"], found["side"]) for found in site.result()["structures"])
        assert as_json == [row[:2] for row in rows]
        return rows

    ann = clinic.grade({**THREE, **AROUND})
    recorded = listed()
    node = list_structures(ann.study.result.structures, {})[-1].key
    edits = [
        SetStructure(key="lobe-left", dimensions_mm=(40, 15, 14)),
        SetStructure(key="lobe-isthmus", dimensions_mm=(4,)),
        SetStructure(key=node, side="right", assessment="suspicious"),
        RemoveStructure(key="lobe-right"),
    ]
    corrected = [
        ("isthmus", "isthmus", "4", 4, None),
        ("lobe", "left", "40 x 15 x 14", 14, None),
        ("lymph_node", "right", "14 x 8 x 6", 6, "suspicious"),
    ]
    for actions, expected in ((edits, corrected), ([Undo()] * 4, recorded), (edits, corrected)):
        for action in actions:
            ann.do(action)
        assert listed() == expected
    clinic.grade({8: HEALTHY})
    assert (ann.study.shown.revision, listed()) == (2, corrected)


def test_a_nodule_has_no_level_anywhere_and_blocks_signing_until_it_is_described(site, clinic, pacs):  # noqa: F811
    sender = outbox_sender_of(site, pacs, DeliveryMode.ALL)
    ann = clinic.grade({1: HEALTHY, 2: scanner_report(UNSEEN)})
    deliver(sender)
    assert (len(pacs.stored()), pacs.stored(KEY_IMAGE)) == (1, [])
    assert "TR3" not in str(pacs.stored()[0]).replace("\n", "")

    def levels():
        rows = site.rows("SELECT category FROM nodule_results UNION ALL SELECT category FROM grade_results")
        found = [nodule["grade"] for nodule in site.result()["nodules"]]
        return {row["category"] or None for row in (*rows, *csv_rows(site), *filter(None, found))}

    (nodule,) = site.result()["nodules"]
    assert [nodule[name] for name in ("grade", "grades", "advice", "key_view", "size_mm")] == [
        None,
        [],
        None,
        None,
        16,
    ]
    assert site.rows("SELECT key_sop_uid, key_frame FROM nodule_results") == [
        {"key_sop_uid": None, "key_frame": None}
    ]
    assert (site.result()["status"], levels()) == ("graded", {None})
    ann.do(Draw(sop_uid=sop(1), outline=LOW))
    assert (levels(), site.reports(Filter(grades=["TR1+"]))) == ({None}, [])
    assert "not described yet" in printed(site) and "TR" not in printed(site)
    with site.database.reading() as connection:
        assert read_entries(connection, [1], "eu")[0].top.category is None
    ann.do(Reject(nodule=2))
    with pytest.raises(SigningError, match="Nodule 2 was measured and has no descriptors"):
        ann.sign()

    ann.do(Correct(nodule=1, composition="solid", echogenicity="hypoechoic"))
    assert "16 x 10 x 8 mm" in ann.sign().signature.text
    deliver(sender)
    assert (len(pacs.stored()), pacs.stored(KEY_IMAGE), "TR4" in levels()) == (2, [], True)
    clinic.grade({3: HEALTHY})
    assert [(found["id"], found["advice"]) for found in site.result()["nodules"]] == [(1, "fna")]


def test_a_possible_finding_counts_nowhere_until_it_is_accepted(site, clinic, pacs):  # noqa: F811
    sender = outbox_sender_of(site, pacs, DeliveryMode.SIGNED_ONLY)
    ann = clinic.grade({1: WEAK})

    def counted():
        result = site.result()
        listed, possible = (
            [found["id"] for found in result[part]] for part in ("nodules", "possible_findings")
        )
        with site.database.reading() as connection:
            (entry,) = read_entries(connection, [1])
        in_sql = [row["nodule"] for row in site.rows("SELECT nodule FROM nodule_results ORDER BY nodule")]
        assert (in_sql, entry.nodules, result["dismissed"]) == (sorted(listed), len(listed), [])
        return result["status"], sorted(listed), possible

    assert counted() == ("no_nodule", [], [1])
    assert "Possible finding, not counted" in printed(site)
    assert "mm" not in ann.sign().signature.text
    deliver(sender)
    assert (counted(), pacs.stored(KEY_IMAGE)) == (("no_nodule", [], [1]), [])
    assert site.rows("SELECT * FROM nodule_reviews") == []

    ann.do(Accept(nodule=1))
    assert counted() == ("graded", [1], [])
    assert ann.do(Undo()).stage == "signed"
    clinic.grade({2: THREE[1]})
    assert counted() == ("graded", [2], [1])
    ann.do(Accept(nodule=1))
    clinic.grade({3: HEALTHY})
    assert ann.sign().names == {2: "1", 1: "2"}
    deliver(sender)
    assert (counted(), len(pacs.stored(KEY_IMAGE))) == (("graded", [1, 2], []), 2)
