"""Builds the settings page, and the setting names in the chart's schema, from the settings' models."""

import json
import re
from enum import Enum
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import SecretStr

from worker.settings import PREFIX, Settings

ROOT = Path(__file__).resolve().parents[2]
CHART = ROOT / "deploy/helm/thyrad"
SCHEMA = CHART / "values.schema.json"

OPENING = """\
# Settings

Every setting is an optional environment variable, and an empty one counts as unset. A bad value stops the
command, and `thyrad doctor` spots a misspelt name. Secrets are never printed.
"""
SECTIONS = {
    "Settings": (
        "The service",
        "Give every command the same precision, system, screen reading, vocabulary, prevalence and lease.\n"
        "A change applies only to later analyses and revisions.",
    ),
    "ServerSettings": ("Receiving", "For `thyrad serve`: see [Connect a PACS](../how-to/connect-a-pacs.md)."),
    "DeliverySettings": ("Sending", "For `thyrad serve`: see [Reports](dicom-conformance.md#reports)."),
    "PriorSettings": ("Priors", "For `thyrad serve`: see [Fetch priors](../how-to/fetch-priors.md)."),
    "Hl7Settings": ("HL7", "For `thyrad serve`: see [Connect a RIS](../how-to/connect-a-ris.md)."),
    "WebSettings": ("The web page", "For `thyrad serve`: see [Set up logins](../how-to/set-up-logins.md)."),
    "ReportSettings": (
        "The report",
        "For `thyrad serve`: see [Change the report](../how-to/change-the-report.md).",
    ),
    "SpoolSettings": ("The spool on S3", "The same for every command: see [S3](deployment.md#the-spool)."),
    "RetentionSettings": ("Retention", "See [Retention and erasure](../how-to/retention-and-erasure.md)."),
    "MonitoringSettings": ("Monitoring", "For `serve` and `worker`: see [Monitor](../how-to/monitor.md)."),
}
DEFAULTS = {"home": "`~/.local/share/thyrad` on Linux", "cache": "`~/.cache/thyrad` on Linux"}


def variable(name):
    return PREFIX + name.upper()


VARIABLES = {variable(name) for name in Settings.model_fields}
SECRETS = {
    variable(name) for name, field in Settings.model_fields.items() if SecretStr in get_args(field.annotation)
}


def variables_in(text):
    return set(re.findall(rf"\b{PREFIX}[A-Z0-9_]*[A-Z0-9]\b", text))


def _owner(name):
    return next(model for model in Settings.__mro__ if name in vars(model).get("__annotations__", ()))


def _choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return [member.value for member in annotation]
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def _allowed(field):
    if choices := _choices(field.annotation):
        return ", ".join(f"`{choice}`" for choice in choices)
    words = {"gt": "above", "ge": "from", "le": "to", "lt": "and below"}
    limits = {key: getattr(rule, key) for rule in field.metadata for key in words if hasattr(rule, key)}
    return " ".join(f"{words[key]} {limit:,}" for key, limit in limits.items())


def _entry(name, field):
    if not field.description:
        raise ValueError(f"{variable(name)} has no description.")
    shown = str(field.default).lower() if isinstance(field.default, bool) else field.default
    default = DEFAULTS.get(name) or ("" if shown is None else f"`{shown}`")
    allowed = "secret" if variable(name) in SECRETS else _allowed(field)
    meaning = re.sub(rf"(?<!`){PREFIX}\w+", r"`\g<0>`", field.description.removesuffix("."))
    facts = "; ".join(filter(None, (default and f"default {default}", allowed)))
    return f"- `{variable(name)}`{facts and f' ({facts})'}: {meaning}.\n"


def page():
    entries = {model: [] for model in SECTIONS}
    for name, field in Settings.model_fields.items():
        entries[_owner(name).__name__].append(_entry(name, field))
    return OPENING + "".join(
        f"\n## {title}\n\n{opening}\n\n{''.join(entries[model])}"
        for model, (title, opening) in SECTIONS.items()
    )


def schema():
    templates = "".join(path.read_text() for path in (CHART / "templates").iterdir())
    # The templates only read the lease's length, and the image sets the home.
    the_charts_own = variables_in(templates) - {variable("lease_seconds")} | {variable("home")}
    names = ",\n".join(f"        {json.dumps(name)}" for name in sorted(VARIABLES - SECRETS - the_charts_own))
    return re.sub(r'(?<="propertyNames": {"enum": \[)[^]]*', f"\n{names}\n      ", SCHEMA.read_text())
