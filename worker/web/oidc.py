"""The site's OpenID Connect provider: the code flow with PKCE, and roles from a claim."""

import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from typing import Any, NamedTuple

import httpx2
import structlog
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from authlib.oauth2.claims import ClaimsOption
from joserfc.errors import JoseError

from worker.common.errors import LoginError
from worker.settings import Settings
from worker.web.users import Role, User, checked_name

CALLBACK_PATH = "/login/callback"
TIMEOUT_SECONDS = 10
MAX_DETAIL_CHARACTERS = 500
REMEDIES = {
    "access_denied": "Ask whoever manages accounts to give yours access to thyrad.",
    "invalid_client": "An operator should check THYRAD_OIDC_CLIENT_ID and THYRAD_OIDC_CLIENT_SECRET.",
    "unauthorized_client": "An operator should check the client's secret, and that it may use the code flow.",
    "invalid_scope": "An operator should check THYRAD_OIDC_SCOPES.",
    "invalid_claim": "An operator should check THYRAD_OIDC_ISSUER, THYRAD_OIDC_CLIENT_ID and the clock.",
}

log = structlog.get_logger()


class LoginAttempt(NamedTuple):
    """The values that the browser keeps in a cookie while the user logs in at the provider."""

    state: str
    nonce: str
    code_verifier: str


class NoRoleCause(StrEnum):
    """Why an account has no role. The values are for the audit trail."""

    ROLE = "no role"
    CLAIM = "no roles claim"
    OVERAGE = "too many groups"

    def explain(self, claim: str) -> str:
        return {
            NoRoleCause.ROLE: "Your account has no role in thyrad. Ask whoever manages accounts for one.",
            NoRoleCause.CLAIM: f"The login provider sent no `{claim}` claim. Either your account has no "
            "role yet, or the provider is not set up to send it. "
            "An operator should check THYRAD_OIDC_ROLES_CLAIM.",
            NoRoleCause.OVERAGE: f"The login provider left out the `{claim}` claim, as it does for an "
            "account in very many groups. "
            "An operator should have it send app roles, or only thyrad's groups.",
        }[self]


class Login(NamedTuple):
    """A finished login. `no_role_cause` is set if the account has no role."""

    user: User
    id_token: str
    no_role_cause: NoRoleCause | None


class Provider:
    """The OpenID Connect client. It first connects at the first login, so intake does not depend on it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._callback = f"{settings.public_url}{CALLBACK_PATH}"
        self._issuer = str(settings.oidc_issuer).rstrip("/")
        secret = settings.oidc_client_secret
        self._client = OAuth().register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=secret and secret.get_secret_value(),
            server_metadata_url=f"{self._issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": f"openid {settings.oidc_scopes}",
                "code_challenge_method": "S256",
                "timeout": TIMEOUT_SECONDS,
            },
        )

    async def begin(self) -> tuple[str, LoginAttempt]:
        """Return the URL to send the browser to, and the values to check when it returns."""
        with _as_login_errors():
            begun = await self._client.create_authorization_url(self._callback)
        return begun["url"], LoginAttempt(*(begun[name] for name in LoginAttempt._fields))

    async def finish(self, attempt: LoginAttempt, answer: Mapping[str, str]) -> Login:
        """Check the query that the provider sent the browser back with, and learn who the user is."""
        if not secrets.compare_digest(attempt.state.encode(), answer.get("state", "").encode()):
            raise LoginError("This login was not begun in this browser. Try again.")
        if not (code := answer.get("code")):
            raise _refusal("did not log you in", answer.get("error"), answer.get("error_description"))
        issuer = {"iss": ClaimsOption(essential=True, values=[self._issuer, f"{self._issuer}/"])}
        with _as_login_errors():
            token = await self._client.fetch_access_token(
                self._callback, code=code, code_verifier=attempt.code_verifier
            )
            claims = await self._client.parse_id_token(token, attempt.nonce, issuer)
            if claims is None:
                raise LoginError("The provider sent no ID token.")
            lacks_claim = _claim(claims, self._settings.oidc_roles_claim) is None
            if lacks_claim and "userinfo_endpoint" in self._client.server_metadata:
                claims = {**await self._client.userinfo(token={**token, "userinfo": claims}), **claims}
        user = user_of(claims, self._settings)
        return Login(user, token["id_token"], None if user.roles else self._no_role_cause(claims))

    def _no_role_cause(self, claims: Mapping[str, Any]) -> NoRoleCause:
        name, cause = self._settings.oidc_roles_claim, NoRoleCause.ROLE
        if _claim(claims, name) is None:
            # OpenID Connect Core 5.6.2. Entra ID puts a link to its Graph API there, which is not followed.
            cause = NoRoleCause.OVERAGE if _claim(claims, f"_claim_names.{name}") else NoRoleCause.CLAIM
        log.warning("login_refused", cause=cause.value, wanted=name, claims=sorted(claims))
        return cause

    async def logout_url(self, id_token: str | None) -> str | None:
        """Return the provider's logout URL, if any. Without it, a shared workstation stays logged in."""
        with _as_login_errors():
            if "end_session_endpoint" not in await self._client.load_server_metadata():
                return None
            back = f"{self._settings.public_url}/login"
            made = await self._client.create_logout_url(back, id_token, client_id=self._client.client_id)
        return str(made["url"])


def user_of(claims: Mapping[str, Any], settings: Settings) -> User:
    """Build the user from the claims. The name includes the account, since two people can share a name."""
    claimed = _claim(claims, settings.oidc_roles_claim)
    if isinstance(claimed, str):
        claimed = [claimed]
    listed = claimed if isinstance(claimed, list | dict) else []
    memberships = {value for value in listed if value and isinstance(value, str)}
    granting = {
        Role.VIEWER: settings.oidc_viewers,
        Role.READER: settings.oidc_readers,
        Role.OPERATOR: settings.oidc_operators,
    }
    roles = (
        role for role, values in granting.items() if memberships & set(map(str.strip, values.split(";")))
    )
    account, name = claims.get("preferred_username") or claims["sub"], claims.get("name")
    return User(checked_name(f"{name} ({account})" if name else str(account)), frozenset(roles))


def _claim(claims: Mapping[str, Any], path: str) -> Any:
    """Look up a claim by name or dotted path. The name comes first, since it may be a URL with dots."""
    if path in claims:
        return claims[path]
    outer, _, rest = path.partition(".")
    return _claim(claims[outer], rest) if isinstance(claims.get(outer), dict) else None


@contextmanager
def _as_login_errors() -> Iterator[None]:
    try:
        yield
    except httpx2.HTTPError as error:
        status = error.response.status_code if isinstance(error, httpx2.HTTPStatusError) else None
        detail = f"HTTP {status} from {error.request.url.path}" if status else str(error)
        log.error("provider_unreachable", cause=type(error).__name__, detail=detail)
        raise LoginError("The login provider cannot be reached. Try again, or tell an operator.") from None
    except (AuthlibBaseError, JoseError) as error:
        raise _refusal("gave no valid token", error.error, error.description) from None
    except ValueError as error:  # Not JSON, or no key that fits.
        raise _refusal("gave no valid token", type(error).__name__, None) from None


def _refusal(what: str, code: str | None, description: str | None) -> LoginError:
    """The user is shown the provider's error code. Its free text goes only to the log."""
    code = code if code and re.fullmatch(r"\w{1,64}", code, re.ASCII) else "unknown_error"
    log.warning("login_refused", cause=code, detail=str(description or "")[:MAX_DETAIL_CHARACTERS])
    remedy = REMEDIES.get(code, "Try again, or tell an operator.")
    return LoginError(f"The login provider {what} ({code}). {remedy}")
