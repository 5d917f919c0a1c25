from tests.support.sqlite_site import site  # noqa: F401
