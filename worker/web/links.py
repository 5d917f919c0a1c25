"""Single-use login links. Anyone who can open the database can make one."""

import os
import sys

from sqlalchemy import ColumnElement, delete, exists, insert, select

from worker.common.errors import LoginError, SettingsError
from worker.settings import Settings
from worker.store.columns import Now
from worker.store.database import Database
from worker.store.tables.logins import login_links
from worker.web.sessions import digest_of, new_secret, open_session
from worker.web.users import Role, User, checked_name, parsed_roles, stored_roles

LINK_MINUTES = 60
UNUSABLE = "This link has been used, or is too old."


def make_link(
    database: Database, settings: Settings, made_by: str, roles: frozenset[Role], name: str | None = None
) -> str:
    """Create a link. Its secret follows a `#`, so it is in no request line that a proxy could log."""
    if settings.oidc_issuer:
        raise SettingsError("THYRAD_OIDC_ISSUER is set, so everyone logs in through the provider.")
    secret = new_secret()
    row = {"name": name and checked_name(name), "roles": stored_roles(roles), "made_by": made_by}
    with database.writing() as connection:
        connection.execute(delete(login_links).where(login_links.c.expires_at < Now()))
        connection.execute(
            insert(login_links).values(digest=digest_of(secret), expires_at=Now(LINK_MINUTES * 60), **row)
        )
    return f"{base_url(settings)}/login{'?named=1' if name else ''}#{secret}"


def may_print_link(settings: Settings) -> bool:
    """Whether a link may be printed. Container and service output is logged, and must not hold one."""
    embedded = not (settings.database_url or settings.broker_url or settings.public_url)
    uncollected = embedded and settings.host.is_loopback and "JOURNAL_STREAM" not in os.environ
    return not settings.oidc_issuer and (uncollected or sys.stdout.isatty())


def check_link(database: Database, settings: Settings, secret: str) -> None:
    """Refuse a link that would not log in, without using up one that would."""
    with database.reading() as connection:
        if settings.oidc_issuer or not connection.scalar(select(exists().where(_usable(secret)))):
            raise LoginError(UNUSABLE)


def use_link(database: Database, settings: Settings, secret: str, typed_name: str) -> str:
    """Use up a link, and return the secret of the new session."""
    with database.writing() as connection:
        link = connection.execute(delete(login_links).where(_usable(secret)).returning(login_links)).first()
        if link is None or settings.oidc_issuer:
            raise LoginError(UNUSABLE)
        user = User(link.name or checked_name(typed_name), parsed_roles(link.roles))
        return open_session(connection, settings, user, {"link_made_by": link.made_by})


def base_url(settings: Settings) -> str:
    """Return the URL at which a browser reaches the server."""
    if settings.public_url:
        return settings.public_url
    host = settings.host
    name = f"[{host}]" if host.version == 6 else str(host)
    if host.is_unspecified:
        name = "localhost"
    scheme = "https" if settings.tls_certificate else "http"
    return f"{scheme}://{name}:{settings.http_port}"


def _usable(secret: str) -> ColumnElement[bool]:
    return (login_links.c.digest == digest_of(secret)) & (login_links.c.expires_at > Now())
