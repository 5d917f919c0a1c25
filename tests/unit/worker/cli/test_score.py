import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from worker.cli.score import score

WORST = "--composition solid --echogenicity hypoechoic --shape taller --margin irregular --foci punctate"
PLAIN = "--composition solid --echogenicity isoechoic --shape wider --margin smooth"


def run(arguments):
    app = typer.Typer(rich_markup_mode=None)
    app.command()(score)
    return CliRunner().invoke(app, arguments.split())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (f"--system acr {WORST} --size-mm 12", (12, "TR5", "fna")),
        (f"--system ctirads {WORST} --size-mm 10", (4, "4C", "follow_up")),
        (f"--system eu {WORST} --size-mm 12", (None, "5", "fna")),
        (f"--system kwak {WORST} --size-mm 10", (5, "5", "fna")),
        (f"--system ktirads {PLAIN} --size-mm 21", (None, "3", "fna")),
        (f"{PLAIN} --size-mm 14", (3, "TR3", "none")),
        (f"{PLAIN} --foci macro --foci rim --foci rim", (6, "TR4", "undetermined")),
    ],
)
def test_json_has_points_category_and_advice(arguments, expected):
    answer = json.loads(run(f"{arguments} --json").stdout)
    assert (answer["points"], answer["category"], answer["advice"]) == expected


def test_text_has_the_points_of_each_descriptor_and_the_rescans():
    lines = [" ".join(line.split()) for line in run(f"{WORST} --size-mm 8").stdout.splitlines()]
    assert lines[0] == "ACR TI-RADS (2017): TR5, highly suspicious"
    assert {"shape taller 3", "points 12", "Advice: follow-up yearly for up to 5 years"} <= set(lines)


def test_extension_is_flagged_even_where_the_table_advises_nothing():
    answer = json.loads(run(f"{PLAIN.replace('smooth', 'extrathyroidal')} --size-mm 4 --json").stdout)
    assert answer["advice"] == "none"
    assert "Extrathyroidal extension" in answer["notes"][0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (PLAIN.replace("isoechoic", "anechoic"), "A solid nodule cannot be anechoic"),
        (f"{PLAIN} --size-mm nan", "positive number"),
        (f"{PLAIN} --size-mm -3", "positive number"),
    ],
)
def test_an_impossible_nodule_is_a_usage_error(arguments, cause):
    result = run(f"{arguments} --json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_the_tables_load_no_numerical_library():
    code = "import sys, worker.cli.score; print(*{'numpy', 'cv2', 'sqlalchemy'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()
