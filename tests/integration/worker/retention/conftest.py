import pytest
from typer.testing import CliRunner

from tests.support.buckets import relay, s3  # noqa: F401
from tests.support.pacs import pacs  # noqa: F401
from tests.support.site import site  # noqa: F401
from worker.cli.app import app


@pytest.fixture
def command(site, monkeypatch):  # noqa: F811
    """Runs a command in this process, with the site's settings."""
    monkeypatch.setattr("worker.cli.options.configure_logging", lambda _level: None)
    monkeypatch.setattr("worker.cli.options.load_settings", lambda: site.settings)

    def run(*arguments, expect=0, typed=None):
        done = CliRunner().invoke(app, list(map(str, arguments)), input=typed, catch_exceptions=False)
        assert done.exit_code == expect, done.output
        return done.output

    return run
