"""Records on the audit trail what a user is shown, without one event for every request."""

import threading
import time
from collections.abc import Hashable, Sequence
from typing import Any

from fastapi import Request
from sqlalchemy import Row

from worker.store.audit import audit
from worker.store.database import Database
from worker.web.sessions import is_background

REPEAT_SECONDS = 60


class ViewAudit:
    """Audits views, and remembers the recent ones so as not to repeat them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._audited: dict[Hashable, float] = {}

    def audit(self, database: Database, actor: str, action: str, study: Row[*tuple[Any, ...]]) -> None:
        """Record a view of a study, at most once a minute: the page reloads after each action."""
        key = actor, action, study.id, study.study_uid
        with self._lock:
            if not self._is_recent(key):
                with database.writing() as connection:
                    audit(connection, actor, action, study_id=study.id)
                self._remember(key)

    def audit_list(self, database: Database, request: Request, action: str, study_ids: Sequence[int]) -> None:
        """Record a list of studies, unless the page has refreshed it by itself and it holds the same ones."""
        actor = request.state.session.user.name
        key = actor, action, frozenset(study_ids)
        with self._lock:
            if not (is_background(request) and self._is_recent(key)):
                with database.writing() as connection:
                    audit(connection, actor, action, {"studies": list(study_ids)})
            self._remember(key)

    def _is_recent(self, key: Hashable) -> bool:
        return self._audited.get(key, 0) > time.monotonic()

    def _remember(self, key: Hashable) -> None:
        now = time.monotonic()
        self._audited = {recent: until for recent, until in self._audited.items() if until > now}
        self._audited[key] = now + REPEAT_SECONDS
