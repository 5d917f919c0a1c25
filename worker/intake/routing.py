"""A site's routing rules: which files to accept, and at what priority. The first matching rule decides."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.valuerep import STR_VR

from pipeline.dicom import dataset
from pipeline.dicom.attributes import Attributes
from pipeline.dicom.refusals import refusing
from worker.common.errors import SettingsError
from worker.store.states import Priority


class Sender(NamedTuple):
    """Who sent a file: a name for logs, and the AE titles, which are empty over HTTP."""

    name: str
    calling: str = ""
    called: str = ""


def _text_attribute(name: str) -> str:
    if name not in {"calling_ae", "called_ae"} and (
        name not in keyword_dict or dictionary_VR(name) not in STR_VR
    ):
        raise ValueError(
            "it should be calling_ae, called_ae, or the keyword of a text attribute such as StudyDescription"
        )
    return name


Patterns = Annotated[
    list[str],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(min_length=1),
]
Conditions = dict[Annotated[str, AfterValidator(_text_attribute)], Patterns]
Values = Callable[[str], Sequence[str]]
"""Looks up the values of an attribute, or of `calling_ae` or `called_ae`."""


class RoutingRule(BaseModel):
    """One `[[rule]]` table of the routing file."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    when: Conditions = {}
    unless: Conditions = {}
    action: Literal["accept", "ignore"] = "accept"
    priority: Priority = Priority.ROUTINE

    @model_validator(mode="after")
    def _no_priority_if_ignored(self) -> Self:
        if self.action == "ignore" and "priority" in self.model_fields_set:
            raise ValueError("a rule that ignores a file cannot give it a priority")
        return self

    def matches(self, values: Values) -> bool:
        return _all_match(self.when, values) and not (self.unless and _all_match(self.unless, values))


DEFAULT_RULE = RoutingRule(name="default")


class Routes(BaseModel):
    """The rules of the routing file, in order."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    rules: list[RoutingRule] = Field(default=[], alias="rule")

    def rule_for(self, sender: Sender, file: Path, *, as_ultrasound: bool = False) -> RoutingRule:
        """Return the first rule that matches a file. The file is parsed only if a rule needs an attribute.

        With `as_ultrasound`, the file has the modality US as well as its own.
        """

        @cache
        def attributes() -> Attributes:
            with refusing("the file"), file.open("rb") as stream:
                return dataset.parse(stream).attributes

        def values(name: str) -> Sequence[str]:
            titles = {"calling_ae": sender.calling, "called_ae": sender.called}
            if name in titles:
                return [titles[name]]
            own = attributes().text(name).split("\\")
            return [*own, "US"] if as_ultrasound and name == "Modality" else own

        return next((rule for rule in self.rules if rule.matches(values)), DEFAULT_RULE)

    def answers_to(self, title: str) -> bool:
        """Return whether a rule names this called AE title. The service answers to such titles too."""
        return any(_any_match(rule.when.get("called_ae", ()), [title]) for rule in self.rules)


def load_routes(path: Path | None) -> Routes:
    """Load the routing file. With no file, everything is accepted."""
    if path is None:
        return Routes()
    try:
        return Routes.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        problem = error.strerror
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        problem = f"{place.removesuffix(' [key]')}: {first['msg'].removeprefix('Value error, ')}"
    except ValueError as error:
        problem = f"it is not TOML in UTF-8: {error}"
    raise SettingsError(f"THYRAD_ROUTES is not valid: {path}: {problem}.")


def _all_match(conditions: Mapping[str, Sequence[str]], values: Values) -> bool:
    return all(_any_match(patterns, values(name)) for name, patterns in conditions.items())


def _any_match(patterns: Sequence[str], values: Sequence[str]) -> bool:
    """Match values against patterns, ignoring case. As in a DICOM query, only * and ? are special."""
    return any(
        fnmatchcase(value.strip().casefold(), pattern.casefold().replace("[", "[[]"))
        for pattern in patterns
        for value in values
    )
