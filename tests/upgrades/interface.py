"""The names that users' programs may rely on: commands, settings, views, metrics and log events."""

import ast
import json
import re

from tests.support.reference_pages import commands, options_of, views
from tests.support.settings_page import ROOT, VARIABLES, variables_in

METRICS_AND_LOGS = ROOT / "docs/reference/metrics-and-logs.md"
LOG_CALL = re.compile(r"log\b|\.(info|warning|error)\b")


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


def current_interface():
    """`test_installed.py` checks that the manual lists exactly the metrics of a live site."""
    of_training = variables_in("".join(path.read_text() for path in ROOT.glob("training/**/*.py")))
    page = METRICS_AND_LOGS.read_text()
    return {
        "settings": VARIABLES | of_training,
        "metrics": set(re.findall(r"^\| `(thyrad_\w+)", page, re.MULTILINE)),
        "events": logged_events() & set(re.findall(r"`(\w+)`", page)),
        "commands": {name: options_of(command) for name, command in commands().items()},
        "views": {name: columns for name, (_, columns) in views().items()},
    }


def as_toml(interface):
    def lists(table):
        return "".join(f'"{name}" = {json.dumps(sorted(names))}\n' for name, names in table.items())

    groups = {name: interface[name] for name in ("commands", "views")}
    text = lists({name: names for name, names in interface.items() if name not in groups})
    return text + "".join(f"\n[{name}]\n{lists(table)}" for name, table in groups.items())
