"""Describes the content of an audit event in words."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from worker.common.plurals import counted
from worker.intake.resolution import Effect
from worker.store.states import Keep


def _count(value: int | Sequence[int]) -> int:
    return value if isinstance(value, int) else len(value)


RULINGS = {
    Keep.FIRST: "set the held images aside",
    Keep.LAST: "believe the newest arrival",
    Keep.BOTH: "treat them as one person",
}
_EFFECTS = {Effect.CORRECT: "patient corrected", Effect.SPLIT: "split into two studies"}
_PHRASES: dict[str, Callable[[Any], str]] = {
    "roles": lambda roles: f"as {', '.join(roles.split())}",
    "link_made_by": "with a link from {}".format,
    "request": "asked for {}".format,
    "reason": lambda reason: str(reason).replace("_", " ").rstrip("."),
    "studies": lambda studies: counted(_count(studies), "study", "studies"),
    "images": lambda images: "failed images" if images is True else counted(_count(images), "image"),
    "deliveries": lambda _: "undelivered reports",
    "keep": lambda keep: RULINGS[keep],
    "effect": lambda effect: _EFFECTS.get(effect, ""),
    "kept_images": lambda ids: f"{counted(len(ids), 'image')} kept",
    "discarded_images": lambda ids: f"{counted(len(ids), 'image')} set aside",
    "review": lambda _: "",
}


def details(content: Mapping[str, Any]) -> str:
    """Describe an event's content in one line. Lists of row ids are shown as counts."""
    phrases = (_phrase(name, value) for name, value in content.items() if value)
    line = "; ".join(filter(None, phrases))
    return line[:1].upper() + line[1:]


def _phrase(name: str, value: Any) -> str:
    if name in _PHRASES:
        return _PHRASES[name](value)
    label = name.replace("_", " ")
    if isinstance(value, list | dict):
        return f"{label}: {len(value):,}"
    return label if value is True else f"{label} {value}"
