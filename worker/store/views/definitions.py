"""Makes the views from the `.sql` files beside this one, whose comments become the database's own.

A file's first line describes the view, and a comment after a column describes that column, there
and in the views that follow.
"""

import re
from importlib.resources import files

from sqlalchemy import Connection, inspect, text

# Each may build on those before it.
VIEWS = (
    *("study_results", "nodule_results", "grade_results"),
    *("skipped_images", "nodule_reviews", "pathology_results"),
    "structure_results",
    "signed_reports",
    *("nodule_history", "follow_ups"),
)
_JSON_TEXT = re.compile(r"([\w.]+) ->> '(\w+)'")
_DESCRIBED = re.compile(r"(\w+),?\s+-- (.+)$", re.MULTILINE)
# The roles that were granted all of these views, with their names quoted.
_READERS = text(
    "SELECT CAST(CAST(grantee AS regrole) AS text) FROM pg_class, aclexplode(relacl) "
    "WHERE relname = ANY(CAST(:views AS text[])) AND pg_table_is_visible(oid) "
    "AND privilege_type = 'SELECT' AND grantee <> 0 "
    "GROUP BY grantee HAVING count(DISTINCT relname) = cardinality(CAST(:views AS text[]))"
)


def drop_sqlite_views(connection: Connection) -> None:
    """Drop the views on SQLite, which cannot replace a view and checks them all when a table is altered."""
    if connection.dialect.name == "sqlite":
        for name in reversed(VIEWS):
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")


def create_views(connection: Connection) -> None:
    """Create or replace the views.

    PostgreSQL replaces them in place, which keeps their grants and the views that a site built on them. It
    refuses if a column has gone, moved or changed its type, so new columns go at the end. A role that
    may read all the existing views is granted the new ones.
    """
    drop_sqlite_views(connection)
    existing = set(inspect(connection).get_view_names()) & set(VIEWS)
    meanings: dict[str, str] = {}
    for name in VIEWS:
        heading, query = (files(__package__) / f"{name}.sql").read_text(encoding="utf-8").split("\n", 1)
        if connection.dialect.name == "sqlite":
            # A client older than SQLite 3.38 could not open a database that has `->>` in a view.
            query = _JSON_TEXT.sub(r"json_extract(\1, '$.\2')", query)
            connection.exec_driver_sql(f"CREATE VIEW {name} AS\n{heading}\n{query}")
            continue
        connection.exec_driver_sql(f"CREATE OR REPLACE VIEW {name} AS\n{query}")
        if name not in existing:
            for role in connection.scalars(_READERS, {"views": sorted(existing)}).all():
                connection.execute(text(f"GRANT SELECT ON {name} TO " + role.replace(":", r"\:")))
        meanings |= dict(_DESCRIBED.findall(query))
        columns = [column["name"] for column in inspect(connection).get_columns(name)]
        comments = {f"COLUMN {name}.{column}": meanings[column] for column in columns}
        comments[f"VIEW {name}"] = heading.removeprefix("-- ")
        connection.exec_driver_sql(
            ";".join(f"COMMENT ON {on} IS $${comment}$$" for on, comment in comments.items())
        )
