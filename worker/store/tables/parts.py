"""The metadata that all tables share, and helpers that define common columns."""

from typing import Any

from sqlalchemy import (
    JSON,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Text,
    text,
)

from worker.store.columns import Id, Instant, Now

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_index",
    }
)


def key() -> Column[int]:
    """Return an auto-incrementing primary key named `id`."""
    return Column("id", Id, primary_key=True)


def part_of(name: str, parent: str, *, primary_key: bool = False) -> Column[int]:
    """Return a foreign key that cascades, so that deleting a study deletes all that was made from it."""
    whole = ForeignKey(f"{parent}.id", ondelete="CASCADE")
    return Column(name, Id, whole, nullable=False, primary_key=primary_key, autoincrement=False)


def texts(*names: str) -> list[Column[str]]:
    """Return text columns that may not be null."""
    return [Column(name, Text, nullable=False) for name in names]


def measured_columns() -> list[Column[Any]]:
    """Return the columns for a nodule's or a structure's location and dimensions."""
    return [
        *(Column(name, Text) for name in ("side", "level", "dimensions", "measurement_doubts")),
        Column("sonographer_number", Integer),
        *(Column(name, Double) for name in ("length_mm", "width_mm", "depth_mm", "volume_ml")),
        Column("origins", JSON),
    ]


def stamp(name: str) -> Column[object]:
    """Return a time column that defaults to the database's clock."""
    return Column(name, Instant, nullable=False, default=Now())


def partial_index(name: str, columns: list[str], where: str, *, unique: bool = False) -> Index:
    """Return an index of the rows that match `where`."""
    return Index(name, *columns, unique=unique, postgresql_where=text(where), sqlite_where=text(where))
