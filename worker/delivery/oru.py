"""Renders a report, or its recall, as an HL7 v2.5.1 ORU^R01 message with the fields of IHE's RAD-128."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, cast

from pipeline.dicom.attributes import Attributes
from pipeline.dicom.rejection import RejectionReason
from worker.common.errors import DeliveryError, UndeliverableError
from worker.delivery.leases import SpooledObject
from worker.delivery.needed_messages import MessageContents
from worker.delivery.needed_objects import RejectionNoteData
from worker.delivery.order import Order
from worker.delivery.patient_attributes import source_attributes
from worker.delivery.render_process import RenderRequest
from worker.delivery.report_data import ReportData
from worker.delivery.report_wording import Wording
from worker.hl7.encoding import VERSION, Field, lines, message, segment, timestamp
from worker.hl7.names import name_parts, to_xpn
from worker.hl7.parsing import UTF_8, Segment, read_segments
from worker.settings import Settings
from worker.settings.hl7 import Hl7System
from worker.store.patients import is_placeholder
from worker.store.report_entries import Assessment
from worker.store.report_findings import Findings
from worker.store.spool import Spool, open_spool
from worker.store.states import RecommendationKind

CONTROL_ID_CHARACTERS = 20
FIELD_SCHEME = "99THYRAD"
_STUDY = ("113014", "DICOM Study", "DCM")
_REPORT = ("18748-4", "Diagnostic Imaging Report", "LN")
_ACTIONABLE: dict[int, Field] = {
    8: "A",
    15: ("RID49482", "Category 3 Non-critical Actionable Finding", "RadLex"),
}
_ACTIONS = {RecommendationKind.REFERRAL, RecommendationKind.BIOPSY, RecommendationKind.RESCAN}
_RECALL_REASONS = {
    RejectionReason.WRONG_WORKLIST_ENTRY: "It was filed under the wrong patient or order.",
    RejectionReason.PATIENT_SAFETY: "It used images that were rejected or replaced for patient safety.",
    RejectionReason.QUALITY: "It used images that were rejected for their quality.",
}


class Result(NamedTuple):
    """What a message says, apart from whose it is."""

    report_uid: str
    released_at: datetime
    text: str
    fields: dict[str, str]
    signer: str = ""
    signed_at: datetime | None = None
    actionable: bool = False


def render_message(request: RenderRequest) -> SpooledObject:
    """Render a delivery's message, and store it durably in the spool."""
    spool, contents = open_spool(request.settings), cast(MessageContents, request.contents)
    if is_placeholder(contents.filing.patient_id):
        raise UndeliverableError("the study has no patient id, which an HL7 report needs")
    if contents.report and contents.wording:
        result = _report(contents.report, contents.wording)
        order = Order.of_header(_header(contents.report, spool), contents.filing.accession)
    else:
        recall = cast(RejectionNoteData, contents.rejection)
        recalled = _recalled_message(recall, spool)
        result, order = _recall(recall, recalled), Order.of_message(recalled) if recalled else Order()
    control_id, content = encode_oru(contents, result, order, request.settings)
    with spool.receive([content]) as incoming:
        spooled = SpooledObject(request.number, control_id, incoming.digest)
    spool.sync([spooled.digest])
    return spooled


def encode_oru(
    contents: MessageContents, result: Result, order: Order, settings: Settings
) -> tuple[str, bytes]:
    """Return a message's control id and its bytes.

    The id is a hash of the message. If one is rendered again, as after the spool has lost it, the RIS sees
    the same id only for the same bytes.
    """
    filing, priority = contents.filing, "S" if contents.urgent else "R"
    born = filing.birth_date if filing.birth_date and filing.birth_date.year >= 1000 else None
    patient: dict[int, Field] = {
        1: "1",
        3: (filing.patient_id, "", "", filing.patient_issuer or settings.hl7_issuer or ""),
        5: to_xpn(filing.patient_name),
        7: born.strftime("%Y%m%d") if born else "",
        8: filing.sex,
    }
    visit: dict[int, Field] = {1: "1", 2: "U", 8: ("", *order.referrer)}
    if order.visit_number:
        visit |= {19: order.visit_number, 51: "V"}
    request: dict[int, Field] = {
        1: "1",
        2: order.placer_number,
        3: order.filler_number,
        4: order.procedure,
        7: order.examined_at,
        16: ("", *order.requester),
        18: filing.accession,
        22: timestamp((result.signed_at or result.released_at).astimezone(settings.timezone)),
        24: "RAD",
        25: contents.status,
        27: ("", "", "", "", "", priority),
        32: (("", *name_parts(result.signer)),),
        44: order.procedure,
    }
    body = [segment("PID", patient), segment("PV1", visit), segment("OBR", request)]
    body.append(segment("TQ1", {1: "1", 9: priority}))
    for number, observation in enumerate(_observations(contents, result, settings), 1):
        body.append(segment("OBX", {1: str(number), **observation}))

    ours, theirs = Hl7System.parse(settings.hl7_name), Hl7System.parse(settings.hl7_destination_name)
    header: dict[int, Field] = dict(enumerate((*ours, *theirs), 3))
    header[7] = timestamp(result.released_at.astimezone(settings.timezone))
    header |= {9: ("ORU", "R01", "ORU_R01"), 11: "P", 12: VERSION, 18: UTF_8}
    digest = hashlib.sha256(_encode([result.report_uid, segment("MSH", header), *body]))
    header[10] = control_id = digest.hexdigest()[:CONTROL_ID_CHARACTERS].upper()
    return control_id, _encode([segment("MSH", header), *body])


def _encode(segments: list[str]) -> bytes:
    return message(segments).encode(errors="replace")


def _observations(
    contents: MessageContents, result: Result, settings: Settings
) -> Iterator[dict[int, Field]]:
    yield {2: "ST", 3: _STUDY, 5: contents.filing.study_uid, 11: "O"}
    # The rest carry no flag: a report that advises nothing is not thereby normal.
    flags = _ACTIONABLE if result.actionable else {}
    yield {2: "TX", 3: _REPORT, 5: lines(result.text.rstrip("\n")), 11: contents.status, **flags}
    if not settings.hl7_fields:
        return
    for name, value in result.fields.items():
        parts = lines(value)
        kind = "ST" if len(parts) == 1 else "TX"
        # To a RIS an empty value means "unchanged", and only a null one clears what it has.
        clears = contents.replaces and not value
        yield {2: kind, 3: (name, name, FIELD_SCHEME), 5: None if clears else parts, 11: contents.status}


def _report(data: ReportData, wording: Wording) -> Result:
    states = {"review": data.review, "bundle_status": str(data.bundle_status)}
    signer, signed_at = data.signature[:2] if data.signature else ("", None)
    actionable = _is_actionable(data.all_findings)
    fields = wording.fields | states
    return Result(data.report_uid, data.released_at, wording.text, fields, signer, signed_at, actionable)


def _is_actionable(findings: Findings) -> bool:
    advised = {nodule.recommendation.kind for nodule in findings.nodules if nodule.recommendation}
    assessed = {structure.assessment for structure in (*findings.lymph_nodes, *findings.beds)}
    return bool(advised & _ACTIONS) or Assessment.SUSPICIOUS in assessed


def _recall(recall: RejectionNoteData, recalled: list[Segment]) -> Result:
    """Return what replaces a recalled message. Every named field that it had is cleared."""
    names = [obx.text(3) for obx in recalled if obx.name == "OBX" and obx.text(3, 3) == FIELD_SCHEME]
    text = (
        "REPORT WITHDRAWN. Do not act on the earlier thyroid ultrasound report for this order.\n"
        f"{_RECALL_REASONS[recall.reason]}"
    )
    return Result(
        recall.report_uid, recall.released_at, text, dict.fromkeys(names, "") | {"review": "withdrawn"}
    )


def _header(data: ReportData, spool: Spool) -> Attributes:
    """Return an image's header. A report can be filed without one, by its accession number."""
    with suppress(DeliveryError):
        return source_attributes(data, spool)
    return Attributes([])


def _recalled_message(recall: RejectionNoteData, spool: Spool) -> list[Segment]:
    """Return the last message that is recalled, or nothing if the spool has lost it."""
    with suppress(FileNotFoundError), spool.file(recall.objects[-1].digest) as path:
        return read_segments(path.read_bytes())
    return []
