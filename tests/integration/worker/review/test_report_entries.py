"""A reader's entries about the whole study, from the action to the signed text and the SR."""

import json
from datetime import date
from zoneinfo import ZoneInfo

import pytest

from pipeline.phantoms.dicom import Exam
from tests.support.examinations import WOMAN, bed, examine, isthmus, lobe, node, nodule
from tests.support.notes import rejection_note
from tests.support.outbox import deliver, outbox_sender_of
from tests.support.pacs import errors_in, items, values
from tests.support.reviewing import Reader
from tests.support.site import scan
from worker.cli.report import render_report
from worker.cli.terminal import console
from worker.common.errors import ReviewError, SigningError, StaleReviewError
from worker.review.actions import (
    ConfirmReport,
    Correct,
    LinkPrior,
    RecordPathology,
    Redo,
    RemoveStructure,
    SetGland,
    SetImpression,
    SetReportText,
    SetStructure,
    Sign,
    Undo,
)
from worker.settings.delivery import DeliveryMode

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
SOLID = nodule(1, "right", "mid", (16, 12, 10))
NODE = node("right", "3", 18, 12, 11)
AWKWARD = "{{ 7 * 7 }} {% raw %} <b>&amp;</b> [red] |^~\\&\nIMPRESSION\nمی‌شود 甲状腺 क्‍ष 'é\""


def node_key(reader):
    return reader.report.structures[3].key


def test_every_entry_reaches_the_signed_text_sql_and_the_command(site, clinic, capsys):
    site.configure(timezone=ZoneInfo("Asia/Tokyo"))
    ann = examine(clinic, lobe("right", 46, 15, 14), lobe("left", 440, 14, 13), isthmus(3), NODE, images=0)
    for action in (
        SetReportText(item="indication", text="pT1b follow-up"),
        SetReportText(item="referrer", text=""),
        SetReportText(item="comparison", text="CT of the neck, elsewhere"),
        SetReportText(item="other_findings", text=AWKWARD),
        SetGland(echotexture="heterogeneous", vascularity="increased", nodes_surveyed=True),
        SetStructure(key="lobe-left", dimensions_mm=(44, 14, 13)),
        RemoveStructure(key="lobe-isthmus"),
        SetStructure(key=node_key(ann), assessment="suspicious", features=["cystic"], neck_level="2a"),
        SetStructure(side="left", dimensions_mm=(9, 4), assessment="benign", note="Fatty hilum"),
        SetImpression(text="Discussed with Dr Reed."),
    ):
        ann.do(action)
    signature = ann.sign().signature
    assert signature.text.split("\n\n")[1:-1] == [
        "INDICATION\npT1b follow-up.",
        "COMPARISON\nCT of the neck, elsewhere.",
        "FINDINGS\nRight lobe: 46 x 15 x 14 mm (5.1 mL).\nLeft lobe: 44 x 14 x 13 mm (4.2 mL).\n"
        "Thyroid volume: 9.3 mL (length x width x depth x 0.524).\n"
        "Echotexture: heterogeneous.\nVascularity: increased.",
        "Nodules: none detected in 7 of 7 images.",
        "Right level IIA lymph node: 18 x 12 x 11 mm (short axis 11 mm), cystic change. Suspicious.\n"
        "Left cervical lymph node: 9 x 4 mm (short axis 4 mm). Benign-appearing. Fatty hilum.\n"
        "No other suspicious cervical lymph nodes.",
        f"Other findings: {AWKWARD}",
        "IMPRESSION\n1. Suspicious right level IIA lymph node, 18 x 12 x 11 mm. "
        "Ultrasound-guided fine-needle aspiration is recommended.\n2. Heterogeneous, hypervascular thyroid.\n"
        "3. No thyroid nodule detected.\n4. See the other findings above.\nDiscussed with Dr Reed.",
    ]
    assert signature.text.endswith(
        f"{signature.signed_at.astimezone(ZoneInfo('Asia/Tokyo')):%Y at %H:%M} JST."
    )
    result = site.result()
    assert (result["report"]["text"], result["notes"]) == (signature.text, [])
    console().print(render_report(*site.reports()))
    assert "{{ 7 * 7 }} {% raw %} <b>&amp;</b> [red]" in capsys.readouterr().out
    audited = site.rows("SELECT * FROM audit_events")
    assert {"set_report_text", "set_impression", "set_structure"} <= {event["action"] for event in audited}
    assert "Reed" not in json.dumps(audited, default=str)

    ann.do(SetGland(vascularity=None))
    assert site.result()["report"] is None
    ann.do(ConfirmReport())
    amended = Reader(site, "Bob Lee").sign().signature
    assert "AMENDED REPORT: it replaces the report signed by Ann Roe on " in amended.text
    rows = site.rows("SELECT * FROM signed_reports ORDER BY report_signed_at")
    assert [(row["report_text"], bool(row["is_amendment"]), bool(row["is_latest"])) for row in rows] == [
        (signature.text, False, False),
        (amended.text, True, True),
    ]
    assert rows[1]["impression"].endswith("Discussed with Dr Reed.")


@on_sqlite
def test_the_impression_puts_a_node_first_only_if_it_needs_something_and_names_residual_tissue(clinic):
    def beginnings():
        impression = ann.report.text.partition("IMPRESSION\n")[2].partition("\n\n")[0]
        return [line.partition(" (")[0].partition(", 18")[0] for line in impression.splitlines()]

    ann = examine(clinic, lobe("left", 20, 9, 8), SOLID, NODE, images=0)
    assert beginnings() == ["1. Nodule 1", "2. Right level III lymph node"]
    ann.do(SetGland(surgery="left"))
    assert beginnings() == [
        "1. Status post left hemithyroidectomy, with residual tissue.",
        "2. Right level III lymph node",
        "3. Nodule 1",
    ]


@on_sqlite
def test_rule_10_each_entry_is_undone_and_redone_among_the_nodules_actions(site, clinic):
    ann = examine(clinic, SOLID, NODE, images=0)
    texts = [ann.report.text]
    for action in (
        SetStructure(key=node_key(ann), assessment="suspicious"),
        Correct(nodule=1, shape="taller"),
        SetStructure(side="left", assessment="benign"),
        SetReportText(item="other_findings", text="Small effusion."),
        RemoveStructure(key=node_key(ann)),
        SetImpression(text="Mine.", replaces=True),
    ):
        ann.do(action)
        texts.append(ann.report.text)
    assert len(set(texts)) == len(texts)
    for text in reversed(texts[:-1]):
        ann.do(Undo())
        assert ann.report.text == text
    assert (ann.study.stage, site.result()["notes"]) == ("unread", ["Lymph nodes were not assessed."])
    for text in texts[1:]:
        ann.do(Redo())
        assert ann.report.text == text

    signed = ann.sign()
    assert ann.do(SetReportText(item="other_findings", text=" Small effusion.\r\n")) == signed
    assert ann.do(SetStructure(key="lobe-right", dimensions_mm=())) == signed
    assert ann.do(SetGland(surgery="left")).stage == "amending"
    assert ann.do(Undo()).stage == "signed"


@on_sqlite
def test_rule_10_a_second_reader_neither_overwrites_nor_undoes_text_unseen(site, clinic):
    ann, bob = examine(clinic, images=1), Reader(site, "Bob")
    shown = ann.do(SetReportText(item="other_findings", text="Ann's.")).shown
    bob.do(SetReportText(item="other_findings", text="Bob's."))
    with pytest.raises(StaleReviewError, match="Bob edited the report's text"):
        ann.do(SetReportText(item="other_findings", text="Ann's again."), shown)
    with pytest.raises(ReviewError, match="Bob has changed that part of the report"):
        ann.do(Undo())
    ann.do(SetGland(echotexture="homogeneous"))
    entries = bob.do(Undo()).entries
    assert (entries.other_findings, entries.echotexture) == ("Ann's.", "homogeneous")


@on_sqlite
def test_rule_10_entries_follow_their_structure_into_the_next_revision(site, clinic):
    ann = examine(clinic, NODE[:1], images=0)
    ann.do(SetStructure(key=node_key(ann), assessment="suspicious"))
    ann.do(SetImpression(text="Metastasis until proven otherwise."))
    examine(clinic, NODE[1:], node("left", "2", 8, 5, 4), first=2, images=0)
    assert ann.study.shown.revision == 2
    assert (
        "Right level III lymph node: 18 x 12 x 11 mm (short axis 11 mm). Suspicious.\n"
        "Left level II lymph node: 8 x 5 x 4 mm (short axis 4 mm).\nOther lymph nodes were not assessed."
    ) in ann.report.text
    with pytest.raises(SigningError, match="changed since the impression was edited"):
        ann.sign()
    ann.do(Undo())
    assert "Metastasis" not in ann.report.text and "Suspicious." in ann.report.text


@on_sqlite
def test_rule_10_entries_need_a_second_look_once_an_image_is_set_aside(site, clinic):
    ann = examine(clinic, NODE, images=3)
    ann.do(SetStructure(key=node_key(ann), note="Seen on the rejected images"))
    site.send(rejection_note(*(scan(Exam("a", WOMAN, accession="A"), number) for number in (1, 2))))
    clinic.drain()
    assert ann.study.result.structures == ()
    assert "18 x 12 x 11 mm (short axis 11 mm). Seen on the rejected images." in ann.report.text
    with pytest.raises(SigningError, match="Images were set aside"):
        ann.sign()
    ann.do(RemoveStructure(key=node_key(ann)))
    ann.do(ConfirmReport())
    assert "Lymph nodes were not assessed." in ann.sign().signature.text


@on_sqlite
def test_an_edited_impression_asks_for_a_second_look_only_while_the_findings_differ(clinic):
    ann = examine(clinic, SOLID, images=0)
    ann.do(SetImpression(text="No biopsy: the patient declines.", replaces=True))
    ann.do(SetReportText(item="indication", text="Lump"))
    ann.do(Correct(nodule=1))
    assert ann.report.recheck_reasons == []
    ann.do(Correct(nodule=1, shape="taller"))
    with pytest.raises(SigningError, match="Check that it is still right"):
        ann.sign()
    ann.do(Undo())
    assert ann.report.recheck_reasons == []
    ann.do(Redo())
    ann.do(ConfirmReport())
    text = ann.sign().signature.text
    assert "IMPRESSION\nNo biopsy: the patient declines.\n\n" in text and "recommended" not in text


@on_sqlite
def test_a_signature_covers_only_the_text_that_was_shown(clinic):
    ann = examine(clinic, images=1)
    shown = ann.report.text_hash
    examine(clinic, key="earlier", day=date(2020, 1, 2), images=1)
    with pytest.raises(StaleReviewError, match="text has changed"):
        ann.do(Sign(text_hash=shown))
    assert "ultrasound of 2 January 2020" in ann.do(Sign(text_hash=ann.report.text_hash)).signature.text


@on_sqlite
def test_the_sr_codes_the_dimensions_the_gland_and_growth_and_keeps_a_linked_nodules_uid(site, clinic, pacs):
    sender = outbox_sender_of(site, pacs, DeliveryMode.SIGNED_ONLY)
    first = examine(
        clinic, nodule(1, "right", "mid", (12, 9, 7)), key="first", day=date(2025, 3, 1), images=0
    )
    first.sign()
    first.do(RecordPathology(nodule=1, kind="cytology", bethesda=6))
    other = nodule(2, "right", "upper", (20, 18, 17), shape="taller")
    ann = examine(clinic, lobe("right", 46, 25, 24), isthmus(3), bed("left"), other, SOLID, NODE, images=0)
    (linked,) = (number for number, name in ann.study.names.items() if name == "1")
    ann.do(LinkPrior(nodule=linked, study_uid=first.study_uid, prior_nodule=1))
    ann.do(SetStructure(key=node_key(ann), assessment="suspicious", note=AWKWARD))
    signature = ann.sign().signature
    deliver(sender)

    earlier, report = pacs.stored()
    assert values(report, "Report text")[0].splitlines() == signature.text.splitlines()
    groups = {
        values(group, "Tracking Identifier")[0]: group
        for group in reversed(items(report, "Measurement Group"))
    }

    def coded(name, *concepts):
        return [value for concept in concepts for value in values(groups[name], concept)]

    size = "Length", "Width", "Depth", "Volume"
    assert coded("Nodule 1", *size) == [16, 12, 10, 1.006]
    assert coded("Nodule 1", "Growth since the prior scan", "Volume change since the prior scan") == [
        "significant",
        153,
    ]
    assert coded("Nodule 1", "Recommended Follow-up", "Reason for the advice") == ["referral"]
    assert coded("Right lobe", *size) == [46, 25, 24, 14.462]
    assert coded("Isthmus", *size) + coded("Thyroid", "Volume", "Surgery") == [3, 14.5, "left"]
    assert coded("Lymph node 1", "Neck level", "Length", "Reader's assessment") == ["3", 18, "suspicious"]
    (uid,) = {item.UID for item in items(earlier, "Tracking Unique Identifier")}
    uids = [items(groups[name], "Tracking Unique Identifier")[0].UID for name in ("Nodule 1", "Nodule 2")]
    assert uids[0] == uid != uids[1]
    for row in site.rows("SELECT digest FROM delivery_objects WHERE number = 0"):
        assert errors_in(site.spool.path(row["digest"])) == []
