"""Fills the report's and the model card's templates. Names from the data stay text in both."""

import re
from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape


def markdown_text(text: object) -> str:
    """Escape text for Markdown, on one line: it cannot end a cell, or start a tag, a link or emphasis."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return re.sub(r"[\\`*\[\]<>|&]|\b_|_\b", r"\\\g<0>", line)


def render(template: str, values: Mapping[str, object]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "pages"),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        finalize=markdown_text if template.endswith(".md") else None,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(values)
