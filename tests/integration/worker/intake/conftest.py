from tests.support.pacs import pacs  # noqa: F401
from tests.support.peers import orthanc  # noqa: F401
from tests.support.ris import ris  # noqa: F401
from tests.support.sqlite_site import site  # noqa: F401
