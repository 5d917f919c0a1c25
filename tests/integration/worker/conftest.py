from tests.support.commands import thyrad  # noqa: F401
from tests.support.servers import broker, database_url, postgresql  # noqa: F401
from tests.support.site import site  # noqa: F401
