"""thyrad as a site gets it: installed outside the checkout, with its own dependencies and no others."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]

pytestmark = pytest.mark.timeout(900)


def run(*command, cwd=None, **variables):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("THYRAD_", "PYTHON"))
    }
    result = subprocess.run(
        [str(word) for word in command], cwd=cwd, env=inherited | variables, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it is now, less what git ignores, committed to a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    run("git", "init", "--bare", folder)
    git = "git", "--git-dir", folder, "--work-tree", CHECKOUT, "-c", "user.name=test", "-c", "user.email="
    run(*git, "add", "--all", cwd=CHECKOUT)
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "Snapshot", cwd=CHECKOUT)
    return folder


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """One environment for both ways of installing, since its dependencies take most of the time."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    return folder / "bin"


@pytest.fixture(params=["wheel", "git URL"])
def requirement(request, repository, tmp_path):
    if request.param == "git URL":
        return f"git+{repository.as_uri()}"
    run("git", "clone", repository, tmp_path / "source")
    # This builds the source archive, and the wheel from that.
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", tmp_path / "source")
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    return wheel


@pytest.fixture
def thyrad(programs, requirement):
    pip = sys.executable, "-m", "pip", "--python", programs / "python"
    run(*pip, "install", "--no-compile", "--constraint", CHECKOUT / "constraints.txt", requirement)
    assert "torch" not in run(*pip, "freeze")
    yield programs / "thyrad"
    run(*pip, "uninstall", "--yes", "thyrad")


def test_an_installed_thyrad_grades_with_its_own_migrations_tables_and_bundle(thyrad, tmp_path):
    site = tmp_path / "site"
    site.mkdir()
    places = {"THYRAD_HOME": str(site / "home"), "THYRAD_CACHE": str(site / "cache")}

    run(thyrad, "phantoms", ".", "--studies", 1, cwd=site, **places)
    result = json.loads(run(thyrad, "grade", "studies", "--json", cwd=site, **places))

    truth = json.loads((site / "truth/phantom-1.json").read_text())
    assert (result["study_uid"], result["status"], result["complete"]) == (truth["study_uid"], "graded", True)
    assert result["nodules"][0]["grade"]["category"]
    assert json.loads(run(thyrad, "results", "--json", cwd=site, **places)) == result
    described = "--composition solid --echogenicity hypoechoic --shape taller --margin smooth --json"
    assert json.loads(run(thyrad, "score", *described.split(), cwd=site, **places))["category"] == "TR5"
