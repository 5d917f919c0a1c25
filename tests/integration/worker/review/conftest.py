import pytest

from tests.support.pacs import pacs  # noqa: F401
from tests.support.reviewing import Clinic
from tests.support.site import site  # noqa: F401


@pytest.fixture
def clinic(site):  # noqa: F811
    return Clinic(site)
