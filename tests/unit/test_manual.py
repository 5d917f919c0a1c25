"""The manual is short and current, and everything that it points at exists."""

import re

import pytest

from tests.support.reference_pages import GENERATED, commands, options_of
from tests.support.settings_page import ROOT, VARIABLES, variables_in

MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("tests/*/README.md")), *MANUAL]
SOURCES = [
    ROOT / "Makefile",
    *(path for package in ("worker", "pipeline", "training") for path in ROOT.glob(f"{package}/**/*.py")),
    *(path for path in ROOT.glob("deploy/**/*") if path.is_file() and "site" not in path.parent.name),
]


def words(pages):
    return sum(len(page.read_text().split()) for page in pages)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    for address in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        path, _, anchor = address.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def exists(target, anchor):
    return target.exists() and (not anchor or anchor in anchors(target))


def test_the_manual_stays_within_its_word_limits():
    assert words(PAGES) <= 30_000
    assert words(page for page in PAGES if page.parent.name != "reference") <= 12_000
    assert [page.name for page in PAGES if page.parent.name == "how-to" and words([page]) > 800] == []


@pytest.mark.parametrize("path", GENERATED, ids=lambda path: path.name)
def test_a_generated_file_is_current(path):
    assert path.read_text() == GENERATED[path](), "run `python -m tests.support.reference_pages`"


def test_every_link_reaches_a_file_and_a_heading():
    assert [(page.name, *link) for page in PAGES for link in links(page) if not exists(*link)] == []


def test_every_page_that_a_message_or_a_comment_names_exists():
    broken = [
        (path.name, page, anchor)
        for path in [*SOURCES, *ROOT.glob("tests/**/*.py")]
        for page, anchor in re.findall(r"\b(docs/[\w/-]+\.md)(?:#([\w-]+))?", path.read_text())
        if not exists(ROOT / page, anchor)
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/index.md"
    assert set(MANUAL) - {target for target, _ in links(index)} == {index}


def test_every_path_in_the_checkout_that_is_named_exists():
    missing = []
    for page in PAGES:
        text = page.read_text()
        paths = re.findall(
            r"(?:`|pytest )((?:tests|worker|pipeline|training|deploy|migrations)/[\w./-]+)", text
        )
        modules = [name.replace(".", "/") for name in re.findall(r"-m (tests\.[a-z_.]+)[ `\n]", text)]
        missing += [
            (page.name, path)
            for path in paths + modules
            if not ((ROOT / path).exists() or (ROOT / f"{path}.py").exists())
        ]
    assert missing == []


def test_every_option_that_follows_a_command_is_one_of_its_own():
    unknown = []
    for name, command in commands().items():
        for page in PAGES:
            for rest in re.findall(rf"(?<![\w/=-]){name}\b([^`\n#&]*)", page.read_text()):
                used = set(re.findall(r"--[a-z-]+", rest))
                unknown += [(page.name, name, option) for option in used - options_of(command)]
    assert unknown == []


def test_every_setting_that_is_named_anywhere_exists():
    of_training = variables_in("".join(path.read_text() for path in ROOT.glob("training/**/*.py")))
    known = VARIABLES | of_training | {"THYRAD_STAT"}  # An AE title in the routing example.
    unknown = {path.name: variables_in(path.read_text()) - known for path in PAGES + SOURCES}
    assert {name: variables for name, variables in unknown.items() if variables} == {}
