import itertools

import pytest

from tests.support.scans import scan, write


@pytest.fixture
def saved(tmp_path):
    """Writes `scan(...)` to a new file with no extension, as in the spool."""
    numbers = itertools.count()
    return lambda *pixels, **attributes: write(scan(*pixels, **attributes), tmp_path / str(next(numbers)))
