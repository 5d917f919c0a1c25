"""A site with a RIS and no PACS, run with the commands."""

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam, save
from tests.support.commands import thyrad  # noqa: F401
from tests.support.ris import ADT_SENDER, code_of, merge_message, ris, send_adt  # noqa: F401
from tests.support.serving import start_serving
from tests.support.site import scan

# ruff: noqa: F811


def test_rule_9_a_merge_arrives_a_late_study_follows_and_its_report_reaches_the_ris(thyrad, ris, tmp_path):
    thyrad.settings |= {"hl7_issuer": "GENERAL", "processes": 1, "log_level": "debug"}
    feed = {"hl7_destination": ris.url, "hl7_senders": ADT_SENDER, "hl7_port": 0}
    serve, ports = start_serving(thyrad, **feed, delivery_mode="all", quiet_seconds=0)
    port = serve.events("serve_started")[0]["hl7_port"]
    assert code_of(send_adt(port, merge_message("IDALPHA", "IDBRAVO", "GENERAL"))) == "AA"
    exam = Exam("late", Patient("IDALPHA", "", "Zyxwood^Quillon"))
    ports.stow(save(scan(exam), tmp_path / "late.dcm")).raise_for_status()
    serve.wait_for("report_delivered")
    assert [(report.field("PID", 3), report.status) for report in ris.reports] == [("IDBRAVO^^^GENERAL", "R")]
    assert ris.url in thyrad.run("status").stdout

    assert "Returned 1 study" in thyrad.run("patient", "unmerge", "IDALPHA").stdout
    serve.wait_until(lambda: len(ris.reports) == 3, "the recall and the new report")
    filed = [(report.message["PID.F3.R1.C1"], report.observations["review"]) for report in ris.reports[1:]]
    assert filed == [("IDBRAVO", "withdrawn"), ("IDALPHA", "preliminary")]
    assert serve.stop() == 0
    assert not any(secret in serve.log.read_text() for secret in ("IDALPHA", "IDBRAVO", "Zyxwood"))
