import pytest

from tests.support.serving import TOKEN, listening
from tests.support.site import Site


@pytest.fixture
def site(request, tmp_path):
    """On SQLite, unless the test asks for `database_url`."""
    url = request.getfixturevalue("database_url") if "database_url" in request.fixturenames else None
    site = Site(tmp_path, url)
    with site.database:
        yield site


@pytest.fixture
def ports(site):
    with listening(site) as ports:
        yield ports


@pytest.fixture
def ports_with_token(site):
    with listening(site, http_token=TOKEN) as ports:
        yield ports
