"""What must hold after a run. Each check yields a sentence for whatever does not."""

import hashlib
import json
from collections import defaultdict

import pydicom
import pytest

from tests.faults.router import SECRETS
from tests.support.commands import Thyrad, json_lines
from tests.support.pacs import replaced, values
from worker.store.spool.folder import FolderSpool

ALARMS = ("task_failed", "fold_failed", "batch_crashed", "image_given_up", "delivery_failed")
TABLES = ("studies", "images", "findings", "revisions", "nodules", "deliveries", "delivery_objects")


def audit(hospital):
    checks = (_images, _results, _tables, _reports, _messages, _processes, _privacy)
    return [problem for check in checks for problem in check(hospital)]


def _images(hospital):
    """Each acknowledged image is recorded once, with an outcome, and the spool has its pixels."""
    sent = {each.SOPInstanceUID: each for each in map(pydicom.dcmread, hospital.router.acknowledged)}
    rows = hospital.rows(
        "SELECT sop_uid, digest, outcome FROM images LEFT JOIN findings ON image_id = id ORDER BY sop_uid"
    )
    if [row[0] for row in rows] != sorted(sent):
        yield f"{len(sent)} images were acknowledged, and {len(rows)} recorded"
    spool = FolderSpool(hospital.thyrad.settings["home"] / "spool")
    for sop_uid, digest, outcome in rows:
        path = spool.path(digest)
        whole = path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == digest
        if not outcome or not whole or pydicom.dcmread(path).PixelData != sent[sop_uid].PixelData:
            yield f"image {sop_uid} has no outcome, or is not in the spool as it was sent"


def _timeless(result):
    """Without what rightly depends on when each image came."""
    images = sorted((each["sop_uid"], each["outcome"], each["reason"] or "") for each in result["images"])
    findings = {kind: list(map(_without_id, result[kind])) for kind in ("nodules", "possible_findings")}
    names = sorted(nodule["name"] for nodule in result["nodules"])
    return json.dumps(result | findings | {"revision": None, "images": images, "names": names})


def _without_id(nodule):
    """A nodule that the sonographer did not number is named in the order of the ids."""
    return nodule | {"id": None, "name": nodule["name"] if nodule["sonographer_number"] else None}


def _results(hospital):
    """The calm run is `thyrad grade` on the same files. A batch's size may change the last bits of a sum."""
    calm = Thyrad(hospital.thyrad.folder)
    graded = calm.run("grade", hospital.router.folder, "--json", home=calm.folder / "calm", expect=(0, 3))
    expected = {each["study_uid"]: _timeless(each) for each in json_lines(graded.stdout)}
    found = {each["study_uid"]: _timeless(each) for each in hospital.thyrad.json("results")}
    if not len(expected) == len(found) == hospital.router.studies:
        yield f"{hospital.router.studies} studies have {len(found)} results, and {len(expected)} when calm"
    for study_uid, result in expected.items():
        loosely = json.loads(result, parse_float=lambda text: pytest.approx(float(text), abs=1e-4))
        ours = json.loads(found.get(study_uid, "{}"))
        if ours != loosely:
            fields = [name for name, value in loosely.items() if ours.get(name) != value]
            yield f"study {study_uid} differs from the calm run in {', '.join(fields)}"


def _tables(hospital):
    """Nothing is doubled: each revision adds or makes good an image, and has one report a channel."""
    faults = {
        "jobs are left": "jobs",
        "revisions add no image": "revisions a JOIN revisions b ON a.study_id = b.study_id "
        "AND a.number < b.number AND (a.images > b.images OR a.images = b.images AND a.complete)",
        "studies have a gap in their revisions": "studies s "
        "WHERE revision <> (SELECT count(*) FROM revisions WHERE study_id = s.id)",
        "revisions have no single delivery": "revisions r "
        "CROSS JOIN (VALUES ('pacs'), ('ris')) AS c (name) "
        "WHERE 1 <> (SELECT count(*) FROM deliveries WHERE revision_id = r.id AND channel = c.name)",
        "reports were neither delivered nor superseded": "deliveries d WHERE state <> 'delivered' "
        "AND (state <> 'withdrawn' OR id = "
        "(SELECT max(id) FROM deliveries WHERE study_id = d.study_id AND channel = d.channel))",
        "key images were sent twice": "delivery_objects a JOIN deliveries d ON d.id = a.delivery_id "
        "JOIN deliveries e ON e.study_id = d.study_id AND e.id > d.id JOIN delivery_objects b "
        "ON b.delivery_id = e.id AND b.content = a.content "
        "AND a.delivered_at IS NOT NULL AND a.rejected_by IS NULL",
        "studies lack a key image at the PACS": "study_results s WHERE nodules > (SELECT count(*) "
        "FROM delivery_objects o JOIN deliveries d ON d.id = o.delivery_id WHERE d.study_id = s.study_id "
        "AND o.number > 0 AND o.delivered_at IS NOT NULL AND o.rejected_by IS NULL)",
    }
    yield from (f"{count} {fault}" for fault, rows in faults.items() if (count := hospital.count(rows)))
    counts = {table: hospital.count(table) for table in TABLES}
    expected = {
        "findings": counts["images"],
        "nodules": hospital.column("SELECT sum(nodules) FROM revisions")[0],
    }
    yield from (
        f"{name} has {counts[name]} rows, not {n}" for name, n in expected.items() if counts[name] != n
    )


def _reports(hospital):
    """Each delivered object arrived, with one content for its UID; reports in order, each naming the last."""
    pacs, contents = hospital.pacs, defaultdict(set)
    for offer in pacs.offers:
        contents[offer.dataset.SOPInstanceUID].add(offer.digest)
    yield from (f"object {uid} came with two contents" for uid, seen in contents.items() if len(seen) > 1)
    stored = {each.SOPInstanceUID for kind in pacs.classes for each in pacs.stored(kind)}
    made = "SELECT sop_uid FROM delivery_objects JOIN deliveries ON id = delivery_id AND channel = 'pacs'"
    due, known = set(hospital.column(f"{made} WHERE state = 'delivered'")), set(hospital.column(made))
    if not due <= stored <= known:
        yield f"the PACS lacks {len(due - stored)} objects, and has {len(stored - known)} unknown ones"
    arrivals, expected = defaultdict(list), defaultdict(list)
    for report in {each.SOPInstanceUID: each for each in pacs.stored()}.values():
        earlier = arrivals[report.StudyInstanceUID]
        if earlier and earlier[-1][0] not in replaced(report):
            yield f"report {report.SOPInstanceUID} does not name the one before"
        earlier.append((report.SOPInstanceUID, values(report, "Summary")))
    for study_uid, report_uid, summary in hospital.rows(
        "SELECT study_uid, report_uid, summary FROM deliveries d JOIN revisions r ON r.id = revision_id "
        "JOIN studies s ON s.id = d.study_id WHERE channel = 'pacs' ORDER BY number"
    ):
        expected[study_uid] += [(report_uid, [summary])] * (report_uid in stored)
    yield from (f"study {uid} has its reports amiss" for uid in expected if arrivals[uid] != expected[uid])


def _messages(hospital):
    """The RIS has each delivered report under one control id with one content, valid, and in order."""
    ris, contents = hospital.ris, defaultdict(set)
    for offer in ris.offers:
        contents[offer.control_id].add(offer.content)
    yield from (f"message {name} came with two contents" for name, seen in contents.items() if len(seen) > 1)
    ris.validate()
    # One row a delivery, so that a report which was sent under a second id is unknown here.
    rows = hospital.rows(
        "SELECT sop_uid, study_uid, d.id, state FROM delivery_objects JOIN deliveries d "
        "ON d.id = delivery_id JOIN studies s ON s.id = d.study_id WHERE channel = 'ris'"
    )
    known = {control_id: (study_uid, delivery) for control_id, study_uid, delivery, _ in rows}
    due = {control_id for control_id, *_, state in rows if state == "delivered"}
    stored = {report.control_id for report in ris.reports}
    if not due <= stored or not contents.keys() <= known.keys():
        unknown = contents.keys() - known
        yield f"the RIS lacks {len(due - stored)} messages, and has {len(unknown)} unknown ones"
        return
    arrivals = defaultdict(list)
    for offer in ris.offers:
        arrivals[offer.study_uid].append(known[offer.control_id])
    for study_uid in hospital.column("SELECT study_uid FROM studies"):
        arrived = arrivals[study_uid]
        if arrived != sorted(arrived) or {uid for uid, _ in arrived} != {study_uid}:
            yield f"study {study_uid} has its messages missing or out of order"


def _processes(hospital):
    yield from hospital.router.errors
    for service in hospital.services:
        yield from service.surprises
        alarms = [event for life in service.lives for name in ALARMS for event in life.events(name)]
        # An AE must fail its delivery. `_tables` checks that the retry then delivered it.
        yield from (str(event) for event in alarms if "the RIS answered AE" not in event.get("cause", ""))


def _privacy(hospital):
    folder, commands = hospital.thyrad.folder, hospital.redis_commands.copy()
    places = {
        "the logs": "".join(log.read_text(errors="replace") for log in folder.glob("*.log")),
        "Redis": "\n".join(commands),
        "file names": "\n".join(
            str(path) for name in ("home", "cache") for path in (folder / name).rglob("*")
        ),
    }
    if "report_delivered" not in places["the logs"] or "thyrad.drain" not in places["Redis"]:
        yield "the logs or Redis's commands were not captured"
    study_uids = hospital.column("SELECT study_uid FROM studies")
    for place, text in places.items():
        yield from (f"{secret} is in {place}" for secret in (*SECRETS, *study_uids) if secret in text)
