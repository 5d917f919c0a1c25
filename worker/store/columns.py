"""Column types and a clock that behave alike on PostgreSQL and SQLite."""

from datetime import UTC, datetime
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    JSON,
    BigInteger,
    BindParameter,
    DateTime,
    Dialect,
    Float,
    Integer,
    TypeDecorator,
    type_coerce,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

# SQLite numbers a key by itself only when its type is spelled INTEGER.
Id = BigInteger().with_variant(Integer(), "sqlite")


class Instant(TypeDecorator[datetime]):
    """A moment in UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Document(TypeDecorator[Any]):
    """A typed value kept as JSON. Not JSONB, which would reorder the categories of a scale."""

    impl = JSON
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else _adapter(self.shape).validate_python(value)


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


class Now(FunctionElement[datetime]):
    """The database's current time, plus an offset in seconds. No host's own clock is ever used."""

    type = Instant()
    inherit_cache = True

    def __init__(self, plus_seconds: float | BindParameter[float] = 0) -> None:
        super().__init__(type_coerce(plus_seconds, Float))


@compiles(Now, "postgresql")
def _postgresql_now(now: Now, compiler: SQLCompiler, **options: Any) -> str:
    return f"(statement_timestamp() + make_interval(secs => {compiler.process(now.clauses, **options)}))"


@compiles(Now, "sqlite")
def _sqlite_now(now: Now, compiler: SQLCompiler, **options: Any) -> str:
    # Padded to microseconds, as SQLAlchemy writes them, because these are compared as text.
    seconds = compiler.process(now.clauses, **options)
    return f"strftime('%Y-%m-%d %H:%M:%f000', 'now', {seconds} || ' seconds')"
