import logging
from contextlib import ExitStack, closing

import pytest

from tests.integration.worker.server.conftest import ports, site  # noqa: F401
from tests.support.provider import providing
from tests.support.reviewing import Clinic
from tests.support.servers import database_url, postgresql  # noqa: F401
from tests.support.web import Visitor, chromium, tab
from worker.common.logs import configure_logging


@pytest.fixture
def clinic(site):  # noqa: F811
    return Clinic(site)


@pytest.fixture
def visit(site, ports):  # noqa: F811
    """Logs someone in, with the roles given or with all."""
    with ExitStack() as stack:
        yield lambda *roles, name="Dr Ash": stack.enter_context(
            closing(Visitor.logged_in(site, ports, *roles, name=name))
        )


@pytest.fixture
def provider():
    with providing() as provider:
        yield provider


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with tab(browser) as page:
        yield page


@pytest.fixture
def log(capfd):
    handlers = logging.root.handlers[:]
    configure_logging("debug")
    yield lambda: capfd.readouterr().err
    configure_logging("warning")
    logging.root.handlers[:] = handlers
