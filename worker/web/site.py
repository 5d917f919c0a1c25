"""The resources and parameter types that all routes share."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Path, Request, Response
from pydantic import AfterValidator, AwareDatetime, Field, StringConstraints

from worker.settings import Settings
from worker.store.database import Database
from worker.store.spool import Spool
from worker.web.decoders import Decoder, Decoders
from worker.web.users import User
from worker.web.view_audit import ViewAudit


@dataclass(frozen=True)
class Site:
    """The settings, database, spool and decoders of the web interface."""

    settings: Settings
    database: Database
    spool: Spool
    decoders: Decoders = field(default_factory=lambda: Decoders(Decoder(), Decoder()))
    view_audit: ViewAudit = field(default_factory=ViewAudit)

    def close(self) -> None:
        for decoder in self.decoders:
            decoder.process.close()

    @property
    def secure(self) -> bool:
        """Whether browsers connect by HTTPS, directly or through a proxy."""
        url = self.settings.public_url
        return url.startswith("https:") if url else self.settings.tls_certificate is not None

    def cookie(self, name: str) -> str:
        """Return a cookie's full name. With `__Host-`, no other host of the domain can set it."""
        return f"{'__Host-' if self.secure else ''}thyrad-{name}"

    def set_cookie(self, response: Response, name: str, value: str, seconds: int | None = None) -> None:
        response.set_cookie(
            self.cookie(name), value, seconds, secure=self.secure, httponly=True, samesite="lax"
        )


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _user(request: Request) -> User:
    user: User = request.state.session.user
    return user


CurrentSite = Annotated[Site, Depends(_site)]
CurrentUser = Annotated[User, Depends(_user)]
RowId = Annotated[int, Path(ge=1, lt=1 << 63)]
"""URLs name a study or an image by its row, which tells a proxy's log nothing about a patient."""
Cursor = Annotated[int | None, Field(ge=1, lt=1 << 63)]
"""The last row of the page before."""
Timestamp = Annotated[
    AwareDatetime,
    Field(gt=datetime(1900, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC)),
    AfterValidator(lambda moment: moment.astimezone(UTC)),
]
"""In UTC, as SQLite compares times as text."""
TextInput = Annotated[str, StringConstraints(strip_whitespace=True, max_length=300, pattern=r"^[^\x00]*$")]
"""A line that a user typed. PostgreSQL takes no null character."""
