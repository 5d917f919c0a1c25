"""Renders templates to HTML. All values are escaped."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from pipeline.study.wording import percent, place_in_words, structure_in_words
from pipeline.tirads.uncertainty import in_words
from worker.common.plurals import counted
from worker.results.file_names import base_name
from worker.store.patients import display_name
from worker.store.states import Alert
from worker.web import wording

templates = Environment(
    loader=PackageLoader("worker.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals["Alert"] = Alert
templates.filters |= {
    "base_name": base_name,
    "counted": counted,
    "in_words": in_words,
    "millimetres": wording.millimetres,
    "millilitres": wording.millilitres,
    "moment": wording.moment,
    "nodule_size": wording.nodule_size,
    "particulars": wording.particulars,
    "percent": percent,
    "person": display_name,
    "place": place_in_words,
    "shade": wording.shade,
    "size_source": wording.size_source,
    "structure_name": structure_in_words,
    "system_name": wording.system_name,
    "trimmed": wording.trimmed,
    "words": wording.words,
}


def render(request: Request, template: str, context: Mapping[str, Any], status: int = 200) -> HTMLResponse:
    session = getattr(request.state, "session", None)
    common = {
        "session": session,
        "user": session and session.user,
        "path": request.scope["path"],
        "idle_minutes": request.app.state.site.settings.idle_minutes,
        "timezone": request.app.state.site.settings.timezone,
    }
    return HTMLResponse(templates.get_template(template).render({**common, **context}), status)
