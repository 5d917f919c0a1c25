"""Loads the report's Jinja template, which a site can replace, and renders it."""

import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError, TemplateSyntaxError, meta, nodes
from jinja2.sandbox import SandboxedEnvironment

from worker.common.errors import ReportTemplateError
from worker.review.report.variables import ReportVariables
from worker.store.report_entries import EditedImpression

BUILT_IN = Path(__file__).with_name("english.jinja")
MAX_TEMPLATE_BYTES = 1 << 20
_FILE_NAME = "<template>"
"""What Jinja calls the template in a traceback."""

# A report is plain text. Whatever shows it escapes it.
_environment = SandboxedEnvironment(
    undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.do"]
)


@dataclass(frozen=True)
class Wording:
    """A rendered report."""

    text: str
    impression: str
    fields: dict[str, str]
    proposed_impression: str
    """The template's own, without a reader's edit."""


def render_report(path: Path, variables: ReportVariables, edited: EditedImpression | None) -> Wording:
    """Render a template, or raise `ReportTemplateError`.

    The reader's impression is combined with the template's here, so that no template can drop it.
    """
    template = _load(path)
    given = vars(variables)
    with _reporting_errors(path):
        draft: Any = template.make_module(given | {"impression": "", "fields": {}})
        if not callable(getattr(draft, "propose_impression", None)):
            raise ReportTemplateError(f"The report template {path} has no macro `propose_impression`.")
        impression = proposed = _tidy(draft.propose_impression())
        if edited:
            impression = edited.text if edited.replaces else f"{proposed}\n{edited.text}".strip()
        fields: dict[object, object] = {}
        text = _tidy(template.render(given | {"impression": impression, "fields": fields}))
        return Wording(text, impression, _flatten(fields), proposed)


@cache
def _load(path: Path) -> Template:
    """Compile a template once, so that a file which is being edited cannot change a running service."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_TEMPLATE_BYTES + 1)
    except OSError as error:
        raise ReportTemplateError(f"The report template {path} cannot be read: {error.strerror}.") from None
    if len(content) > MAX_TEMPLATE_BYTES:
        raise ReportTemplateError(f"The report template {path} has over {MAX_TEMPLATE_BYTES:,} bytes.")
    try:
        source = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _error(path, content.count(b"\n", 0, error.start) + 1, "it is not UTF-8") from None
    # A space that an editor leaves after a tag would become a line break in the report.
    source = "\n".join(line.rstrip(" \t\r") for line in source.split("\n"))
    with _reporting_errors(path):
        _check_names(path, _environment.parse(source))
        return _environment.from_string(source)


def _check_names(path: Path, tree: nodes.Template) -> None:
    """Find a misspelt variable, even in a branch that few reports take."""
    known = {*ReportVariables.__annotations__, "impression", "fields"}
    names = list(tree.find_all(nodes.Name))
    assigned = {name.name for name in names if name.ctx != "load"}
    unknown = meta.find_undeclared_variables(tree) - known - assigned
    for name in names:
        if name.name in unknown:
            raise _error(path, name.lineno, f"there is no variable `{name.name}`")


@contextmanager
def _reporting_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except ReportTemplateError:
        raise
    except TemplateSyntaxError as error:
        raise _error(path, error.lineno, error.message or "bad syntax") from None
    except Exception as error:  # noqa: BLE001 - a template can cause any error.
        cause = str(error) if isinstance(error, TemplateError) else f"{type(error).__name__}: {error}"
        raise _error(path, _line_of(error), cause) from None


def _line_of(error: Exception) -> int | None:
    """Return the template's line. Jinja maps a traceback's lines in `render`, but not in a macro call."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if template := frame.f_globals.get("__jinja_template__"):
            return int(template.get_corresponding_lineno(line))
        if frame.f_code.co_filename == _FILE_NAME:
            return line
    return None


def _error(path: Path, line: int | None, cause: str) -> ReportTemplateError:
    where = f" at line {line}" if line else ""
    return ReportTemplateError(f"The report template {path} fails{where}: {cause.rstrip('.')}.", line)


def _tidy(text: str) -> str:
    """Drop trailing spaces, repeated blank lines, and characters that a database or DICOM would refuse."""
    lines: list[str] = []
    for line in text.replace("\0", "").encode(errors="replace").decode().splitlines():
        if line.strip() or (lines and lines[-1]):
            lines.append(line.rstrip())
    return "\n".join(lines).strip()


def _flatten(fields: Mapping[object, object]) -> dict[str, str]:
    return {
        " ".join(_tidy(str(name)).split()): "" if value is None else _tidy(str(value))
        for name, value in fields.items()
    }
