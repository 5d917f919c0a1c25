"""The requests for earlier studies that `thyrad serve` makes to the PACS."""

from sqlalchemy import Column, Integer, Table, Text, UniqueConstraint

from worker.store.tables.parts import key, metadata, part_of, partial_index, stamp

# For each study, one row to search for its priors, and one to retrieve each prior that was chosen.
prior_requests = Table(
    "prior_requests",
    metadata,
    key(),
    part_of("study_id", "studies"),
    # The Study Instance UID to retrieve. Empty for the search.
    Column("prior_uid", Text, nullable=False, index=True),
    Column("state", Text, nullable=False),
    Column("attempts", Integer, nullable=False, default=0),
    # The attempts that failed although the PACS answered.
    Column("failures", Integer, nullable=False, default=0),
    Column("last_error", Text),
    # While a `serve` is working on it, also the end of its lease.
    stamp("next_attempt_at"),
    stamp("created_at"),
    UniqueConstraint("study_id", "prior_uid"),
    partial_index("prior_requests_open", ["id"], "state <> 'done'"),
)
