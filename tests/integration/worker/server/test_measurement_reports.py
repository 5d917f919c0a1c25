"""The scanner's measurement report, from each way in to the study's result."""

import re
from contextlib import closing
from dataclasses import replace

import pytest
from pydicom import uid

from pipeline.annotations.measurement_report import read_measurement_report
from pipeline.annotations.vocabulary import load_vocabulary
from pipeline.core.anatomy import Axis, Side, Structure
from pipeline.core.annotations import Distance, Label, Origin
from pipeline.dicom.image import read_header
from pipeline.phantoms.dicom import Exam
from tests.support.commands import ROOT
from tests.support.detections import detection, image, kwak_scores
from tests.support.measurement_reports import nodule_report, report, text
from tests.support.peers import orthanc, storescu  # noqa: F401
from tests.support.servers import wait_until
from tests.support.serving import listening
from tests.support.site import analyse_by_first_pixel, outcomes, scan
from tests.support.web import Visitor
from worker.retention.pruning import prune_by_age
from worker.store.tables import images, jobs

READ = ("skipped", "measurement_report")
ON_SCREEN = replace(
    detection(scores=kwak_scores({"5": 1.0})),
    label=Label(Side.RIGHT, structure=Structure.NODULE, number=1),
    distances=(Distance(15, Origin.SCREEN, Axis.LENGTH), Distance(9, Origin.SCREEN, Axis.DEPTH)),
)


def analyse(paths, advanced):
    """Every image shows right nodule 1."""
    found = analyse_by_first_pixel(paths, advanced)
    return [
        read_measurement_report(path, read_header(path), load_vocabulary())
        or (other if other.reason else image(ON_SCREEN))
        for path, other in zip(paths, found, strict=True)
    ]


def readers_report(number=901):
    return report(text("DCM:121073:Impression", "Right thyroid nodule."), number=number)


def test_a_late_report_outranks_the_screen_and_the_disagreement_is_shown(site, ports):
    site.send(scan())
    site.drain(analyse)
    site.send(readers_report())
    assert site.count(jobs) == 0
    site.drain(analyse)
    assert (site.result()["revision"], site.result()["nodules"][0]["size_mm"]) == (1, 15)

    site.send(nodule_report(mm=(18, 12, 9)))
    site.drain(analyse)
    result = site.result()
    assert (result["revision"], result["complete"], outcomes(result)[-1]) == (2, True, READ)
    (nodule,) = site.reports()[0].nodules.values()
    length, _, depth = nodule.dimensions
    assert [(found.mm, found.source.origin) for found in nodule.dimensions] == [
        (mm, Origin.SR) for mm in (18, 12, 9)
    ]
    assert (length.disagrees_with.mm, depth.disagrees_with, result["nodules"][0]["size_mm"]) == (15, None, 18)
    with closing(Visitor.logged_in(site, ports)) as reader:
        page = reader.page("/studies/1")
    assert page.count('class="slide"') == 1 and page.count("the records disagree") == 1


def test_rule_3_a_whole_copy_replaces_a_cut_report_and_outlives_retention(site):
    whole = site.save(nodule_report(name="Lt Nodule 2"))
    (cut := whole.with_suffix(".cut")).write_bytes(whole.read_bytes()[:-100])
    site.send(scan(), cut)
    site.drain(analyse)
    assert not site.result()["complete"] and outcomes(site.result())[-1] == ("failed", "truncated")
    site.send(whole, readers_report())
    site.drain(analyse)
    assert site.result()["complete"]
    assert [(found["side"], found["dimensions_mm"]) for found in site.result()["nodules"]] == [
        ("right", [15, 14, 9]),
        ("left", [18, 12, 9]),
    ]

    site.configure(retention_days=0, retention_unsigned=True)
    assert prune_by_age(site.settings, site.database, site.spool, lambda: False)
    (kept,) = [found for found in site.reports()[0].images if found.reason == "measurement_report"]
    with site.spool.file(kept.digest) as path:
        assert path.read_bytes() == whole.read_bytes()


@pytest.fixture
def routed(site):
    """Listeners with the manual's routing rules, which ignore all but ultrasound."""
    page = (ROOT / "docs/reference/dicom-conformance.md").read_text()
    (routes := site.folder / "routes.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    with listening(site, routes=routes, quiet_seconds=0) as ports:
        yield ports


def test_every_network_intake_takes_a_report_under_the_documented_rules(site, routed):
    classes = uid.BasicTextSRStorage, uid.EnhancedSRStorage, uid.ComprehensiveSRStorage
    content = text("99X:1:Rt Nodule 1 L", "12 mm")
    sent = [site.save(report(content, sop_class=kind, number=n)) for n, kind in enumerate(classes)]
    assert storescu(routed.dicom, *sent, site.save(readers_report())).returncode == 0
    routed.stow(site.save(nodule_report(number=3))).raise_for_status()
    with closing(Visitor.logged_in(site, routed)) as reader:
        headers = {"Content-Type": "application/octet-stream", "X-File-Name": "report.dcm"}
        content = site.save(nodule_report(number=4)).read_bytes()
        reader.post("/uploads", content=content, headers=headers).raise_for_status()
    site.drain(analyse)
    assert outcomes(site.result()) == [READ] * 5


def test_orthanc_forwards_the_report_with_the_documented_rule(site, routed, orthanc):  # noqa: F811
    orthanc.knows_thyrad(routed.dicom)
    modalities = orthanc.configuration["DicomModalities"]
    modalities["thyrad"] = modalities.pop("THYRAD")
    orthanc.configuration["LuaScripts"] = [str(ROOT / "deploy/compose/forward.lua")]
    orthanc.start()
    orthanc.upload(site.save(scan(Exam("a"))), site.save(nodule_report()))
    wait_until(lambda: site.count(images) == 2, what="both objects")
    site.drain(analyse)
    assert sorted(outcomes(site.result())) == [("analysed", None), READ]
