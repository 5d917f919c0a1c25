import re
from pathlib import Path

import pytest

from tests.support.scans import scan, write
from worker.common.errors import SettingsError
from worker.intake.routing import Sender, load_routes


def routes(tmp_path, text):
    (tmp_path / "routes.toml").write_text(text)
    return load_routes(tmp_path / "routes.toml")


@pytest.mark.parametrize(
    ("conditions", "matches"),
    [
        ("", True),
        ("when.calling_ae = 'us?'", True),
        ("when.calling_ae = 'US'", False),
        ("when.called_ae = ['OTHER', 'THYRAD']", True),
        ("when.StudyDescription = '*SCHILDDRÜSE*'", True),
        ("when.StudyDescription = '*[stat]'", True),
        ("when.calling_ae = '[U]S1'", False),
        ("when.ImageType = 'PRIMARY'", True),
        ("when.StationName = ''", True),
        ("when.StationName = '?*'", False),
        ("when = {Modality = 'US', calling_ae = 'CT*'}", False),
        ("unless.Modality = 'US'", False),
        ("unless = {Modality = 'US', calling_ae = 'CT*'}", True),
    ],
)
def test_conditions(tmp_path, conditions, matches):
    dataset = scan(
        StudyDescription="US Schilddrüse [STAT]", ImageType=["ORIGINAL", "PRIMARY"], StationName=None
    )
    rules = routes(tmp_path, f"[[rule]]\nname = 'first'\n{conditions}\n[[rule]]\nname = 'second'")
    rule = rules.rule_for(Sender("", "US1", "THYRAD"), write(dataset, tmp_path / "a.dcm"))
    assert rule.name == ("first" if matches else "second")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[[rule]]\nname = 'a'\nwhen.StudyDescriptoin = 'x'", "rule 1 when StudyDescriptoin: it should be"),
        ("[[rule]]\nname = 'a'\nwhen.Rows = '1'", "text attribute"),
        ("[[rule]]\nname = 'a'\nwhen.Modality = []", "rule 1 when Modality"),
        ("[[rule]]\nname = 'a'\n[[rule]]\nname = 'b'\nModality = 'CT'", "rule 2 Modality"),
        ("[[rule]]\nname = 'a'\naction = 'ignore'\npriority = 'low'", "cannot give it a priority"),
        ("[[rules]]\nname = 'a'", "rules"),
        ("rule = ", "not TOML"),
    ],
)
def test_a_mistake_in_the_rules_is_named(tmp_path, text, complaint):
    with pytest.raises(SettingsError, match=f"THYRAD_ROUTES.*{complaint}"):
        routes(tmp_path, text)


def test_the_documented_rules_load(tmp_path):
    page = (Path(__file__).parents[4] / "docs/reference/dicom-conformance.md").read_text()
    (example,) = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    assert len(routes(tmp_path, example).rules) == example.count("[[rule]]")
