import pytest

from tests.support.serving import TOKEN, listening
from tests.support.sqlite_site import site  # noqa: F401


@pytest.fixture
def ports(site):  # noqa: F811
    with listening(site) as ports:
        yield ports


@pytest.fixture
def ports_with_token(site):  # noqa: F811
    with listening(site, http_token=TOKEN) as ports:
        yield ports
