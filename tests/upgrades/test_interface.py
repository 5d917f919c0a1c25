"""Every name that an earlier release's manual shows still exists."""

import tomllib

import pytest

from tests.upgrades.interface import current_interface, logged_events


@pytest.fixture
def documented(release):
    return tomllib.loads((release / "interface.toml").read_text())


@pytest.fixture(scope="module")
def current():
    return current_interface() | {"events": logged_events()}


def pairs(groups):
    """Each group's name, alone and with each of its members."""
    return {(name, member) for name, members in groups.items() for member in (None, *members)}


@pytest.mark.parametrize("kind", ["commands", "views"])
def test_options_and_columns(documented, current, kind):
    assert pairs(documented[kind]) - pairs(current[kind]) == set()


@pytest.mark.parametrize("kind", ["settings", "metrics", "events"])
def test_names(documented, current, kind):
    assert set(documented[kind]) - current[kind] == set()
