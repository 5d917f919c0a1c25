"""Records on the audit trail what a person is shown, without repeating it for each request of one look."""

import threading
import time
from collections.abc import Hashable, Sequence
from typing import Any

from fastapi import Request
from sqlalchemy import Row

from worker.store.audit import audit
from worker.store.database import Database
from worker.web.sessions import is_background

LOOK_SECONDS = 60


class Views:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._audited: dict[Hashable, float] = {}

    def audit(self, database: Database, actor: str, action: str, study: Row[*tuple[Any, ...]]) -> None:
        """Record a look at a study once a minute: its page follows each action, and it has many frames."""
        look = actor, action, study.id, study.study_uid
        with self._lock:
            if not self._is_recent(look):
                with database.writing() as connection:
                    audit(connection, actor, action, study_id=study.id)
                self._remember(look)

    def audit_list(self, database: Database, request: Request, action: str, study_ids: Sequence[int]) -> None:
        """Record a list of studies, unless the page has refreshed it by itself and it holds the same ones."""
        actor = request.state.session.user.name
        look = actor, action, frozenset(study_ids)
        with self._lock:
            if not (is_background(request) and self._is_recent(look)):
                with database.writing() as connection:
                    audit(connection, actor, action, {"studies": list(study_ids)})
            self._remember(look)

    def _is_recent(self, look: Hashable) -> bool:
        return self._audited.get(look, 0) > time.monotonic()

    def _remember(self, look: Hashable) -> None:
        now = time.monotonic()
        self._audited = {each: until for each, until in self._audited.items() if until > now}
        self._audited[look] = now + LOOK_SECONDS
