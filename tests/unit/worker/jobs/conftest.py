import pytest

from tests.support.site import site  # noqa: F401


@pytest.fixture
def database_url(tmp_path):
    """SQLite alone. The integration tests repeat what depends on the database's kind on PostgreSQL."""
    return f"sqlite:///{tmp_path / 'thyrad.db'}"
