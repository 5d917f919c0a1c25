"""The alert rules, their runbook and the dashboard. A live scrape is in tests/acceptance."""

import json
import re
from pathlib import Path

from tests.support.deployment import ROOT, alert_rules, dashboard_queries, run
from tests.support.servers import program

CASES = Path(__file__).with_name("alerts_test.yaml")


def test_every_alert_fires_when_it_should_and_at_no_other_time():
    run(program("promtool"), "test", "rules", CASES)
    assert set(re.findall(r'alertname="(\w+)"', CASES.read_text())) == {
        rule["alert"] for rule in alert_rules()
    }


def test_every_alert_links_to_its_own_entry_in_the_runbook():
    entries = re.findall(r"^## (Thyrad\w+)$", (ROOT / "docs/how-to/runbook.md").read_text(), re.MULTILINE)
    links = {rule["alert"]: rule["annotations"]["runbook"] for rule in alert_rules()}
    assert links == {entry: f"docs/how-to/runbook.md#{entry.lower()}" for entry in entries}


def test_every_query_of_the_dashboard_is_valid(tmp_path):
    queries = [query.replace("$__rate_interval", "1m") for query in dashboard_queries()]
    rules = [{"record": f"panel_{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.json").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    checked = run(program("promtool"), "check", "rules", tmp_path / "rules.json")
    assert f"{len(queries)} rules found" in checked.stdout
