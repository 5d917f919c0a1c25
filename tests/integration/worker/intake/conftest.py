import pytest

from tests.support.pacs import pacs  # noqa: F401
from tests.support.peers import orthanc  # noqa: F401
from tests.support.ris import ris  # noqa: F401
from tests.support.site import Site


@pytest.fixture
def site(request, tmp_path):
    """On SQLite, unless the test asks for `database_url`."""
    url = request.getfixturevalue("database_url") if "database_url" in request.fixturenames else None
    site = Site(tmp_path, url)
    with site.database:
        yield site
