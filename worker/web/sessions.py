"""Login sessions: a random secret in a cookie, and a row with its user and expiry time."""

import hashlib
import secrets
from dataclasses import dataclass

from fastapi import Request
from sqlalchemy import Connection, delete, insert, select, update

from worker.settings import Settings
from worker.store.audit import audit
from worker.store.columns import Now
from worker.store.database import Database
from worker.store.tables.logins import sessions
from worker.web.users import User, parsed_roles, stored_roles

TOUCH_SECONDS = 60
"""Activity is written down no more often, so that playing a cine loop writes nothing."""


@dataclass(frozen=True)
class Session:
    user: User
    digest: str
    csrf_token: str
    id_token: str | None


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def is_background(request: Request) -> bool:
    """Whether the page sent the request by itself, to stay up to date."""
    return "x-background" in request.headers


def open_session(
    connection: Connection, settings: Settings, user: User, how: dict[str, str], id_token: str | None = None
) -> str:
    """Create a session, and return the secret for its cookie. `how` is added to the audit event."""
    secret, roles = new_secret(), stored_roles(user.roles)
    connection.execute(delete(sessions).where(sessions.c.expires_at < Now()))
    row = {"digest": digest_of(secret), "name": user.name, "roles": roles, "id_token": id_token}
    connection.execute(insert(sessions).values(expires_at=Now(settings.session_hours * 3600), **row))
    audit(connection, user.name, "login", {"roles": roles, **how})
    return secret


def find_session(database: Database, settings: Settings, secret: str, *, active: bool) -> Session | None:
    """Return the current session with this secret. Only an `active` request postpones its idle limit."""
    ours = sessions.c.digest == digest_of(secret)
    current = (sessions.c.expires_at > Now()) & (sessions.c.seen_at > Now(-settings.idle_minutes * 60))
    stale = (sessions.c.seen_at < Now(-TOUCH_SECONDS)).label("stale")
    with database.reading() as connection:
        row = connection.execute(select(sessions, stale).where(ours, current)).first()
    # Turning OpenID Connect on ends the sessions that links began.
    if row is None or (settings.oidc_issuer and not row.id_token):
        return None
    if row.stale and active:
        with database.writing() as connection:
            connection.execute(update(sessions).where(ours).values(seen_at=Now()))
    return Session(
        User(row.name, parsed_roles(row.roles)), row.digest, digest_of(f"csrf {secret}"), row.id_token
    )


def end_session(database: Database, session: Session) -> None:
    with database.writing() as connection:
        connection.execute(delete(sessions).where(sessions.c.digest == session.digest))
        audit(connection, session.user.name, "logout")
