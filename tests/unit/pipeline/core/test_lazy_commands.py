import subprocess
import sys

import pytest
from typer.core import TyperGroup
from typer.main import get_command
from typer.testing import CliRunner

from worker.cli.app import app

LIST_MODULES = """
import importlib, sys
importlib.import_module(sys.argv[1]).app(sys.argv[2:], standalone_mode=False)
print(*sys.modules)
"""
SLOW = {"numpy", "pydantic", "sqlalchemy", "celery", "pydicom", "structlog", "torch", "cv2"}


def modules_after(module, *arguments):
    command = [sys.executable, "-c", LIST_MODULES, module, *arguments]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


@pytest.mark.parametrize("module", ["worker.cli.app", "training.cli"])
def test_help_imports_no_slow_library(module):
    assert not SLOW & modules_after(module, "--help")


def test_grade_imports_no_slow_library_that_it_can_import_while_the_bundle_loads():
    assert not {"sqlalchemy", "pydicom", "cv2", "celery"} & modules_after("worker.cli.app", "grade", "--help")


def test_the_list_of_commands_is_what_importing_them_would_give():
    lazy = get_command(app)
    eager = TyperGroup(commands=dict(lazy.commands), rich_markup_mode=None)
    listings = [
        group.get_help(lazy.context_class(group)).partition("Commands:")[2] for group in (lazy, eager)
    ]
    assert listings[0] == listings[1]
    assert "Look after the database." in listings[0]


def test_a_mistyped_command_is_refused_with_a_suggestion():
    result = CliRunner().invoke(app, ["grad"])
    assert (result.exit_code, "Did you mean 'grade'?" in result.output) == (2, True)
