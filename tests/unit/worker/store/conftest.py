from tests.support.sqlite_site import migrated_home, site  # noqa: F401
