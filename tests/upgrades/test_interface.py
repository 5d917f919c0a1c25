"""Every name that an earlier release's manual shows still exists."""

import ast
import re
import tomllib

import pytest

from tests.support.reference_pages import commands, options_of, views
from tests.support.settings_page import ROOT, VARIABLES, variables_in

METRICS_AND_LOGS = ROOT / "docs/reference/metrics-and-logs.md"
LOG_CALL = re.compile(r"log\b|\.(info|warning|error)\b")


@pytest.fixture
def documented(release):
    return tomllib.loads((release / "interface.toml").read_text())


def pairs(groups):
    """Each group's name, alone and with each of its members."""
    return {(name, member) for name, members in groups.items() for member in (None, *members)}


def constants_in(node):
    return {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)}


def logged_events():
    """Find the event names in the service's source: a log call's first argument, or an `event` value."""
    names = set()
    for path in ROOT.glob("worker/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and node.args and LOG_CALL.search(ast.unparse(node.func)):
                names |= constants_in(node.args[0])
            elif isinstance(node, ast.Dict):
                for key, value in zip(node.keys, node.values, strict=True):
                    if isinstance(key, ast.Constant) and key.value == "event":
                        names |= constants_in(value)
    return names


def test_commands_and_options(documented):
    current = {name: options_of(command) for name, command in commands().items()}
    assert pairs(documented["commands"]) - pairs(current) == set()


def test_settings(documented):
    of_training = variables_in("".join(path.read_text() for path in ROOT.glob("training/**/*.py")))
    assert set(documented["settings"]) - VARIABLES - of_training == set()


def test_views_and_columns(documented):
    current = {name: columns for name, (_, columns) in views().items()}
    assert pairs(documented["views"]) - pairs(current) == set()


def test_metrics(documented):
    """`test_installed.py` checks that the page lists exactly the metrics of a live site."""
    current = re.findall(r"^\| `(thyrad_\w+)", METRICS_AND_LOGS.read_text(), re.MULTILINE)
    assert set(documented["metrics"]) - set(current) == set()


def test_log_events(documented):
    assert set(documented["events"]) - logged_events() == set()
