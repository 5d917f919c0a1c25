"""A person at a browser, and what they may do."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, false

from worker.common.errors import LoginError
from worker.review.blinding import hidden_from
from worker.review.printable import is_printable
from worker.store.states import Role as Role

LONGEST_NAME = 200


@dataclass(frozen=True)
class User:
    name: str
    """As it stands on reviews, signatures and the audit trail."""
    roles: frozenset[Role]

    @property
    def views(self) -> bool:
        return self.reads or Role.VIEWER in self.roles

    @property
    def reads(self) -> bool:
        return Role.READER in self.roles

    @property
    def operates(self) -> bool:
        return Role.OPERATOR in self.roles

    @property
    def hidden(self) -> ColumnElement[bool]:
        """Match the rows of `studies` that await this person's blinded read. Only a reader has any."""
        return hidden_from(self.name) if self.reads else false()


def checked_name(text: str) -> str:
    name = " ".join(text.split())
    if not 0 < len(name) <= LONGEST_NAME or not is_printable(name):
        raise LoginError(f"A name needs 1 to {LONGEST_NAME} printable characters.")
    return name


def stored_roles(roles: frozenset[Role]) -> str:
    return " ".join(sorted(roles))


def parsed_roles(stored: str) -> frozenset[Role]:
    return frozenset(map(Role, stored.split()))
