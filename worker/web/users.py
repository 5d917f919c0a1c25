"""A logged-in user and their roles."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, false

from worker.common.errors import LoginError
from worker.review.actions import is_printable
from worker.review.blinding import hidden_from
from worker.store.states import Role as Role

MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class User:
    name: str
    """As it appears on reviews, signatures and the audit trail."""
    roles: frozenset[Role]

    @property
    def can_view(self) -> bool:
        return self.can_review or Role.VIEWER in self.roles

    @property
    def can_review(self) -> bool:
        return Role.READER in self.roles

    @property
    def can_operate(self) -> bool:
        return Role.OPERATOR in self.roles

    @property
    def hidden_studies(self) -> ColumnElement[bool]:
        """Match the rows of `studies` that await this person's blinded read. Only a reader has any."""
        return hidden_from(self.name) if self.can_review else false()


def checked_name(text: str) -> str:
    """Return the name with its whitespace normalised, or raise `LoginError`."""
    name = " ".join(text.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or not is_printable(name):
        raise LoginError(f"A name needs 1 to {MAX_NAME_LENGTH} printable characters.")
    return name


def stored_roles(roles: frozenset[Role]) -> str:
    return " ".join(sorted(roles))


def parsed_roles(stored: str) -> frozenset[Role]:
    return frozenset(map(Role, stored.split()))
